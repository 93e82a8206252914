#include "passes/opset/draft.h"

#include <algorithm>
#include <numeric>

#include "tensor/types.h"

namespace kerf::opset {

Draft::Draft(const Node& node, int64_t opset, int64_t target)
    : Composer(node), target_(target), operation_(node), output_count_(node.outputs().size()) {
  operation_.opset = opset;
  for (size_t i = 0; i < node.inputs().size(); ++i) arguments_.push_back(input(i));
  while (output_count_ > 0 && !node.output(output_count_ - 1)) --output_count_;
}

ElementType Draft::type(size_t input) const {
  const ElementType known = inputs().type(input);
  if (known == ElementType::Undefined)
    refuse("the type of {} is not known before a run", quote(node().input(input)->name()));
  return known;
}

int64_t Draft::rank(size_t input) const {
  if (!inputs()[input].dims)
    refuse("the rank of {} is not known before a run", quote(node().input(input)->name()));
  return std::ssize(inputs().dims(input));
}

int64_t Draft::size(size_t input, int64_t axis) const {
  const size_t index = resolve_axis(axis, rank(input));
  const Dim& dim = inputs().dims(input)[index];
  if (!dim.is_number())
    refuse("axis {} of {} has no fixed size", index, quote(node().input(input)->name()));
  return dim.number();
}

int64_t Draft::from_start(int64_t axis, size_t input) const {
  return axis >= 0 ? axis : static_cast<int64_t>(resolve_axis(axis, rank(input)));
}

Shape Draft::constant_integers(size_t input, std::string_view role) const {
  if (!inputs().knows_values(input)) refuse("its {} must be constant, and is computed", role);
  return inputs().integers(input);
}

std::vector<double> Draft::constant_reals(size_t input, std::string_view role) const {
  if (!inputs().knows_values(input)) refuse("its {} must be constant, and is computed", role);
  return inputs().reals(input);
}

bool Draft::lacks(size_t input) const {
  if (!inputs().has(input)) return true;
  const std::optional<Dims>& dims = inputs()[input].dims;
  return dims && std::ranges::count(*dims, Dim(0)) > 0;
}

bool Draft::needs_output(size_t index) const {
  return wants_output(index) && node().output(index)->is_needed();
}

void Draft::rename(std::string op_type, int64_t opset) {
  operation_.op_type = std::move(op_type);
  operation_.opset = opset;
}

void Draft::set(Attribute attribute) {
  remove({attribute.name});
  operation_.attributes.add(std::move(attribute));
}

void Draft::remove(std::initializer_list<std::string_view> attribute_names) {
  Attributes kept;
  for (const Attribute& attribute : operation_.attributes) {
    if (std::ranges::count(attribute_names, attribute.name) == 0) kept.add(attribute);
  }
  operation_.attributes = std::move(kept);
}

void Draft::set_input(size_t index, Value* value) {
  arguments_.resize(std::max(arguments_.size(), index + 1));
  arguments_[index] = value;
}

void Draft::keep_inputs(size_t count) { arguments_.resize(std::min(count, arguments_.size())); }

void Draft::attribute_to_input(std::string_view name, size_t input) {
  if (const std::optional<Shape> list = attributes().find<Shape>(name))
    set_input(input, integers(*list));
  remove({name});
}

void Draft::input_to_attribute(size_t input, const std::string& name) {
  if (!lacks(input)) set({name, constant_integers(input, "input " + quote(name))});
  set_input(input, nullptr);
}

Values Draft::emit() {
  while (!arguments_.empty() && !arguments_.back()) arguments_.pop_back();
  return add(operation_, arguments_, output_count_);
}

Value* Draft::integer(int64_t value) { return constant(Tensor::of<int64_t>({}, {value})); }

Value* Draft::size_of(Value* value, int64_t axis) {
  return add("Gather", {add("Shape", {value}), integer(axis)});
}

Value* Draft::positions_on(Value* value, int64_t axis) {
  return add("Range", {integer(0), size_of(value, axis), integer(1)});
}

Value* Draft::unsqueeze(Value* value, const Shape& axes) {
  return add("Unsqueeze", {value, integers(axes)});
}

Value* Draft::transpose(Value* value, const Shape& order) {
  return add("Transpose", {value}, {{"perm", order}});
}

Value* Draft::gather(Value* value, const Shape& indices, int64_t axis) {
  return add("Gather", {value, integers(indices)}, {{"axis", axis}});
}

Value* Draft::widened(size_t input) {
  Value* value = Composer::input(input);
  return is_narrow_float(type(input)) ? cast(value, ElementType::Float32) : value;
}

Value* Draft::narrowed(Value* value, size_t input) {
  return is_narrow_float(type(input)) ? cast(value, type(input)) : value;
}

Shape count_up(int64_t first, int64_t last) {
  // Sizes come from the model, and no real list of channels or axes is nearly this long.
  constexpr int64_t kLongestList = 1 << 24;
  if (last > kLongestList) refuse("an axis of size {} is too long to rearrange", last);
  Shape numbers(std::max<int64_t>(last - first, 0));
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

}  // namespace kerf::opset
