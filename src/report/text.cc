// The reports as text for a terminal.
#include "base/text.h"
#include "base/format_size.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "kerf/check.h"
#include "kerf/reports.h"
#include "kerf/terminal.h"
#include "report/display_width.h"
#include "report/listings.h"
#include "report/partition_summary.h"
#include "report/text_parts.h"

namespace kerf {
namespace {

std::string format_time(double seconds) {
  return fmt::format("{:.{}f} ms", seconds * 1e3, seconds < 0.01 ? 3 : 1);
}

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

std::string overview(const BenchmarkReport& report) {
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

std::string to_text(const BenchmarkReport& report, size_t most_layers) {
  std::string text = overview(report);
  if (!report.providers.empty()) text += "\n" + side_by_side(report.providers);
  if (most_layers == 0 || report.layers.empty()) return text;
  text += "\n" + slowest_operators(report.operators, most_layers);
  text += "\n" + slowest_layers(report.layers, most_layers);
  if (report.peak_layer)
    text += "\n" + tensors_alive(report.layers.at(*report.peak_layer), most_layers);
  return text;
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

}  // namespace kerf
