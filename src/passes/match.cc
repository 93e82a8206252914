#include "passes/match.h"

#include <algorithm>
#include <cmath>

#include "ops/bound_operator.h"
#include "ops/integer_list.h"
#include "tensor/convert.h"

namespace kerf::match {
namespace {

bool raises_rank(const Weight& constant, const Value* other) {
  const size_t rank = constant.shape().size();
  return rank > 0 && (!other->facts.dims || other->facts.dims->size() < rank);
}

}  // namespace

Node* producer(const Value* value, std::string_view op_type) {
  Node* node = value ? value->producer() : nullptr;
  return node && node->is(op_type) ? node : nullptr;
}

const Node* only_reader(const Value* value) {
  const bool has_one = value && value->uses().size() == 1 && !value->is_output();
  return has_one ? value->uses()[0].node : nullptr;
}

bool is_among(const Node& node, std::string_view op_types) {
  while (!op_types.empty()) {
    const std::string_view first = op_types.substr(0, op_types.find(' '));
    if (node.is(first)) return true;
    op_types.remove_prefix(std::min(first.size() + 1, op_types.size()));
  }
  return false;
}

bool reshapes(const Node* node) {
  return node && is_among(*node, "Flatten Reshape Squeeze Unsqueeze");
}

bool is_plain_product(const Node& product) {
  const Attributes& attributes = product.attributes;
  return !attributes.flag("transA") && attributes.real("alpha", 1) == 1 &&
         (!product.input(2) || attributes.real("beta", 1) == 1);
}

bool picks_elements(const Node& node) {
  if (is_among(node, "Resize Upsample")) {
    return node.attributes.text("mode", "nearest") == "nearest" &&
           node.attributes.text("coordinate_transformation_mode", "") != "tf_crop_and_resize";
  }
  return is_among(node,
                  "DepthToSpace Expand Flatten Gather Reshape Slice SpaceToDepth Split Squeeze "
                  "Tile Transpose Unsqueeze");
}

bool is_float32(const Value* value) { return value && value->facts.type == ElementType::Float32; }

std::optional<double> scalar(const Value* value, const Value* other) {
  const Weight* constant = value && other ? value->facts.constant.get() : nullptr;
  if (!constant || constant->size() != 1 || !is_convertible(constant->type()) ||
      raises_rank(*constant, other))
    return {};
  return to_vector<double>(constant->values())[0];
}

std::optional<Scaled> scaled(const Value* value) {
  if (const Node* divide = producer(value, "Div"); divide && is_float32(value)) {
    const std::optional<double> divisor = scalar(divide->input(1), divide->input(0));
    if (divisor) return Scaled{divide->input(0), 1 / *divisor};
  }
  std::optional<Scaled> found;
  either_order(producer(value, "Mul"), [&](Value* tensor, const Value* constant) {
    if (const std::optional<double> factor = scalar(constant, tensor)) found = {tensor, *factor};
    return found.has_value();
  });
  return found;
}

std::optional<Part> part(const Value* value) {
  const Node* node = value ? value->producer() : nullptr;
  if (!node || !node->input(0) || !node->input(0)->facts.dims || !value->facts.dims) return {};
  const Dims& dims = *node->input(0)->facts.dims;
  const std::vector<const Facts*> facts = input_facts(*node);
  const Operands inputs(facts);
  std::optional<size_t> axis;
  Dim start = 0;
  if (node->is("Split")) {
    axis = resolve_axis(node->attributes.integer("axis", 0), dims.size());
    for (size_t i = 0; node->output(i) != value; ++i) {
      if (!node->output(i) || !node->output(i)->facts.dims) return {};
      start = start + (*node->output(i)->facts.dims)[*axis];
    }
  } else if (node->is("Gather") && inputs.knows_values(1) && inputs.rank(1) == 0) {
    axis = resolve_axis(node->attributes.integer("axis", 0), dims.size());
    start = inputs.integer(1);
  } else if (node->is("Slice")) {
    const std::optional<Dims> starts = ops::IntegerList(*node, "starts", 1).traced(inputs);
    const std::optional<Dims> axes = ops::IntegerList(*node, "axes", 3).traced(inputs);
    const std::optional<Dims> steps = ops::IntegerList(*node, "steps", 4).traced(inputs);
    if (!starts || starts->size() != 1 || !axes || !to_shape(*axes) ||
        (steps != Dims() && steps != Dims{1})) {
      return {};
    }
    axis = resolve_axis(axes->empty() ? 0 : axes->front().number(), dims.size());
    start = starts->front();
  }
  if (!axis) return {};
  const Dim length = node->is("Gather") ? 1 : (*value->facts.dims)[*axis];
  if (start.is_number() && start.number() < 0) start = start + dims[*axis];
  if (!start.is_number() || start.number() < 0 || !length.is_number() || length == 0) return {};
  return Part{node->input(0), *axis, start.number(), length.number()};
}

std::optional<Padding> constant_padding(const Node* pad) {
  if (!pad) return {};
  const std::vector<const Facts*> facts = input_facts(*pad);
  const Operands inputs(facts);
  const ops::IntegerList amounts(*pad, "pads", 1);
  if (pad->attributes.text("mode", "constant") != "constant" || !amounts.is_known(inputs) ||
      inputs.has(3) || (inputs.has(2) && !inputs.knows_values(2)))
    return {};
  return Padding{amounts.numbers(inputs),
                 inputs.has(2) ? inputs.real(2) : pad->attributes.real("value", 0)};
}

bool is_about(std::optional<double> number, double expected) {
  return number && std::fabs(*number - expected) <= 1e-6 * std::fabs(expected);
}

bool is_row_constant(const Value* value, const Value* other) {
  const Weight* constant = value && other ? value->facts.constant.get() : nullptr;
  if (!constant || constant->shape().empty() || raises_rank(*constant, other)) return false;
  const int64_t length = constant->shape().back();
  return std::cmp_equal(constant->size(), length) && other->facts.dims.value().back() == length;
}

std::optional<std::vector<float>> channel_numbers(const Value* constant, size_t rank, size_t axis,
                                                  int64_t channels) {
  if (!is_float32(constant) || !constant->facts.constant) return {};
  const Weight& weight = *constant->facts.constant;
  const Shape& shape = weight.shape();
  if (shape.size() > rank) return {};
  const size_t missing = rank - shape.size();
  const bool is_by_channel = axis >= missing && shape[axis - missing] == channels &&
                             std::cmp_equal(weight.size(), channels);
  if (!is_by_channel && weight.size() != 1) return {};
  std::vector<float> numbers = to_vector<float>(weight.values());
  if (!std::ranges::all_of(numbers, [](float number) { return std::isfinite(number); })) return {};
  return is_by_channel ? numbers : std::vector(static_cast<size_t>(channels), numbers[0]);
}

}  // namespace kerf::match
