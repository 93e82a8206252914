#include <fmt/core.h>

#include "base/text.h"
#include "kerf/reports.h"
#include "report/json_values.h"
#include "report/text_parts.h"

namespace kerf {
namespace {

using json::Json;

std::string stage_text(const StageReport& stage, size_t number, double total_flops) {
  std::vector<std::string> marks;
  if (!stage.device.empty()) marks.push_back(stage.device);
  if (stage.is_fp16) marks.emplace_back("float16");
  std::string text =
      fmt::format("Stage {}{}: {}, {}{}, {} of weights", number,
                  marks.empty() ? "" : " (" + join(marks, ", ") + ")", counted(stage.nodes, "node"),
                  format_flops(stage.flops),
                  total_flops > 0 ? " (" + format_share(stage.flops, total_flops) + ")" : "",
                  format_bytes(stage.weight_bytes));
  if (stage.predicted_bytes) text += ", " + format_size(*stage.predicted_bytes) + " to run";
  Table tensors("lll");
  add_tensors(tensors, "Takes", stage.inputs);
  add_tensors(tensors, "Gives", stage.outputs);
  text += "\n" + tensors.to_string();
  if (!stage.kept_float32.empty())
    text += "  Kept float32: " + quote_list(stage.kept_float32) + "\n";
  return text;
}

std::string cut_points_text(const std::vector<CutPoint>& points) {
  if (points.empty()) return "";
  Table table("rrrrl");
  table.add({"Compute", "Weights", "Tensors", "Crossing", "--at"});
  for (const CutPoint& point : points) {
    table.add({format_share(point.compute_before, 1), format_share(point.weights_before, 1),
               std::to_string(point.crossing_tensors),
               point.crossing_bytes ? format_bytes(*point.crossing_bytes) : "unknown",
               join(point.at, ",")});
  }
  return "The best cut points, with what lies before each:\n" + table.to_string();
}

std::string verdict_text(const SplitReport& report) {
  if (!report.difference) return "Not verified: " + printable(report.unverified_because) + "\n";
  const size_t sizes = report.verified_shapes.size();
  return fmt::format(
      "Verified{}: the stages differ from the whole model by {:.2g} of the largest value.\n",
      sizes > 1 ? fmt::format(" at {} sizes", sizes) : "", *report.difference);
}

Json stage_json(const StageReport& stage) {
  return {{"nodes", stage.nodes},
          {"flops", json::whole(stage.flops)},
          {"weight_bytes", json::whole(stage.weight_bytes)},
          {"predicted_peak_bytes", json::or_null(stage.predicted_bytes)},
          {"device", stage.device.empty() ? Json() : Json(stage.device)},
          {"fp16", stage.is_fp16},
          {"kept_float32", stage.kept_float32},
          {"inputs", json::list(stage.inputs, json::tensor_json)},
          {"outputs", json::list(stage.outputs, json::tensor_json)}};
}

Json cut_point_json(const CutPoint& point) {
  return {{"at", point.at},
          {"compute_before", point.compute_before},
          {"weights_before", point.weights_before},
          {"crossing_tensors", point.crossing_tensors},
          {"crossing_bytes", point.crossing_bytes ? json::whole(*point.crossing_bytes) : Json()}};
}

}  // namespace

std::string to_text(const SplitReport& report) {
  double total = 0;
  for (const StageReport& stage : report.stages) total += stage.flops;
  std::string text;
  size_t number = 0;
  for (const StageReport& stage : report.stages) text += stage_text(stage, ++number, total);
  text += cut_points_text(report.cut_points);
  if (!report.input_shapes.empty())
    text += "Costs are counted for " + format_shapes(report.input_shapes) + ".\n";
  return text + verdict_text(report);
}

std::string to_json(const SplitReport& report) {
  return json::dump(
      json::with_verification({{"stages", json::list(report.stages, stage_json)},
                               {"cut_points", json::list(report.cut_points, cut_point_json)},
                               {"verified_shapes", report.verified_shapes}},
                              {report.difference, report.unverified_because, report.input_shapes}));
}

std::string to_text(const ModelReport& report) {
  Table tensors("lll");
  add_tensors(tensors, "Takes", report.inputs);
  add_tensors(tensors, "Gives", report.outputs);
  return fmt::format("{}, {} of weights\n{}{}", counted(report.nodes, "node"),
                     format_bytes(report.weight_bytes), tensors.to_string(),
                     to_text(report.verification));
}

std::string to_json(const ModelReport& report) {
  return json::dump(
      json::with_verification({{"nodes", report.nodes},
                               {"weight_bytes", json::whole(report.weight_bytes)},
                               {"inputs", json::list(report.inputs, json::tensor_json)},
                               {"outputs", json::list(report.outputs, json::tensor_json)}},
                              report.verification));
}

}  // namespace kerf
