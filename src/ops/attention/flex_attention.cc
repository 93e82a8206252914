#include <unordered_map>

#include "base/fail.h"
#include "ops/registry.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// Applies the graph of an attribute, if the node has it. Its nodes become parts like any other.
Value* modify(Composer& parts, std::string_view attribute, Value* input) {
  const GraphPtr graph = parts.attributes().find<GraphPtr>(attribute).value_or(nullptr);
  if (!graph) return input;
  if (graph->inputs().size() != 1 || graph->outputs().size() != 1)
    fail(ErrorCode::InvalidModel, "its {} must have one input and one output", attribute);

  std::unordered_map<const Value*, Value*> twins = {{nullptr, nullptr},
                                                    {graph->inputs()[0], input}};
  const auto twin = [&](const Value* value) {
    if (twins.contains(value)) return twins[value];
    if (!value->initializer) {
      fail(ErrorCode::Unsupported, "its {} reads {} from outside; make that a constant of its own",
           attribute, quote(value->name()));
    }
    return twins[value] = parts.constant(value->initializer->values());
  };
  for (const Node& node : graph->nodes()) {
    if (!node.captures().empty())
      fail(ErrorCode::Unsupported, "control flow in its {} is not supported", attribute);
    std::vector<Value*> inputs;
    for (const Value* value : node.inputs()) inputs.push_back(twin(value));
    const std::vector<Value*> outputs = parts.add(node, inputs, node.outputs().size());
    for (size_t i = 0; i < outputs.size(); ++i) twins.emplace(node.output(i), outputs[i]);
  }
  return twin(graph->outputs()[0]);
}

std::vector<Value*> flex_attention(Composer& parts) {
  const Attributes& attributes = parts.attributes();
  for (size_t i = 0; i < 3; ++i) {
    if (parts.inputs().rank(i) != 4) fail(ErrorCode::InvalidModel, "its inputs must have 4 axes");
  }
  Value* query = parts.input(0);
  Value* key = parts.input(1);
  Value* value = parts.input(2);
  const ElementType type = parts.inputs().type(0);
  if (type == ElementType::Undefined) throw Undecided();
  if (!attributes.has("score_mod") && !attributes.has("prob_mod") && type != ElementType::Float64)
    return {parts.add("Attention", {query, key, value}, attributes)};

  const auto size = [&](Value* of, int64_t axis) {
    return parts.add("Shape", {of}, {{"start", axis}, {"end", axis + 1}});
  };
  const auto reshape = [&](Value* tensor, Value* heads, Value* rows, Value* columns) {
    Value* shape =
        parts.add("Concat", {size(query, 0), heads, rows, columns}, {{"axis", int64_t{0}}});
    return parts.add("Reshape", {tensor, shape}, {{"allowzero", int64_t{1}}});
  };
  // The queries of the heads that share their keys are multiplied as one matrix.
  Value* group = parts.add("Div", {size(query, 1), size(key, 1)});
  Value* group_rows = parts.add("Mul", {group, size(query, 2)});
  const auto multiply = [&](Value* left, Value* right) {
    Value* grouped = reshape(left, size(key, 1), group_rows, size(left, 3));
    return reshape(parts.add("MatMul", {grouped, right}), size(query, 1), size(query, 2),
                   size(right, 3));
  };

  const ElementType wide = is_narrow_float(type) ? ElementType::Float32 : type;
  Value* scores = multiply(parts.cast(query, wide), parts.add("Transpose", {parts.cast(key, wide)},
                                                              {{"perm", Shape{0, 1, 3, 2}}}));
  const std::optional<float> scale = attributes.find<float>("scale");
  scores = scale
               ? parts.add("Mul", {scores, parts.number(*scale, scores)})
               : parts.add("Div", {scores, parts.add("Sqrt", {parts.cast(size(query, 3), wide)})});
  const int64_t precision = attributes.integer("softmax_precision", static_cast<int64_t>(wide));
  scores = modify(parts, "score_mod", parts.add("Cast", {scores}, {{"to", precision}}));
  Value* weights = modify(parts, "prob_mod", parts.add("Softmax", {scores}));
  return {parts.cast(multiply(parts.cast(weights, wide), parts.cast(value, wide)), type)};
}

}  // namespace

void register_flex_attention(Registry& registry) {
  registry.add_composite({"ai.onnx.preview", "FlexAttention"}, flex_attention);
}

}  // namespace kerf::ops
