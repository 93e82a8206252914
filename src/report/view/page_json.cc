#include "report/view/page_json.h"

#include "base/text.h"
#include "report/json_values.h"
#include "report/view/shell_word.h"

namespace kerf::viewing {
namespace {

using json::Json;
using json::list;

/// Metadata can hold a whole vocabulary.
constexpr size_t kMostValueBytes = 4000;

Json text_json(const std::string& text) { return printable(text); }

Json value_json(const std::string& text) {
  if (text.size() <= kMostValueBytes) return printable(text);
  return printable(text.substr(0, kMostValueBytes)) + " …";
}

Json property_json(const Property& property) {
  return Json::array({text_json(property.first), value_json(property.second)});
}

Json delta_json(const Delta& delta) {
  constexpr std::array kNames = {"added", "removed", "changed"};
  return {{"change", kNames[static_cast<size_t>(delta.change)]},
          {"differences",
           list(delta.differences, [](const auto& row) { return list(row, value_json); })}};
}

Json tensor_json(const PageTensor& tensor, bool can_split) {
  Json json = {{"name", text_json(tensor.name)}, {"type", text_json(tensor.type)}};
  if (tensor.shape) json["shape"] = list(*tensor.shape, text_json);
  if (tensor.sized_shape) json["sizedShape"] = list(*tensor.sized_shape, text_json);
  if (tensor.bytes) json["bytes"] = *tensor.bytes;
  if (!tensor.value.empty()) json["value"] = text_json(tensor.value);
  if (tensor.weight) json["isWeight"] = true;
  if (!tensor.statistics.empty()) json["statistics"] = list(tensor.statistics, property_json);
  if (tensor.has_non_finite) json["hasNonFinite"] = true;
  if (can_split && tensor.is_cut_place) {
    if (const auto word = shell_word(tensor.name)) json["shellWord"] = *word;
  }
  if (!tensor.can_cross) json["cannotCross"] = true;
  if (tensor.delta) json["delta"] = delta_json(*tensor.delta);
  return json;
}

Json node_json(const PageNode& node) {
  const auto input_json = [](const PageInput& input) {
    return Json::array({text_json(input.role), input.tensor});
  };
  const Node& source = *node.source;
  Json json = {{"name", text_json(source.name)},
               {"op", text_json(source.op_type)},
               {"inputs", list(node.inputs, input_json)},
               {"outputs", node.outputs}};
  if (!source.domain.empty()) json["domain"] = text_json(source.domain);
  if (!node.scope.empty()) json["scope"] = list(node.scope, text_json);
  if (!node.captures.empty()) json["captures"] = node.captures;
  if (!node.former_inputs.empty()) json["formerInputs"] = node.former_inputs;
  if (!node.attributes.empty()) json["attributes"] = list(node.attributes, property_json);
  if (!node.bodies.empty()) json["bodies"] = node.bodies;
  if (source.function) json["callsFunction"] = true;
  if (node.flops > 0) json["flops"] = node.flops;
  if (node.attribute_bytes > 0) json["attributeBytes"] = node.attribute_bytes;
  if (node.seconds) json["seconds"] = *node.seconds;
  if (node.fused_nodes > 1) json["fusedNodes"] = node.fused_nodes;
  if (node.is_placed) json["isPlaced"] = true;
  if (node.delta) json["delta"] = delta_json(*node.delta);
  return json;
}

Json graph_json(const PageGraph& graph) {
  return {{"name", text_json(graph.name)},
          {"nodes", graph.nodes},
          {"inputs", graph.inputs},
          {"outputs", graph.outputs}};
}

Json fault_json(const PageFault& fault) {
  return {
      {"message", value_json(fault.message)}, {"isError", fault.is_error}, {"nodes", fault.nodes}};
}

/// A path that starts with a dash would be taken for an option.
std::optional<std::string> path_word(const std::string& path) {
  return shell_word(path.starts_with('-') ? "./" + path : path);
}

}  // namespace

std::string to_json(const PageData& page) {
  const auto model_word = page.split_path ? path_word(page.split_path->string()) : std::nullopt;
  const auto each_tensor = [&](const PageTensor& tensor) {
    return tensor_json(tensor, model_word.has_value());
  };
  Json json = {{"title", text_json(page.title)},
               {"properties", list(page.properties, property_json)},
               {"inputs", page.inputs},
               {"outputs", page.outputs},
               {"stages", page.stages}};
  json["graphs"] = list(page.graphs, graph_json);
  json["nodes"] = list(page.nodes, node_json);
  json["tensors"] = list(page.tensors, each_tensor);
  json["faults"] = list(page.faults, fault_json);
  if (model_word) json["modelWord"] = *model_word;
  if (page.delta) json["modelDelta"] = delta_json(*page.delta);

  std::string text;
  for (const char letter : json.dump(-1, ' ', true)) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

}  // namespace kerf::viewing
