#include "ops/linear/packed_input.h"

#include "base/arithmetic.h"

namespace kerf::ops {

PackedInput::PackedInput(Preparation& preparation, size_t input, const std::string& layout,
                         size_t floats, Pack pack)
    : input_(input) {
  const size_t bytes = checked_multiply(floats, sizeof(float));
  if (preparation.is_weight(input)) {
    weight_ = preparation.take_packed(
        input, {.name = layout,
                .bytes = bytes,
                .pack = [pack = std::move(pack)](const Tensor& source, void* packed) {
                  pack(source.data(), static_cast<float*>(packed));
                }});
  } else {
    pack_ = std::move(pack);
    scratch_ = preparation.reserve_scratch(bytes);
  }
}

const float* PackedInput::get(const Buffers& buffers) const {
  if (!pack_) return weight_.data<float>();
  auto* packed = buffers.scratch<float>(scratch_);
  pack_(buffers.in(input_), packed);
  return packed;
}

}  // namespace kerf::ops
