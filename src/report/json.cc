// The reports as JSON. Sizes are in bytes, and times in seconds.
#include <fmt/core.h>

#include <cmath>

#include "kerf/check.h"
#include "kerf/reports.h"
#include "report/json_values.h"
#include "report/weight_json.h"

namespace kerf {
namespace {

using json::dump;
using json::Json;
using json::list;
using json::tensor_json;
using json::whole;

Json prediction_json(const std::optional<MemoryPrediction>& memory) {
  if (!memory) return {};
  return {{"predicted_peak_bytes", memory->peak_bytes},
          {"smallest_budget_bytes", memory->smallest_budget_bytes},
          {"largest_part", memory->largest_part},
          {"complete", memory->is_complete}};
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

Json provider_times_json(const ProviderTimes& times) {
  return {{"provider", times.provider},           {"pieces", times.pieces},
          {"compute_share", times.share},         {"load_seconds", times.load},
          {"first_run_seconds", times.first_run}, {"median_seconds", times.median}};
}

Json peak_json(const BenchmarkReport& report) {
  if (!report.peak_layer) return {};
  const LayerProfile& layer = report.layers.at(*report.peak_layer);
  const auto convert = [](const LiveTensor& tensor) -> Json {
    if (tensor.name.empty()) return {{"name", nullptr}, {"bytes", tensor.bytes}};
    return {{"name", tensor.name},
            {"type", to_string(tensor.type)},
            {"shape", tensor.shape},
            {"bytes", tensor.bytes}};
  };
  return {{"nodes", layer.nodes},
          {"bytes", layer.live_bytes},
          {"tensors", list(layer.live_tensors, convert)}};
}

}  // namespace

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

std::string to_json(const BenchmarkReport& report) {
  const auto convert = [](const LayerProfile& layer) -> Json {
    return {{"nodes", layer.nodes},        {"op_type", layer.op_type},
            {"provider", layer.provider},  {"shape", layer.shape},
            {"seconds", layer.seconds},    {"flops", whole(layer.flops)},
            {"bytes", whole(layer.bytes)}, {"live_bytes", layer.live_bytes}};
  };
  const auto convert_sum = [](const OperatorProfile& sum) -> Json {
    return {{"op_type", sum.op_type}, {"layers", sum.layers}, {"seconds", sum.seconds}};
  };
  return dump({{"input_shapes", report.input_shapes},
               {"threads", report.threads},
               {"instruction_set", report.instruction_set},
               {"load_seconds", report.load},
               {"first_run_seconds", report.first_run},
               {"runs", report.runs},
               {"latency_seconds",
                {{"fastest", report.fastest},
                 {"median", report.median},
                 {"p90", report.percentile_90},
                 {"p99", report.percentile_99}}},
               {"streamed_per_second",
                report.streamed_per_second ? Json(*report.streamed_per_second) : Json()},
               {"peak_memory_bytes", whole(report.peak_memory_bytes)},
               {"added_memory_bytes", report.added_memory_bytes},
               {"memory_budget_bytes", report.memory_budget_bytes},
               {"memory", prediction_json(report.predicted_memory)},
               {"alive_at_peak", peak_json(report)},
               {"thread_busy_shares", report.busy_shares},
               {"operators", list(report.operators, convert_sum)},
               {"layers", list(report.layers, convert)},
               {"providers", list(report.providers, provider_times_json)},
               {"profile_file", report.profile_file.empty() ? Json() : Json(report.profile_file)},
               {"warnings", report.warnings}});
}

std::string to_json(const CheckReport& report) {
  return dump({{"valid", report.errors.empty()},
               {"will_run", report.will_run},
               {"errors", report.errors},
               {"warnings", report.warnings}});
}

}  // namespace kerf
