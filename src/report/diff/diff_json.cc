// The diff as JSON.
#include "kerf/diff.h"
#include "report/json_values.h"
#include "report/weight_json.h"

namespace kerf {
namespace {

using json::Json;
using json::list;
using json::or_null;

template <typename Entry>
const char* status_of(const Entry& entry) {
  return !entry.a ? "added" : !entry.b ? "removed" : "changed";
}

template <typename Entry, typename Convert>
Json sides_json(const Entry& entry, const Convert& convert) {
  return {{"status", status_of(entry)},
          {"a", entry.a ? convert(*entry.a) : Json()},
          {"b", entry.b ? convert(*entry.b) : Json()}};
}

Json difference_json(const Difference& difference) {
  return {{"aspect", to_string(difference.aspect)},
          {"subject", difference.subject},
          {"a", or_null(difference.a)},
          {"b", or_null(difference.b)}};
}

Json port_json(const PortDiff& port) {
  Json result = sides_json(port, json::tensor_json);
  result["changes"] = list(port.changes, difference_json);
  return result;
}

Json place_json(const NodePlace& place) {
  return {{"name", place.name},
          {"scope", place.scope},
          {"stage", json::stage_json(place.stage)},
          {"inputs", place.inputs},
          {"outputs", list(place.results, json::tensor_json)}};
}

Json node_json(const NodeDiff& node) {
  Json result = sides_json(node, place_json);
  result["op_type"] = node.op_type;
  result["changes"] = list(node.changes, difference_json);
  return result;
}

Json distance_json(const WeightDistance& distance) {
  return {{"changed_elements", distance.changed_elements},
          {"largest", distance.largest},
          {"mean", distance.mean},
          {"relative", distance.relative},
          {"cosine_similarity", or_null(distance.cosine_similarity)}};
}

Json weight_diff_json(const WeightDiff& weight) {
  Json result = sides_json(weight, json::weight_json);
  if (weight.a) result["a"]["elements"] = or_null(weight.elements_a);
  if (weight.b) result["b"]["elements"] = or_null(weight.elements_b);
  result["distance"] = weight.distance ? distance_json(*weight.distance) : Json();
  return result;
}

Json side_json(const DiffReport::Side& side) {
  return {{"nodes", side.nodes},
          {"weights", side.weights},
          {"parameters", json::whole(side.parameters)},
          {"weight_bytes", json::whole(side.weight_bytes)},
          {"stages", side.stages}};
}

}  // namespace

std::string to_json(const DiffReport& report) {
  return json::dump({{"identical", report.identical},
                     {"same_structure", report.same_structure},
                     {"same_weights", report.same_weights},
                     {"a", side_json(report.a)},
                     {"b", side_json(report.b)},
                     {"model", list(report.model, difference_json)},
                     {"inputs", list(report.inputs, port_json)},
                     {"outputs", list(report.outputs, port_json)},
                     {"nodes", list(report.nodes, node_json)},
                     {"weights", list(report.weights, weight_diff_json)},
                     {"renamed_nodes", report.renamed_nodes},
                     {"renamed_tensors", report.renamed_tensors}});
}

}  // namespace kerf
