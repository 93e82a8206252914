#include "providers/cpu/narrow_floats.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "graph/edit.h"
#include "ops/bound_operator.h"
#include "ops/composer.h"
#include "ops/widening.h"
#include "passes/infer.h"
#include "passes/match.h"
#include "tensor/types.h"

namespace kerf::cpu {
namespace {

bool is_narrow(const Value* value) { return value && is_narrow_float(value->facts.type); }

/// Whether it is arithmetic whose result moves only a little if its operands do.
bool computes_smoothly(const Node& node) {
  return std::ranges::any_of(node.outputs(), is_narrow) &&
         std::ranges::any_of(node.inputs(), is_narrow) &&
         !match::is_among(node,
                          "Ceil Floor Hardmax Mod Range Round Shrink Sign ThresholdedRelu TopK") &&
         BoundOperator(node)->traits().widens;
}

/// Whether it only passes elements on, or looks at nothing that rounding changes.
bool takes_either_type(const Node& node) {
  if (node.is("Cast")) return node.output()->facts.type == ElementType::Float32;
  return match::is_among(
      node,
      "Concat DepthToSpace Expand Flatten Gather Identity IsNaN Pad Reshape Resize Shape Size "
      "Slice SpaceToDepth Split Squeeze Tile Transpose Unsqueeze Upsample Where");
}

class Widener {
 public:
  explicit Widener(Graph& graph) : graph_(graph) {}

  bool run() && {
    for (auto position = graph_.begin(); position != graph_.end();)
      position = should_widen(*position) ? widen(*position) : std::next(position);
    std::vector<Value*> narrow;
    for (const auto& [value, twin] : twins_) narrow.push_back(value);
    remove_if_unneeded(graph_, narrow);
    return !narrow.empty();
  }

 private:
  bool should_widen(const Node& node) const {
    const auto is_computed_wide = [&](const Value* input) { return rounded_.contains(input); };
    const bool casts_weight =
        node.is("Cast") && is_narrow(node.input(0)) && node.input(0)->facts.constant;
    return computes_smoothly(node) ||
           ((casts_weight || std::ranges::any_of(node.inputs(), is_computed_wide)) &&
            takes_either_type(node));
  }

  /// Replaces the node, and returns the position after what stands for it.
  Graph::Position widen(Node& node) {
    Operation operation = node;
    operation.origins = origins_ = node.original_labels();
    const std::vector<Value*> narrow_inputs(node.inputs().begin(), node.inputs().end());
    const std::vector<Value*> narrow_outputs(node.outputs().begin(), node.outputs().end());
    next_ = graph_.erase(node);

    std::vector<Value*> inputs;
    for (Value* input : narrow_inputs) inputs.push_back(is_narrow(input) ? twin_of(input) : input);
    std::vector<Value*> outputs;
    for (Value* output : narrow_outputs)
      outputs.push_back(is_narrow(output) ? graph_.fresh_value(output->name()) : output);
    infer_node(*graph_.insert(next_, std::move(operation), inputs, outputs), Hints::Ignored);

    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] == narrow_outputs[i]) continue;
      insert_cast(outputs[i], narrow_outputs[i], narrow_outputs[i]->facts.type);
      // An attribute may hold an output to its narrow type.
      if (is_narrow(outputs[i])) continue;
      twins_[narrow_outputs[i]] = outputs[i];
      rounded_.insert(narrow_outputs[i]);
    }
    return next_;
  }

  Value* twin_of(Value* narrow) {
    Value*& twin = twins_[narrow];
    if (twin) return twin;
    twin = graph_.fresh_value(narrow->name());
    if (narrow->facts.constant) {
      twin->facts = widened(narrow->facts);
      twin->initializer = twin->facts.constant;
    } else {
      insert_cast(narrow, twin, ElementType::Float32);
    }
    return twin;
  }

  void insert_cast(Value* from, Value* to, ElementType type) {
    const Operation cast{.op_type = "Cast",
                         .attributes = {{"to", static_cast<int64_t>(type)}},
                         .opset = Composer::kOpset,
                         .origins = origins_};
    infer_node(*graph_.insert(next_, cast, {&from, 1}, {&to, 1}), Hints::Ignored);
  }

  Graph& graph_;
  /// The float32 value that stands for a narrow one.
  std::unordered_map<Value*, Value*> twins_;
  /// The narrow values that are now only their twins, rounded.
  std::unordered_set<const Value*> rounded_;
  /// Of the node that is being replaced: where new nodes go, and whose names they bear.
  Graph::Position next_;
  std::vector<std::string> origins_;
};

}  // namespace

bool widen_narrow_floats(Graph& graph) {
  return std::ranges::any_of(graph.values(),
                             [](const Value& value) { return is_narrow(&value); }) &&
         Widener(graph).run();
}

}  // namespace kerf::cpu
