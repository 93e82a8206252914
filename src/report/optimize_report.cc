#include "base/text.h"
#include "kerf/optimize_options.h"
#include "report/json_values.h"
#include "report/table.h"

namespace kerf {
namespace {

std::vector<std::string> row(const std::string& name, size_t before, size_t after) {
  const std::string change = after > before   ? "+" + std::to_string(after - before)
                             : after < before ? "-" + std::to_string(before - after)
                                              : "";
  return {name, std::to_string(before), std::to_string(after), change};
}

}  // namespace

std::string to_text(const OptimizeReport& report) {
  Table table("lrrr");
  table.add({"Operator", "Before", "After", "Change"});
  for (const OperatorChange& entry : report.operators)
    table.add(row(entry.name, entry.before, entry.after));
  table.add(row("All nodes", report.nodes_before, report.nodes_after));
  table.add({"File", format_size(report.bytes_before), format_size(report.bytes_after), ""});
  return table.to_string() + to_text(report.verification);
}

std::string to_json(const OptimizeReport& report) {
  const auto convert = [](const OperatorChange& entry) -> json::Json {
    return {{"name", entry.name}, {"before", entry.before}, {"after", entry.after}};
  };
  return json::dump(json::with_verification({{"nodes_before", report.nodes_before},
                                             {"nodes_after", report.nodes_after},
                                             {"bytes_before", report.bytes_before},
                                             {"bytes_after", report.bytes_after},
                                             {"operators", json::list(report.operators, convert)}},
                                            report.verification));
}

}  // namespace kerf
