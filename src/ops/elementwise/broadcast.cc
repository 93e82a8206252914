#include "ops/elementwise/broadcast.h"

#include <algorithm>

#include "base/fail.h"
#include "tensor/strided_walk.h"
#include "tensor/types.h"

namespace kerf::ops {

Dims broadcast_dims(const Dims& a, const Dims& b) {
  Dims result = a.size() >= b.size() ? a : b;
  for (size_t i = 1; i <= std::min(a.size(), b.size()); ++i) {
    const std::optional<Dim> size = broadcast(a[a.size() - i], b[b.size() - i]);
    if (!size) {
      fail(ErrorCode::InvalidModel, "the shapes {} and {} cannot be broadcast together",
           format_dims(a), format_dims(b));
    }
    result[result.size() - i] = *size;
  }
  return result;
}

Dims broadcast_dims(const Operands& inputs) {
  Dims result = inputs.dims(0);
  for (size_t i = 1; i < inputs.size(); ++i) result = broadcast_dims(result, inputs.dims(i));
  return result;
}

void require_broadcastable(const Dims& dims, const Dims& target) {
  const auto fits = [](const Dim& size, const Dim& wanted) {
    return size == 1 || !differ(size, wanted);
  };
  if (dims.size() > target.size() ||
      !std::equal(dims.rbegin(), dims.rend(), target.rbegin(), fits)) {
    fail(ErrorCode::InvalidModel, "the shape {} cannot be broadcast to {}", format_dims(dims),
         format_dims(target));
  }
}

void trace_elements(Inference& inference, FunctionRef<std::optional<Dim>(const Dims&)> element) {
  const std::optional<Shape> shape = inference.output().shape();
  if (!shape || element_count(*shape) > kMostTracedElements) return;
  const size_t count = element_count(*shape);
  Dims contents;
  for (size_t position = 0; position < count; ++position) {
    Dims operands;
    for (const Facts* input : inference.all()) {
      const std::optional<Dims>& known = input->contents;
      if (!known || (known->size() != 1 && known->size() != count)) return;
      operands.push_back((*known)[known->size() == 1 ? 0 : position]);
    }
    try {
      const std::optional<Dim> result = element(operands);
      if (!result) return;
      contents.push_back(*result);
    } catch (const Error&) {
      return;  // Sizes may not overflow, but a tensor's integers wrap around: leave it to the
               // kernel.
    }
  }
  inference.output().contents = std::move(contents);
}

Kernel broadcast_kernel(const Preparation& preparation, BinaryLoop loop) {
  if (preparation.size() == 1) return copy_kernel(preparation);
  const Shape& shape = preparation.output().shape;
  // The first pass reads two inputs, and each later one the output and one more.
  std::vector<StridedWalk<2>> passes;
  for (size_t i = 1; i < preparation.size(); ++i) {
    passes.emplace_back(shape,
                        std::array{broadcast_strides(i == 1 ? preparation.shape(0) : shape, shape),
                                   broadcast_strides(preparation.shape(i), shape)});
  }
  const size_t a_size = element_size(preparation.type(0));
  const size_t b_size = element_size(preparation.type(1));
  const size_t out_size = element_size(preparation.output().type);
  return [=](const Buffers& buffers) {
    buffers.team().for_ranges(passes[0].size(), 1, [&](size_t begin, size_t end) {
      for (size_t pass = 0; pass < passes.size(); ++pass) {
        const std::byte* a = pass == 0 ? buffers.in(0) : buffers.out();
        const std::byte* b = buffers.in(pass + 1);
        std::byte* out = buffers.out();
        const auto steps = passes[pass].steps();
        passes[pass].for_runs(begin, end, [&](size_t index, const auto& offsets, size_t count) {
          loop(a + offsets[0] * a_size, steps[0], b + offsets[1] * b_size, steps[1],
               out + index * out_size, count);
        });
      }
    });
  };
}

}  // namespace kerf::ops
