// The reports as JSON. Sizes are in bytes, and times in seconds.
#include "kerf/check.h"
#include "kerf/reports.h"
#include "report/json_values.h"

namespace kerf {
namespace {

using json::dump;
using json::Json;
using json::list;
using json::or_null;
using json::tensor_json;
using json::whole;

Json prediction_json(const std::optional<MemoryPrediction>& memory) {
  if (!memory) return {};
  return {{"predicted_peak_bytes", memory->peak_bytes},
          {"smallest_budget_bytes", memory->smallest_budget_bytes},
          {"largest_part", memory->largest_part},
          {"complete", memory->is_complete}};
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
  if (summary.nodes.empty()) return dump(json);
  json["nodes"] = list(summary.nodes, [](const NodeSummary& entry) -> Json {
    return {{"name", entry.node.name},
            {"op_type", entry.node.op_type},
            {"domain", entry.node.domain},
            {"inputs", entry.node.inputs},
            {"outputs", list(entry.results, tensor_json)},
            {"flops", whole(entry.flops)}};
  });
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
