#include "transform/quantize/scheme.h"

#include <fmt/core.h>

#include "passes/model_pass.h"
#include "transform/optimize/sweeps.h"
#include "transform/quantize/layer_writer.h"

namespace kerf::quantizer {
namespace {

/// Up to here, a sum fills at most half of an int32.
constexpr size_t kMostDepth = INT32_MAX / (UINT8_MAX * UINT8_MAX);

/// Why a layer cannot be quantized, if it cannot.
std::string obstacle_for(const Layer& layer, Scheme& scheme, bool is_main) {
  if (!scheme.scales.can_code(layer)) return "its weights have NaN, infinity or huge numbers";
  if (layer.is_table()) return "";
  if (layer.depth() > kMostDepth) return "its sums could overflow";
  if (!scheme.ranges) return "";
  if (!is_main) return "it lies in a subgraph, where only --dynamic reaches";
  const char* fault = (*scheme.ranges)[layer.data->name()].fault();
  return fault ? fmt::format("in the samples, its input {}", fault) : "";
}

/// Replaces the nodes of one graph as they are chosen. Every tensor keeps its name.
class GraphQuantizer {
 public:
  GraphQuantizer(Graph& graph, int64_t opset, const Choice& choice, WeightScales& scales)
      : writer_{graph, opset, graph.begin()},
        layers_(choice.layers),
        placement_(choice.placement ? *choice.placement : none_),
        layer_writer_(writer_, scales, choice.placement ? &placement_ : nullptr) {}

  void run() {
    while (writer_.position != writer_.graph.end()) {
      Node& node = *writer_.position++;
      writer_.stem = node.label();
      if (placement_.absorbed.contains(&node)) {
        replace(node, {node.input(0)});
      } else if (layers_.contains(&node)) {
        replace(node, {layer_writer_.write(node, Layer::of(node).value(), node.name)});
      } else if (placement_.followers.contains(&node)) {
        replace(node, write_follower(node));
      }
    }
  }

 private:
  std::vector<Value*> write_follower(const Node& node) {
    std::vector<Value*> inputs(node.inputs().begin(), node.inputs().end());
    for (size_t i = 0; i < activations_of(node).size(); ++i)
      inputs[i] = layer_writer_.rounded(inputs[i]);
    std::vector<Value*> results;
    while (results.size() < node.outputs().size()) results.push_back(writer_.fresh("result"));
    writer_.graph.insert(writer_.position, node, inputs, results);
    return results;
  }

  /// Makes the node's outputs from `results`, which the new nodes give.
  void replace(Node& node, const std::vector<Value*>& results) {
    const std::vector<Value*> outputs(node.outputs().begin(), node.outputs().end());
    writer_.graph.erase(node);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (placement_.rounded.contains(outputs[i])) {
        layer_writer_.round(results[i], outputs[i], outputs[i]);
        continue;
      }
      Node& last = *results[i]->producer();
      const Operation operation = last;
      const std::vector<Value*> inputs(last.inputs().begin(), last.inputs().end());
      writer_.graph.erase(last);
      writer_.add(operation, inputs, outputs[i]);
    }
  }

  NodeWriter writer_;
  const NodeSet& layers_;
  const Placement none_;
  const Placement& placement_;
  LayerWriter layer_writer_;
};

}  // namespace

Choice Scheme::choose(const Graph& graph, bool is_main) {
  Choice choice;
  NodeSet exact;
  for (const Node& node : graph.nodes()) {
    const std::optional<Layer> layer = Layer::of(node);
    std::string reason;
    if (kept.contains(node)) {
      reason = "it was asked for";
    } else if (layer && is_main && worst.contains(node.output()->name())) {
      reason = "it is among those that lose most";
    }
    if (!reason.empty()) exact.insert(&node);
    if (!layer && !has_float_weights(node)) continue;
    if (reason.empty())
      reason = layer ? obstacle_for(*layer, *this, is_main) : "runtimes have no 8-bit form of it";
    if (reason.empty()) {
      choice.layers.insert(&node);
    } else {
      choice.kept_float32.push_back({node.label(), reason});
      exact.insert(&node);
    }
  }
  if (ranges) choice.placement = Placement::of(graph, choice.layers, exact, *ranges);
  return choice;
}

ModelDefinition Scheme::apply(const ModelDefinition& model, QuantizeReport& report) {
  ModelDefinition result = apply_to_graphs(model, [&](Graph& graph, const GraphPlace& place) {
    const Choice choice = choose(graph, place.kind == GraphPlace::Kind::Main);
    report.quantized_layers += choice.layers.size();
    for (const NodeNote& note : choice.kept_float32) report.kept_float32.push_back(note);
    GraphQuantizer(graph, imported_version(place.opsets, ""), choice, scales).run();
    sweeps::remove_dead(graph);
  });
  // Only now do the graphs know which of their weights the subgraphs no longer read.
  return apply_to_graphs(
      result, [](Graph& graph, const GraphPlace& /*place*/) { sweeps::remove_dead(graph); });
}

}  // namespace kerf::quantizer
