// The reports as text for a terminal.
#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "kerf/check.h"
#include "kerf/reports.h"
#include "report/table.h"

namespace kerf {
namespace {

std::string format_flops(double flops) {
  return format_count(flops) + (flops < 1000 ? " FLOP" : "FLOP");
}

std::string format_time(double seconds) {
  return fmt::format("{:.{}f} ms", seconds * 1e3, seconds < 0.01 ? 3 : 1);
}

std::string format_share(double part, double whole) {
  return whole > 0 ? fmt::format("{:.1f}%", 100 * part / whole) : "";
}

std::string format_shapes(const std::map<std::string, Shape>& shapes) {
  std::vector<std::string> parts;
  for (const auto& [name, shape] : shapes)
    parts.push_back(printable(name) + " " + format_shape(shape));
  return join(parts, ", ");
}

/// The start of a long or many-lined text.
std::string abbreviated(const std::string& text) {
  constexpr size_t kLongest = 80;
  size_t length = std::min({text.size(), text.find('\n'), kLongest});
  while (length > 0 && length < text.size() && (text[length] & 0xc0) == 0x80) --length;
  return length == text.size() ? text : text.substr(0, length) + "...";
}

void add_tensors(Table& table, std::string heading, const std::vector<TensorInfo>& tensors) {
  for (const TensorInfo& tensor : tensors)
    table.add({std::exchange(heading, ""), tensor.name, describe(tensor)});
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
  if (summary.stages > 1) table.add({"Stages", std::to_string(summary.stages)});
  table.add({"Nodes", std::to_string(summary.node_count)});
  table.add({"Weights", fmt::format("{} parameters, {}", format_count(summary.parameters),
                                    format_bytes(summary.weight_bytes))});
  table.add({"Compute", summary.flops ? fmt::format("{} for {}", format_flops(*summary.flops),
                                                    format_shapes(summary.input_shapes))
                                      : "unknown; give the input's sizes with --shape or --dim"});
  for (const auto& [key, value] : info.metadata) table.add({abbreviated(key), abbreviated(value)});
  return table.to_string();
}

}  // namespace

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
  if (summary.nodes.empty()) return text;

  Table nodes("lrll");
  nodes.add({"Operator", "Compute", "Result", "Tensor"});
  for (const NodeSummary& entry : summary.nodes) {
    std::string op_type = entry.node.op_type;
    std::string flops = entry.flops > 0 ? format_flops(entry.flops) : "";
    for (const TensorInfo& result : entry.results) {
      nodes.add(
          {std::exchange(op_type, ""), std::exchange(flops, ""), describe(result), result.name});
    }
  }
  return text + "\n" + nodes.to_string();
}

std::string to_text(const std::vector<TensorSummary>& tensors) {
  Table table("llrrrl");
  table.add({"Tensor", "Type", "Minimum", "Maximum", "Mean"});
  const auto number = [](double value) { return fmt::format("{:.6g}", value); };
  for (const TensorSummary& tensor : tensors) {
    table.add({tensor.name, std::string(to_string(tensor.type)) + format_shape(tensor.shape),
               number(tensor.minimum), number(tensor.maximum), number(tensor.mean),
               tensor.nans > 0 ? fmt::format("{} NaN", tensor.nans) : ""});
  }
  return table.to_string();
}

std::string to_text(const BenchmarkReport& report, size_t most_layers) {
  Table table("ll");
  table.add({"Inputs", format_shapes(report.input_shapes)});
  table.add({"Threads", fmt::format("{}, with {}", report.threads, report.instruction_set)});
  table.add({"Load", format_time(report.load)});
  table.add({"First run", format_time(report.first_run)});
  table.add({"Latency", fmt::format("median {}, fastest {}, 90% {}, 99% {}, of {} runs",
                                    format_time(report.median), format_time(report.fastest),
                                    format_time(report.percentile_90),
                                    format_time(report.percentile_99), report.runs)});
  table.add({"Peak memory", format_bytes(report.peak_memory_bytes)});
  if (most_layers == 0 || report.layers.empty()) return table.to_string();

  std::vector<LayerProfile> slowest = report.layers;
  std::ranges::stable_sort(slowest, std::greater(), &LayerProfile::seconds);
  double total = 0;
  for (const LayerProfile& layer : slowest) total += layer.seconds;
  slowest.resize(std::min(slowest.size(), most_layers));
  Table layers("rrrrlll");
  layers.add({"Time", "Share", "GFLOP/s", "GB/s", "Operator", "Result", "Node"});
  for (const LayerProfile& layer : slowest) {
    const auto rate = [&](double amount) {
      return amount > 0 && layer.seconds > 0 ? fmt::format("{:.1f}", amount / layer.seconds / 1e9)
                                             : "";
    };
    const size_t others = layer.nodes.size() - 1;
    layers.add({format_time(layer.seconds), format_share(layer.seconds, total), rate(layer.flops),
                rate(layer.bytes), layer.op_type, format_shape(layer.shape),
                layer.nodes.front() + (others > 0 ? fmt::format(" and {} more", others) : "")});
  }
  return table.to_string() + "\n" + layers.to_string();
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

std::string to_text(const SplitReport& report) {
  double total = 0;
  for (const StageReport& stage : report.stages) total += stage.flops;
  std::string text;
  size_t number = 0;
  for (const StageReport& stage : report.stages) {
    text += fmt::format("Stage {}: {} nodes, {}{}, {} of weights\n", ++number, stage.nodes,
                        format_flops(stage.flops),
                        total > 0 ? " (" + format_share(stage.flops, total) + ")" : "",
                        format_bytes(stage.weight_bytes));
    Table tensors("lll");
    add_tensors(tensors, "Takes", stage.inputs);
    add_tensors(tensors, "Gives", stage.outputs);
    text += tensors.to_string();
  }
  if (!report.input_shapes.empty())
    text += "Compute is counted for " + format_shapes(report.input_shapes) + ".\n";
  if (!report.difference) return text + "Not verified: " + report.unverified_because + "\n";
  return text +
         fmt::format(
             "Verified: the stages differ from the whole model by {:.2g} of the largest value.\n",
             *report.difference);
}

}  // namespace kerf
