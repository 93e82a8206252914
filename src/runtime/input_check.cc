#include "runtime/input_check.h"

#include <algorithm>

#include "base/fail.h"
#include "kerf/text.h"
#include "ops/movement/transpose.h"

namespace kerf {
namespace {

bool fits(const std::vector<Dimension>& expected, const Shape& shape) {
  return std::ranges::equal(expected, shape, [](const Dimension& dimension, int64_t size) {
    return dimension.size.value_or(size) == size;
  });
}

std::string shape_remedy(const std::vector<Dimension>& expected, const Shape& shape) {
  if (shape.size() > 2) {
    for (const Shape& permutation :
         {ops::to_channels_first(shape.size()), ops::to_channels_last(shape.size())}) {
      if (!fits(expected, ops::permuted(shape, permutation))) continue;
      return fmt::format(
          "its channels are on the wrong axis (NHWC for NCHW, or the reverse), so transpose it by "
          "{}",
          format_shape(permutation));
    }
  }
  Shape batched = shape;
  batched.insert(batched.begin(), 1);
  if (fits(expected, batched)) return "add a batch axis in front";
  return expected.size() == shape.size()
             ? "resize it, or export the model with that axis dynamic"
             : fmt::format("give a tensor with {} axes", expected.size());
}

}  // namespace

void check_input(const TensorInfo& expected, ElementType type, const Shape& shape) {
  if (expected.is_optional && type == ElementType::None) return;
  if (expected.type != ElementType::Undefined && type != expected.type) {
    fail(ErrorCode::InvalidInput, "the input {} is {}, but the model takes {}; convert it to {}",
         quote(expected.name), to_string(type), describe(expected), to_string(expected.type));
  }
  if (expected.shape && !fits(*expected.shape, shape)) {
    fail(ErrorCode::InvalidInput, "the input {} has the shape {}, but the model takes {}; {}",
         quote(expected.name), format_shape(shape), describe(expected),
         shape_remedy(*expected.shape, shape));
  }
}

void check_input(const TensorInfo& expected, const Tensor& tensor) {
  check_input(expected, tensor.type(), tensor.shape());
  if (expected.parts.empty()) return;
  for (size_t i = 0; i < tensor.items().size(); ++i) {
    // Exporters declare the shape of one item, though items may differ.
    TensorInfo part = expected.parts[std::min(i, expected.parts.size() - 1)];
    part.name = fmt::format("{}[{}]", expected.name, i);
    part.shape.reset();
    check_input(part, tensor.items()[i]);
  }
}

}  // namespace kerf
