#include "ops/spatial/channels_last.h"

#include <array>

#include "kernels/strided_copy.h"
#include "ops/movement/transpose.h"
#include "tensor/types.h"

namespace kerf::ops {

Kernel prepare_transposed(const Operator& channels_last, Preparation& preparation) {
  constexpr size_t kMostInputs = 3;
  if (preparation.type(0) != ElementType::Float32) fail_on_type(preparation.type(0));
  const size_t rank = preparation.rank(0);
  const Shape in_shape = permuted(preparation.shape(0), to_channels_last(rank));
  const Shape out_shape = permuted(preparation.output().shape, to_channels_last(rank));

  const Facts image = Facts::of(ElementType::Float32, in_shape);
  std::vector<const Facts*> inputs(preparation.all().begin(), preparation.all().end());
  inputs[0] = &image;
  const Result result{ElementType::Float32, out_shape, static_cast<size_t>(out_shape.back())};
  Preparation inner = preparation.nested(inputs, {&result, 1});
  const Kernel kernel = channels_last.prepare(inner);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inner.is_taken(i)) preparation.mark_taken(i);
  }

  const size_t in_scratch = preparation.reserve_scratch(byte_count(ElementType::Float32, in_shape));
  const size_t out_scratch =
      preparation.reserve_scratch(byte_count(ElementType::Float32, out_shape));
  const size_t scratch = preparation.reserve_scratch(inner.scratch_bytes());
  const auto before = kernels::StridedCopy::transposing(preparation.shape(0),
                                                        to_channels_last(rank), sizeof(float));
  const auto after =
      kernels::StridedCopy::transposing(out_shape, to_channels_first(rank), sizeof(float));
  return [=](const Buffers& buffers) {
    const std::array<const void*, kMostInputs> in = {buffers.scratch(in_scratch), buffers.in(1),
                                                     buffers.in(2)};
    const std::array<void*, 1> out = {buffers.scratch(out_scratch)};
    before.run(buffers.team(), buffers.in(0), buffers.scratch(in_scratch));
    kernel(Buffers(in, out, buffers.scratch(scratch), buffers.team()));
    after.run(buffers.team(), out[0], buffers.out());
  };
}

}  // namespace kerf::ops
