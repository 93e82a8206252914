#include <fmt/core.h>

#include "base/text.h"
#include "kerf/quantize.h"
#include "report/json_values.h"
#include "report/report_parts.h"
#include "report/text_parts.h"

namespace kerf {
namespace {

/// Beside those that are kept for it. The JSON has them all.
constexpr size_t kMostLossesShown = 8;
constexpr size_t kMostKeptShown = 12;

std::string output_errors(const QuantizeReport& report) {
  if (!report.verification.difference) return to_text(report.verification);
  Table table("lrrrrl");
  table.add({"Output", "Largest error", "Mean error", "Relative", "Cosine", ""});
  for (const TensorComparison& output : report.outputs) {
    std::vector<std::string> cells = error_cells(output);
    cells.insert(cells.begin(), output.name);
    cells.push_back(output.fault);
    table.add(cells);
  }
  return fmt::format("Errors on {}:\n{}", report.measured_on, table.to_string());
}

std::string worst_layers(const std::vector<LayerLoss>& layers) {
  if (layers.empty()) return "";
  Table table("llrl");
  size_t shown = 0;
  for (const LayerLoss& layer : layers) {
    if (!layer.is_kept && ++shown > kMostLossesShown) break;
    table.add({layer.node, layer.op_type, fmt::format("{:.2f}%", 100 * layer.error),
               layer.is_kept ? "kept" : ""});
  }
  return paragraph("Layers that lose most, which --keep-worst N leaves float32:") +
         table.to_string();
}

}  // namespace

std::string to_text(const QuantizeReport& report) {
  const size_t samples = report.calibration_samples;
  const std::string way = samples == 0 ? "dynamically" : "on " + counted(samples, "sample");
  return paragraph(fmt::format(
             "Quantized {} of {} layers {}, in opset {}. Weights: {}, from {}.",
             report.quantized_layers, report.quantized_layers + report.kept_float32.size(), way,
             report.opset, format_size(report.bytes_after), format_size(report.bytes_before))) +
         notes_text("Layers that stay float32", report.kept_float32, kMostKeptShown) +
         worst_layers(report.layers) + output_errors(report);
}

std::string to_json(const QuantizeReport& report) {
  const auto layer_json = [](const LayerLoss& layer) {
    json::Json entry;
    entry["node"] = layer.node;
    entry["op_type"] = layer.op_type;
    entry["error"] = layer.error;
    entry["kept"] = layer.is_kept;
    return entry;
  };
  const auto output_json = [](const TensorComparison& output) {
    json::Json entry = comparison_json(output);
    entry.erase("agrees");
    entry.erase("tolerance");
    return entry;
  };
  json::Json fields;
  fields["calibration_samples"] = report.calibration_samples;
  fields["quantized_layers"] = report.quantized_layers;
  fields["bytes_before"] = report.bytes_before;
  fields["bytes_after"] = report.bytes_after;
  fields["opset"] = report.opset;
  fields["kept_float32"] = notes_json(report.kept_float32, "reason");
  fields["measured_on"] = report.measured_on;
  fields["outputs"] = json::list(report.outputs, output_json);
  fields["layers"] = json::list(report.layers, layer_json);
  fields["warnings"] = report.warnings;
  return json::dump(json::with_verification(fields, report.verification));
}

}  // namespace kerf
