#include "report/listings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "kerf/terminal.h"
#include "report/attribute_text.h"
#include "report/text_parts.h"
#include "tensor/types.h"

namespace kerf {
namespace {

/// A tree ensemble's lists would scroll by for minutes.
constexpr size_t kMostItemsOnTerminal = 16;

std::string format_stage(size_t stage) { return stage > 0 ? std::to_string(stage) : ""; }

void add_details(const NodeSummary& entry, const std::string& indent, Table& table) {
  std::vector<std::string> parts;
  for (const TensorInfo& operand : entry.operands)
    parts.push_back(operand.name + " " + describe(operand));
  const std::string start = entry.node.name.empty() ? "" : entry.node.name + " ";
  if (!parts.empty() || !start.empty())
    table.add_note(indent + start + (parts.empty() ? "" : "reads " + join(parts, ", ")));

  parts.clear();
  const size_t most_items = TextWidth::current() > 0 ? kMostItemsOnTerminal : SIZE_MAX;
  for (const AttributeSummary& attribute : entry.attributes)
    parts.push_back(attribute.name + "=" + format_value(attribute, most_items));
  if (!parts.empty()) table.add_note(indent + join(parts, " "));
}

void add_nodes(std::span<const NodeSummary> nodes, const std::string& indent, Table& table) {
  for (const NodeSummary& entry : nodes) {
    const NodeInfo& node = entry.node;
    std::vector<std::string> row = {
        indent.empty() ? format_stage(entry.stage) : "",
        indent + (node.domain.empty() ? "" : node.domain + ".") + node.op_type,
        entry.flops > 0 ? format_count(entry.flops) : "",
        entry.weight_bytes > 0 ? format_bytes(entry.weight_bytes) : ""};
    if (entry.results.empty()) table.add(row);
    for (const TensorInfo& result : entry.results) {
      row.insert(row.end(), {describe(result), result.name});
      table.add(row);
      row.assign(4, "");
    }
    add_details(entry, indent, table);
    for (const SubgraphSummary& subgraph : entry.subgraphs) {
      table.add({"", indent + "  " + subgraph.attribute + ":"});
      add_nodes(subgraph.nodes, indent + "    ", table);
    }
  }
}

std::string format_figure(double value) {
  return std::isnan(value) ? "-" : fmt::format("{:.4g}", value);
}

/// Integers are shown in full, as far as a double holds them.
std::string format_bound(double value, ElementType type) {
  return is_integer(type) && std::fabs(value) < 1e9 ? fmt::format("{:.0f}", value)
                                                    : format_figure(value);
}

}  // namespace

std::string node_listing(std::span<const NodeSummary> nodes) {
  Table table("rlrrll");
  table.add({!nodes.empty() && nodes.front().stage > 0 ? "Stage" : "", "Operator", "FLOPs",
             "Weights", "Result", "Tensor"});
  add_nodes(nodes, "", table);
  return table.to_string();
}

std::string weight_listing(std::span<const WeightSummary> weights) {
  if (weights.empty()) return "  The model has no weights.\n";
  const bool has_infinities = std::ranges::any_of(
      weights, [](const WeightSummary& entry) { return entry.statistics.infinities > 0; });
  std::vector<std::vector<std::string>> rows = {
      {weights.front().weight.stage > 0 ? "Stage" : "", "Weight", "Type", "Min", "Max", "Mean",
       "Deviation", "Zeros", "NaNs", has_infinities ? "Infinities" : ""}};
  for (const auto& [weight, figures] : weights) {
    rows.push_back(
        {format_stage(weight.stage), full_name(weight.scope, weight.name),
         format_type(weight.type, weight.shape), format_bound(figures.minimum, weight.type),
         format_bound(figures.maximum, weight.type), format_figure(figures.mean),
         format_figure(figures.deviation), std::to_string(figures.zeros),
         std::to_string(figures.nans), has_infinities ? std::to_string(figures.infinities) : ""});
  }

  // The figures take about 65 columns. Beside them, a narrow terminal has no room for names.
  constexpr size_t kNarrowestForOneLine = 116;
  const size_t width = TextWidth::current();
  const bool is_narrow = width > 0 && width < kNarrowestForOneLine;
  Table table("rllrrrrrrr");
  for (std::vector<std::string>& row : rows) {
    const bool is_heading = &row == &rows.front();
    if (is_narrow) {
      if (!is_heading) table.add_caption(row[1] + "  " + row[2]);
      row[1] = row[2] = "";
    }
    table.add(row);
  }
  return table.to_string();
}

std::string full_name(const std::string& scope, const std::string& name) {
  return scope.empty() ? name : scope + "/" + name;
}

}  // namespace kerf
