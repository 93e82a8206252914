#include "passes/recipes.h"

#include <algorithm>

#include "kerf/text.h"
#include "ops/bound_operator.h"
#include "ops/composer.h"
#include "passes/match.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::recipes {
namespace {

constexpr size_t kSmallestRecipe = size_t{1} << 16;
/// A recipe's identity spells out all its steps. Bounding it bounds their depth, and the work that
/// is repeated where they share a source.
constexpr size_t kLongestIdentity = 4096;

/// A graph of the one node.
Graph graph_of(const Operation& operation, const std::vector<WeightPtr>& inputs) {
  Graph graph;
  std::vector<Value*> values;
  for (const WeightPtr& input : inputs) {
    values.push_back(input ? graph.fresh_value("input") : nullptr);
    if (input) values.back()->facts = Facts::of(input);
  }
  Value* output = graph.fresh_value("output");
  graph.append(operation, values, {&output, 1});
  return graph;
}

Tensor evaluate(const Operation& operation, const std::vector<WeightPtr>& inputs) {
  const Graph graph = graph_of(operation, inputs);
  const Node& node = graph.nodes().front();
  return BoundOperator(node).compute(input_facts(node))[0];
}

/// All that decides the result besides the sources, or nothing if an attribute cannot be spelled.
std::optional<std::string> spell(const Operation& operation, const std::vector<WeightPtr>& inputs) {
  std::string text = fmt::format("{}-{} of ", operation.op_type, operation.opset);
  for (const WeightPtr& input : inputs) text += input ? 'x' : '_';
  for (const Attribute& attribute : operation.attributes) {
    if (const auto* number = std::get_if<int64_t>(&attribute.value)) {
      text += fmt::format(" {}={}", attribute.name, *number);
    } else if (const auto* numbers = std::get_if<Shape>(&attribute.value)) {
      text += fmt::format(" {}={}", attribute.name, format_shape(*numbers));
    } else {
      return {};
    }
  }
  return text;
}

bool is_constant(const Value* value) { return !value || value->facts.constant; }

/// Whether computing the node cannot fail once its shapes are right, so that it may be put off.
bool can_wait(const Node& node) {
  const ElementType type = node.output()->facts.type;
  const auto is_plain_float = [](ElementType kind) {
    return kind == ElementType::Float32 || is_narrow_float(kind);
  };
  if (node.is("DequantizeLinear")) return true;
  if (node.is("Cast")) return is_plain_float(type) && is_plain_float(node.input(0)->facts.type);
  return is_plain_float(type) &&
         match::is_among(
             node, "Add Concat Div Flatten Mul Reshape Slice Squeeze Sub Transpose Unsqueeze");
}

}  // namespace

WeightPtr result_of(Operation operation, const std::vector<WeightPtr>& inputs) {
  if (operation.opset == 0) operation.opset = Composer::kOpset;
  const Graph graph = graph_of(operation, inputs);
  const Node& node = graph.nodes().front();
  const BoundOperator op(node);
  const Result result = op.results(op.infer(input_facts(node)))[0];

  std::vector<WeightPtr> sources;
  std::vector<bool> is_given;
  size_t identity_length = 0;
  for (const WeightPtr& input : inputs) {
    is_given.push_back(input != nullptr);
    if (input) identity_length += sources.emplace_back(input)->identity().size();
  }
  const std::optional<std::string> transform = spell(operation, inputs);
  if (!transform || byte_count(result.type, result.shape) < kSmallestRecipe ||
      identity_length > kLongestIdentity)
    return Weight::of(op.compute(input_facts(node))[0]);

  return Weight::derived(result.type, result.shape, *transform, sources,
                         [=](const std::vector<Tensor>& values) {
                           std::vector<WeightPtr> given;
                           auto next = values.begin();
                           for (const bool has : is_given)
                             given.push_back(has ? Weight::of(*next++) : nullptr);
                           return evaluate(operation, given);
                         });
}

std::vector<WeightPtr> constant_results(const Node& node) {
  std::vector<WeightPtr> weights;
  if (std::ranges::all_of(node.outputs(), is_constant)) {
    for (const Value* output : node.outputs())
      weights.push_back(output ? output->facts.constant : nullptr);
    return weights;
  }
  if (!std::ranges::all_of(node.inputs(), is_constant)) return {};
  const BoundOperator op(node);
  if (!op.is_foldable()) return {};
  if (node.output() && can_wait(node)) {
    for (const Value* input : node.inputs())
      weights.push_back(input ? input->facts.constant : nullptr);
    return {result_of(node, weights)};
  }
  for (const Tensor& result : op.compute(input_facts(node)))
    weights.push_back(result.type() == ElementType::Undefined ? nullptr : Weight::of(result));
  return weights;
}

WeightPtr add(const WeightPtr& a, const WeightPtr& b) { return result_of({"Add"}, {a, b}); }

WeightPtr multiply(const WeightPtr& a, const WeightPtr& b) { return result_of({"Mul"}, {a, b}); }

WeightPtr matrix_product(const WeightPtr& a, const WeightPtr& b) {
  return result_of({"MatMul"}, {a, b});
}

WeightPtr transposed(const WeightPtr& matrix) { return result_of({"Transpose"}, {matrix}); }

WeightPtr reshaped(const WeightPtr& weight, const Shape& shape) {
  if (weight->shape() == shape) return weight;
  if (weight->byte_size() < kSmallestRecipe) return Weight::of(weight->values().reshaped(shape));
  return Weight::derived(
      weight->type(), shape, "reshaped", {weight},
      [=](const std::vector<Tensor>& values) { return values[0].reshaped(shape); });
}

WeightPtr scalar(float number) { return Weight::of(Tensor::of<float>({}, {number})); }

WeightPtr floats(const std::vector<float>& numbers) {
  return Weight::of(Tensor::of({std::ssize(numbers)}, numbers));
}

WeightPtr integers(const Shape& numbers) {
  return Weight::of(Tensor::of({std::ssize(numbers)}, numbers));
}

}  // namespace kerf::recipes
