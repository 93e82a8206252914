#include "providers/vulkan/builder.h"

#include <bit>

#include "base/arithmetic.h"
#include "base/text.h"
#include "ops/operands.h"
#include "tensor/convert.h"
#include "tensor/shape.h"

namespace kerf::vulkan {

View Builder::view_of(const Value* value) {
  return value->facts.constant ? constant(value->facts.constant) : views_.at(value);
}

void Builder::bind(const Value* value, const View& view) { views_[value] = view; }

size_t Builder::add_block(const Shape& shape) {
  const size_t bytes = round_up(byte_count(ElementType::Float32, shape), 4 * sizeof(float));
  if (bytes > largest_binding_) {
    fail(ErrorCode::Unsupported,
         "a tensor takes {}, and the device binds at most {}; give smaller inputs",
         format_size(bytes), format_size(largest_binding_));
  }
  work.blocks.push_back({bytes});
  return work.blocks.size() - 1;
}

View Builder::allocate(const Shape& shape, const Shape& order) {
  return View::dense(add_block(shape), shape, order);
}

View Builder::allocate_for(const Value* value, const Shape& order) {
  constexpr int kMostNestedConcats = 4;
  return views_[value] = reserve(value, order, kMostNestedConcats);
}

View Builder::reserve(const Value* value, const Shape& order, int depth) {
  if (reserved_.contains(value)) return reserved_[value];
  const Shape shape = shape_of(value);
  for (const auto& [reader, operand] : value->uses()) {
    if (depth == 0 || !reader->is("Concat")) continue;
    const View whole = reserve(reader->output(), order, depth - 1);
    if (whole.strides[order.back()] != 1) break;
    const size_t axis = axis_of(*reader, 0);
    int64_t start = 0;
    for (size_t i = 0; i < operand; ++i) start += shape_of(reader->input(i))[axis];
    return reserved_[value] = whole.part(axis, start, shape[axis]);
  }
  return reserved_[value] = allocate(shape, order);
}

View Builder::constant(const std::string& identity, const Shape& shape,
                       std::function<void(float*)> fill) {
  if (!constants_.contains(identity)) {
    constants_[identity] = add_block(shape);
    work.blocks.back().identity = identity;
    work.blocks.back().fill = std::move(fill);
  }
  return View::dense(constants_[identity], shape, row_major(shape.size()));
}

View Builder::constant(const WeightPtr& weight) {
  return constant("weight " + weight->identity(), weight->shape(), [weight](float* out) {
    convert_elements(weight->type(), weight->values().data(), ElementType::Float32, out,
                     weight->size());
    weight->release_pages();
  });
}

View Builder::scalar(float number) {
  return constant(fmt::format("number {}", std::bit_cast<uint32_t>(number)), {},
                  [number](float* out) { *out = number; });
}

void Builder::add(Dispatch dispatch, std::span<const View> views) {
  // A binding that the shader leaves alone must still be valid.
  for (size_t i = 0; i < kBindings; ++i) dispatch.blocks[i] = views[i < views.size() ? i : 1].block;
  work.dispatches.push_back(dispatch);
}

Shape shape_of(const Value* value) {
  if (std::optional<Shape> shape = value->facts.shape()) return *std::move(shape);
  fail(ErrorCode::Unsupported, "the shape of {} is not known", quote(value->name()));
}

size_t axis_of(const Node& node, int64_t fallback) {
  return resolve_axis(node.attributes.integer("axis", fallback), shape_of(node.input(0)).size());
}

}  // namespace kerf::vulkan
