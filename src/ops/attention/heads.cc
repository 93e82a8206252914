#include "ops/attention/heads.h"
#include "ops/shape_rules.h"

namespace kerf::ops {

Dims head_dims(const Operands& inputs, size_t input, std::string_view name, int64_t heads) {
  const Dims& dims = inputs.dims(input);
  if (dims.size() == 4) {
    if (heads != 0) require_dims(inputs, input, name, {dims[0], heads, dims[2], dims[3]});
    return dims;
  }
  if (dims.size() != 3)
    fail(ErrorCode::InvalidModel, "its {} must have 3 or 4 axes, not {}", name, dims.size());
  if (heads <= 0)
    fail(ErrorCode::InvalidModel, "it must state a positive number of heads for its {}", name);
  const Dim size = floor_divide(dims[2], heads);
  if (differ(size * heads, dims[2])) {
    fail(ErrorCode::InvalidModel, "the last axis of its {} must be a multiple of its {} heads",
         name, heads);
  }
  return {dims[0], heads, dims[1], size};
}

void require_groups(const Dim& heads, const Dim& shared) {
  if (!heads.is_number() || !shared.is_number()) return;
  if (shared.number() <= 0 || heads.number() % shared.number() != 0) {
    fail(ErrorCode::InvalidModel, "its {} heads must be a multiple of its {} key heads",
         heads.number(), shared.number());
  }
}

HeadLayout HeadLayout::dense(const Shape& sizes, bool is_joined) {
  const auto heads = static_cast<size_t>(sizes[1]);
  const auto tokens = static_cast<size_t>(sizes[2]);
  const auto size = static_cast<size_t>(sizes[3]);
  return {.batch_stride = heads * tokens * size,
          .head_stride = is_joined ? size : tokens * size,
          .token_stride = is_joined ? heads * size : size};
}

}  // namespace kerf::ops
