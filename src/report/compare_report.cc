#include <fmt/core.h>

#include "base/fail.h"
#include "kerf/compare_options.h"
#include "kerf/text.h"
#include "report/json_values.h"
#include "report/report_parts.h"
#include "report/table.h"

namespace kerf {
namespace {

std::string format_error(const TensorComparison& tensor, double error) {
  return tensor.fault.empty() ? fmt::format("{:.2g}", error) : "";
}

std::string describe(const Divergence& divergence) {
  const TensorComparison& tensor = divergence.tensor;
  return fmt::format("The first tensor that differs is {}, from node {} ({}): it {}.\n",
                     quote(tensor.name), quote(divergence.node), printable(divergence.op_type),
                     tensor.fault.empty()
                         ? fmt::format("is off by {:.2g} of its largest value", tensor.difference)
                         : tensor.fault);
}

}  // namespace

std::vector<std::string> error_cells(const TensorComparison& tensor) {
  return {format_error(tensor, tensor.largest_error), format_error(tensor, tensor.mean_error),
          format_error(tensor, tensor.difference),
          tensor.cosine_similarity ? fmt::format("{:.6f}", *tensor.cosine_similarity) : ""};
}

json::Json comparison_json(const TensorComparison& tensor) {
  const auto measured = [&](double number) {
    return tensor.fault.empty() ? json::Json(number) : json::Json();
  };
  return {{"name", tensor.name},
          {"type", to_string(tensor.type)},
          {"shape", tensor.shape},
          {"agrees", tensor.agrees()},
          {"difference", measured(tensor.difference)},
          {"tolerance", tensor.tolerance},
          {"largest_error", measured(tensor.largest_error)},
          {"mean_error", measured(tensor.mean_error)},
          {"cosine_similarity", json::or_null(tensor.cosine_similarity)},
          {"fault", tensor.fault.empty() ? json::Json() : json::Json(tensor.fault)}};
}

std::string to_text(const CompareReport& report) {
  Table table("llrrrrl");
  table.add({"Tensor", "Shape", "Largest error", "Mean error", "Relative", "Cosine", ""});
  for (const TensorComparison& tensor : report.outputs) {
    const std::string verdict = tensor.agrees() ? "agrees"
                                : tensor.fault.empty()
                                    ? fmt::format("differs by over {:.2g}", tensor.tolerance)
                                    : tensor.fault;
    std::vector<std::string> cells = {tensor.name, format_shape(tensor.shape)};
    for (const std::string& cell : error_cells(tensor)) cells.push_back(cell);
    cells.push_back(verdict);
    table.add(cells);
  }
  return table.to_string() + (report.agree ? "The results agree.\n" : "") +
         (report.first_divergence ? describe(*report.first_divergence) : "");
}

std::string to_json(const CompareReport& report) {
  json::Json divergence;
  if (report.first_divergence) {
    divergence = comparison_json(report.first_divergence->tensor);
    divergence["node"] = report.first_divergence->node;
    divergence["op_type"] = report.first_divergence->op_type;
  }
  return json::dump({{"agree", report.agree},
                     {"outputs", json::list(report.outputs, comparison_json)},
                     {"first_divergence", divergence},
                     {"input_shapes", report.input_shapes},
                     {"warnings", report.warnings}});
}

}  // namespace kerf
