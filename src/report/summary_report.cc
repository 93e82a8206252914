// What `kerf info`, `kerf run` and `kerf check` print.
#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/text.h"
#include "kerf/check.h"
#include "kerf/reports.h"
#include "kerf/terminal.h"
#include "report/display_width.h"
#include "report/json_values.h"
#include "report/listings.h"
#include "report/partition_summary.h"
#include "report/report_parts.h"
#include "report/text_parts.h"
#include "report/weight_json.h"

namespace kerf {
namespace {

using json::dump;
using json::Json;
using json::list;
using json::tensor_json;
using json::whole;

/// On a terminal, a long text is cut to a few lines' worth.
std::string abbreviated(const std::string& text) {
  const size_t width = TextWidth::current();
  return width > 0 ? shortened(printable(text), 2 * width) : text;
}

std::string overview(const ModelSummary& summary) {
  const ModelInfo& info = summary.info;
  std::vector<std::string> versions = {fmt::format("IR {}", info.ir_version)};
  for (const auto& [domain, version] : info.opsets)
    versions.push_back(fmt::format("{} {}", domain.empty() ? "opset" : domain, version));
  Table table("ll");
  table.add({"Format", join(versions, ", ")});
  if (!info.producer_name.empty())
    table.add({"Producer", info.producer_name + " " + info.producer_version});
  if (!info.description.empty()) table.add({"Description", abbreviated(info.description)});
  if (summary.stages > 1) table.add({"Stages", std::to_string(summary.stages)});
  table.add({"Nodes", std::to_string(summary.node_count)});
  table.add({"Weights", fmt::format("{} parameters, {}", format_count(summary.parameters),
                                    format_bytes(summary.weight_bytes))});
  table.add({"Compute", summary.flops ? fmt::format("{} for {}", format_flops(*summary.flops),
                                                    format_shapes(summary.input_shapes))
                                      : "unknown; give the input's sizes with --shape or --dim"});
  if (const auto& memory = summary.memory) {
    const std::string bound = memory->is_complete ? "" : "at least ";
    table.add({"Peak memory", bound + format_size(memory->peak_bytes) + " predicted" +
                                  (memory->is_complete ? "" : "; some sizes follow from data")});
    table.add(
        {"Smallest budget", bound + format_size(memory->smallest_budget_bytes) +
                                (memory->largest_part.empty() ? "" : "; the largest part is ") +
                                memory->largest_part});
  } else {
    table.add({"Peak memory", "unknown: " + abbreviated(summary.unpredicted_because)});
  }
  if (info.metadata.empty()) return table.to_string();

  Table metadata("lll");
  std::string heading = "Metadata";
  for (const auto& [key, value] : info.metadata)
    metadata.add({std::exchange(heading, ""), key, abbreviated(value)});
  return table.to_string() + "\n" + metadata.to_string();
}

Json attribute_json(const AttributeSummary::Description& description) { return description.text; }

/// In the fewest digits that read back as the float, so 1e-5 does not become 9.99999974737875e-06.
Json attribute_json(float number) {
  const std::string digits = fmt::format("{}", number);
  return std::isfinite(number) ? Json(Json::parse(digits).get<double>()) : Json(digits);
}

Json attribute_json(const std::vector<float>& numbers) {
  return list(numbers, [](float number) { return attribute_json(number); });
}

template <typename T>
Json attribute_json(const T& value) {
  return value;
}

Json node_json(const NodeSummary& entry) {
  Json attributes = Json::object();
  for (const AttributeSummary& attribute : entry.attributes) {
    attributes[attribute.name] =
        std::visit([](const auto& value) { return attribute_json(value); }, attribute.value);
  }
  Json subgraphs = Json::object();
  for (const SubgraphSummary& subgraph : entry.subgraphs)
    subgraphs[subgraph.attribute] = list(subgraph.nodes, node_json);
  return {{"name", entry.node.name},
          {"op_type", entry.node.op_type},
          {"domain", entry.node.domain},
          {"inputs", entry.node.inputs},
          {"outputs", list(entry.results, tensor_json)},
          {"flops", whole(entry.flops)},
          {"operands", list(entry.operands, tensor_json)},
          {"attributes", std::move(attributes)},
          {"weight_bytes", whole(entry.weight_bytes)},
          {"result_bytes", entry.result_bytes ? whole(*entry.result_bytes) : Json()},
          {"stage", json::stage_json(entry.stage)},
          {"subgraphs", std::move(subgraphs)}};
}

Json weight_summary_json(const WeightSummary& entry) {
  const WeightStatistics& figures = entry.statistics;
  Json result = json::weight_json(entry.weight);
  result.update({{"minimum", figures.minimum},
                 {"maximum", figures.maximum},
                 {"mean", figures.mean},
                 {"deviation", figures.deviation},
                 {"zeros", figures.zeros},
                 {"nans", figures.nans},
                 {"infinities", figures.infinities}});
  return result;
}

Json partition_json(const PartitionSummary& partition) {
  const auto convert_piece = [](const PieceSummary& piece) -> Json {
    return {{"provider", piece.provider},
            {"stage", json::stage_json(piece.stage)},
            {"nodes", piece.nodes},
            {"flops", whole(piece.flops)},
            {"bytes_in", whole(piece.bytes_in)},
            {"bytes_out", whole(piece.bytes_out)}};
  };
  const auto convert_refusal = [](const Refusal& refusal) -> Json {
    return {{"provider", refusal.provider},
            {"node", refusal.node},
            {"op_type", refusal.op_type},
            {"reason", refusal.reason}};
  };
  return {{"providers", partition.providers},
          {"pieces", list(partition.pieces, convert_piece)},
          {"declined", list(partition.refusals, convert_refusal)}};
}

}  // namespace

Json prediction_json(const std::optional<MemoryPrediction>& memory) {
  if (!memory) return {};
  return {{"predicted_peak_bytes", memory->peak_bytes},
          {"smallest_budget_bytes", memory->smallest_budget_bytes},
          {"largest_part", memory->largest_part},
          {"complete", memory->is_complete}};
}

std::string to_text(const ModelSummary& summary) {
  Table tensors("lll");
  add_tensors(tensors, "Inputs", summary.inputs);
  add_tensors(tensors, "Outputs", summary.outputs);
  Table operators("lrrl");
  operators.add({"Operator", "Nodes", "Compute"});
  for (const OperatorSummary& entry : summary.operators) {
    operators.add({entry.name, std::to_string(entry.count),
                   entry.flops > 0 ? format_share(entry.flops, summary.flops.value_or(0)) : "",
                   entry.is_supported ? "" : "Kerf cannot run it"});
  }
  std::string text = overview(summary) + "\n" + tensors.to_string() + "\n" + operators.to_string();
  if (summary.partition) text += "\n" + partition_text(*summary.partition, !summary.nodes.empty());
  if (!summary.nodes.empty()) text += "\n" + node_listing(summary.nodes);
  if (summary.weights) text += "\n" + weight_listing(*summary.weights);
  return text;
}

std::string to_text(const std::vector<TensorSummary>& tensors) {
  Table table("llrrrl");
  table.add({"Tensor", "Type", "Minimum", "Maximum", "Mean"});
  const auto number = [](double value) { return fmt::format("{:.6g}", value); };
  for (const TensorSummary& tensor : tensors) {
    table.add({tensor.name, format_type(tensor.type, tensor.shape), number(tensor.minimum),
               number(tensor.maximum), number(tensor.mean),
               tensor.nans > 0 ? fmt::format("{} NaN", tensor.nans) : ""});
  }
  return table.to_string();
}

std::string to_text(const CheckReport& report) {
  std::string text;
  for (const std::string& error : report.errors) text += "error: " + printable(error) + "\n";
  for (const std::string& warning : report.warnings)
    text += "warning: " + printable(warning) + "\n";
  return text + fmt::format("The model is {}, and Kerf {} run it.\n",
                            report.errors.empty() ? "valid" : "not valid",
                            report.will_run ? "can" : "cannot");
}

std::string to_json(const ModelSummary& summary) {
  const ModelInfo& info = summary.info;
  Json json = {
      {"ir_version", info.ir_version},
      {"opsets", info.opsets},
      {"producer_name", info.producer_name},
      {"producer_version", info.producer_version},
      {"metadata", info.metadata},
      {"description", info.description},
      {"stages", summary.stages},
      {"inputs", list(summary.inputs, tensor_json)},
      {"outputs", list(summary.outputs, tensor_json)},
      {"node_count", summary.node_count},
      {"parameters", whole(summary.parameters)},
      {"weight_bytes", whole(summary.weight_bytes)},
      {"flops", summary.flops ? whole(*summary.flops) : Json()},
      {"input_shapes", summary.input_shapes},
      {"memory", prediction_json(summary.memory)},
      {"unpredicted_because", summary.memory ? Json() : Json(summary.unpredicted_because)}};
  json["operators"] = list(summary.operators, [](const OperatorSummary& entry) -> Json {
    return {{"name", entry.name},
            {"count", entry.count},
            {"flops", whole(entry.flops)},
            {"supported", entry.is_supported}};
  });
  if (!summary.nodes.empty()) json["nodes"] = list(summary.nodes, node_json);
  if (summary.weights) json["weights"] = list(*summary.weights, weight_summary_json);
  if (summary.partition) {
    json["partition"] = partition_json(*summary.partition);
    json["warnings"] = summary.warnings;
  }
  return dump(json);
}

std::string to_json(const std::vector<TensorSummary>& tensors) {
  const auto convert = [](const TensorSummary& tensor) -> Json {
    return {{"name", tensor.name},       {"type", to_string(tensor.type)}, {"shape", tensor.shape},
            {"minimum", tensor.minimum}, {"maximum", tensor.maximum},      {"mean", tensor.mean},
            {"nans", tensor.nans}};
  };
  return dump({{"outputs", list(tensors, convert)}});
}

std::string to_json(const CheckReport& report) {
  return dump({{"valid", report.errors.empty()},
               {"will_run", report.will_run},
               {"errors", report.errors},
               {"warnings", report.warnings}});
}

}  // namespace kerf
