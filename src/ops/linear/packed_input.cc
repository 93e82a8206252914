#include "ops/linear/packed_input.h"

#include "base/arithmetic.h"
#include "ops/widening.h"
#include "tensor/types.h"

namespace kerf::ops {

ElementType PackedInput::narrowest_type(const Operands& inputs, size_t input) {
  const WeightPtr weight = narrowest(inputs[input].constant);
  return weight ? weight->type() : ElementType::Float32;
}

PackedInput::PackedInput(Preparation& preparation, size_t input, const std::string& layout,
                         size_t floats, Pack<float> pack)
    : PackedInput(preparation, input, layout, ElementType::Float32, floats,
                  [pack = std::move(pack)](const void* source, void* packed) {
                    pack(source, static_cast<float*>(packed));
                  }) {}

PackedInput::PackedInput(Preparation& preparation, size_t input, const std::string& layout,
                         ElementType type, size_t count, Pack<void> pack)
    : input_(input) {
  const size_t bytes = checked_multiply(count, element_size(type));
  if (preparation.is_weight(input)) {
    const WeightPtr& weight = preparation[input].constant;
    weight_ = preparation.take_packed(
        input, type == ElementType::Float32 ? weight : narrowest(weight),
        {.name = layout,
         .bytes = bytes,
         .pack = [pack = std::move(pack)](const Tensor& source, void* packed) {
           pack(source.data(), packed);
         }});
  } else {
    pack_ = std::move(pack);
    scratch_ = preparation.reserve_scratch(bytes);
  }
}

const void* PackedInput::address(const Buffers& buffers) const {
  if (!pack_) return weight_.data();
  void* const packed = buffers.scratch(scratch_);
  pack_(buffers.in(input_), packed);
  return packed;
}

}  // namespace kerf::ops
