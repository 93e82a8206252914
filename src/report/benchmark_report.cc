// What `kerf bench` prints. In JSON, sizes are in bytes, and times in seconds.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kerf/reports.h"
#include "report/json_values.h"
#include "report/report_parts.h"
#include "report/text_parts.h"

namespace kerf {
namespace {

using json::dump;
using json::Json;
using json::list;
using json::whole;

std::string format_time(double seconds) {
  return fmt::format("{:.{}f} ms", seconds * 1e3, seconds < 0.01 ? 3 : 1);
}

std::string benchmark_overview(const BenchmarkReport& report) {
  std::vector<std::string> shares;
  for (const double share : report.busy_shares) shares.push_back(format_share(share, 1));
  std::string memory = format_size(report.added_memory_bytes) + " added";
  if (report.memory_budget_bytes > 0)
    memory += " of a budget of " + format_size(report.memory_budget_bytes);
  if (const auto& predicted = report.predicted_memory) {
    memory += fmt::format(", {}{} predicted{}", predicted->is_complete ? "" : "at least ",
                          format_size(predicted->peak_bytes),
                          report.memory_budget_bytes > 0 ? " without one" : "");
  }
  Table table("ll");
  table.add({"Inputs", format_shapes(report.input_shapes)});
  table.add({"Threads", fmt::format("{}, with {}; busy {}", report.threads, report.instruction_set,
                                    join(shares, ", "))});
  table.add({"Load", format_time(report.load)});
  table.add({"First run", format_time(report.first_run)});
  table.add({"Latency", fmt::format("median {}, fastest {}, 90% {}, 99% {}, of {} runs",
                                    format_time(report.median), format_time(report.fastest),
                                    format_time(report.percentile_90),
                                    format_time(report.percentile_99), report.runs)});
  if (report.streamed_per_second) {
    table.add({"Stream", fmt::format("{:.1f} inputs a second, against {:.1f} one by one",
                                     *report.streamed_per_second, 1 / report.median)});
  }
  table.add({"Peak memory", fmt::format("{}; {} in the whole process", memory,
                                        format_bytes(report.peak_memory_bytes))});
  if (!report.profile_file.empty()) table.add({"Trace", report.profile_file});
  return table.to_string();
}

std::string side_by_side(const std::vector<ProviderTimes>& providers) {
  Table table("lrrrrr");
  table.add({"Provider", "Pieces", "Compute", "Load", "First run", "Median"});
  for (const ProviderTimes& times : providers) {
    table.add({times.provider, std::to_string(times.pieces), format_share(times.share, 1),
               format_time(times.load), format_time(times.first_run), format_time(times.median)});
  }
  return table.to_string();
}

std::string format_nodes(const LayerProfile& layer) {
  const size_t others = layer.nodes.size() - 1;
  return layer.nodes.front() + (others > 0 ? fmt::format(" and {} more", others) : "");
}

std::string slowest_operators(std::span<const OperatorProfile> operators, size_t most) {
  double total = 0;
  for (const OperatorProfile& sum : operators) total += sum.seconds;
  Table table("rrrl");
  table.add({"Time", "Share", "Layers", "Operator"});
  for (const OperatorProfile& sum : operators.first(std::min(operators.size(), most))) {
    table.add({format_time(sum.seconds), format_share(sum.seconds, total),
               std::to_string(sum.layers), sum.op_type});
  }
  return table.to_string();
}

std::string slowest_layers(std::vector<LayerProfile> layers, size_t most) {
  std::ranges::stable_sort(layers, std::greater(), &LayerProfile::seconds);
  double total = 0;
  for (const LayerProfile& layer : layers) total += layer.seconds;
  layers.resize(std::min(layers.size(), most));
  Table table("rrrrlll");
  table.add({"Time", "Share", "GFLOP/s", "GB/s", "Operator", "Result", "Node"});
  for (const LayerProfile& layer : layers) {
    const auto rate = [&](double amount) {
      return amount > 0 && layer.seconds > 0 ? fmt::format("{:.1f}", amount / layer.seconds / 1e9)
                                             : "";
    };
    table.add({format_time(layer.seconds), format_share(layer.seconds, total), rate(layer.flops),
               rate(layer.bytes), layer.op_type, format_shape(layer.shape), format_nodes(layer)});
  }
  return table.to_string();
}

std::string tensors_alive(const LayerProfile& layer, size_t most) {
  const std::span<const LiveTensor> tensors = layer.live_tensors;
  Table table("rll");
  for (const LiveTensor& tensor : tensors.first(std::min(tensors.size(), most))) {
    if (tensor.name.empty()) {
      table.add({format_size(tensor.bytes), "scratch"});
    } else {
      table.add({format_size(tensor.bytes), format_type(tensor.type, tensor.shape), tensor.name});
    }
  }
  if (tensors.size() > most) table.add({"", fmt::format("and {} more", tensors.size() - most)});
  return fmt::format("  Alive at the peak, in {}: {}\n{}", printable(format_nodes(layer)),
                     format_size(layer.live_bytes), table.to_string());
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

std::string to_text(const BenchmarkReport& report, size_t most_layers) {
  std::string text = benchmark_overview(report);
  if (!report.providers.empty()) text += "\n" + side_by_side(report.providers);
  if (most_layers == 0 || report.layers.empty()) return text;
  text += "\n" + slowest_operators(report.operators, most_layers);
  text += "\n" + slowest_layers(report.layers, most_layers);
  if (report.peak_layer)
    text += "\n" + tensors_alive(report.layers.at(*report.peak_layer), most_layers);
  return text;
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

}  // namespace kerf
