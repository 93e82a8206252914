// The diff as text for a terminal.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "kerf/diff.h"
#include "report/listings.h"
#include "report/text_parts.h"
#include "tensor/shape.h"

namespace kerf {
namespace {

using Aspect = Difference::Aspect;

/// With fewer added and removed nodes, their list is its own overview.
constexpr size_t kLeastNodesForTally = 10;

template <typename Entry>
std::string mark_of(const Entry& entry) {
  return !entry.a ? "+" : !entry.b ? "-" : "~";
}

/// Such as "2 added, 1 changed".
template <typename Entry>
std::string count_marks(const std::vector<const Entry*>& entries) {
  std::vector<std::string> parts;
  for (const auto& [mark, word] : {std::pair("+", "added"), {"-", "removed"}, {"~", "changed"}}) {
    if (const auto count =
            std::ranges::count(entries, mark, [](const Entry* e) { return mark_of(*e); }))
      parts.push_back(fmt::format("{} {}", count, word));
  }
  return join(parts, ", ");
}

/// One text if both are the same or one is absent, and else "a -> b".
template <typename Entry, typename Format>
std::string both(const Entry& entry, const Format& format) {
  const auto& first = format(entry.a ? *entry.a : *entry.b);
  const auto& second = format(entry.b ? *entry.b : *entry.a);
  return first == second ? first : first + " -> " + second;
}

std::string format_change(const Difference& change) {
  return fmt::format("{}: {} -> {}", change.subject, change.a.value_or("none"),
                     change.b.value_or("none"));
}

/// For a node or a weight; empty unless a side is a pipeline.
template <typename Entry>
std::string format_stage(const Entry& entry) {
  const size_t stage = entry.b && entry.b->stage > 0 ? entry.b->stage
                       : entry.a                     ? entry.a->stage
                                                     : 0;
  return stage > 0 ? fmt::format("stage {}", stage) : "";
}

template <typename Entry>
std::string format_names(const Entry& entry) {
  return both(entry, [](const auto& place) { return full_name(place.scope, place.name); });
}

template <typename Entry>
std::vector<const Entry*> pointers_to(const std::vector<Entry>& entries) {
  std::vector<const Entry*> pointers;
  for (const Entry& entry : entries) pointers.push_back(&entry);
  return pointers;
}

void add_row(Table& table, const Difference& difference) {
  const std::string kind = difference.aspect == Aspect::Opset      ? "opset "
                           : difference.aspect == Aspect::Metadata ? "metadata "
                                                                   : "";
  table.add({mark_of(difference), kind + difference.subject, both(difference, std::identity())});
}

void add_row(Table& table, const PortDiff& port) {
  table.add({mark_of(port), both(port, [](const TensorInfo& info) { return info.name; }),
             both(port, [](const TensorInfo& info) { return describe(info); })});
  for (const Difference& change : port.changes) {
    if (change.aspect != Aspect::Name && change.aspect != Aspect::Type)
      table.add({"", "", format_change(change)});
  }
}

void add_row(Table& table, const NodeDiff& node) {
  const NodePlace& place = node.b ? *node.b : *node.a;
  std::vector<std::string> results;
  for (const TensorInfo& result : place.results) results.push_back(describe(result));
  table.add({mark_of(node), format_stage(node), node.op_type, format_names(node),
             node.a && node.b ? "" : join(results, ", ")});
  for (const Difference& change : node.changes) table.add_note(format_change(change));
  std::vector<std::string> inputs = place.inputs;
  std::erase(inputs, "");
  if (!node.a && !inputs.empty()) table.add_note("reads " + join(inputs, ", "));
}

std::string format_distance(const WeightDiff& weight) {
  const WeightDistance& distance = *weight.distance;
  if (distance.changed_elements == 0) return "the same values";
  const size_t size = element_count(weight.a->shape);
  std::string text = fmt::format("{} of {} changed", distance.changed_elements, size);
  if (weight.a->type == ElementType::String) return text;
  text +=
      fmt::format(", by up to {:.3g} ({:.2g} of the largest)", distance.largest, distance.relative);
  if (distance.cosine_similarity && size > 1)
    text += fmt::format(", cosine {:.6f}", *distance.cosine_similarity);
  return text;
}

void add_row(Table& table, const WeightDiff& weight) {
  const auto type_of = [](const WeightInfo& info) { return format_type(info.type, info.shape); };
  table.add({mark_of(weight), format_stage(weight), format_names(weight), both(weight, type_of)});
  if (weight.elements_a && weight.elements_b && weight.elements_a != weight.elements_b) {
    table.add_note(*weight.elements_a + " -> " + *weight.elements_b);
  } else if (weight.distance) {
    table.add_note(format_distance(weight));
  }
}

template <typename Entry>
std::string section(const std::string& title, const std::vector<const Entry*>& entries,
                    size_t most_rows) {
  if (entries.empty()) return "";
  Table table("lllll");
  for (size_t i = 0; i < std::min(entries.size(), most_rows); ++i) add_row(table, *entries[i]);
  std::string text = "\n" + paragraph(title + ": " + count_marks(entries)) + table.to_string();
  if (entries.size() > most_rows)
    text += fmt::format("  and {} more, which --all lists\n", entries.size() - most_rows);
  return text;
}

/// A change of type or shape passes down the graph, and would bury its cause.
bool is_consequence(const NodeDiff* node) {
  return node->a && node->b && std::ranges::all_of(node->changes, [](const Difference& change) {
           return change.aspect == Aspect::Type;
         });
}

std::string tally(const std::vector<NodeDiff>& nodes) {
  std::map<std::string, std::pair<size_t, size_t>> counts;
  size_t total = 0;
  for (const NodeDiff& node : nodes) {
    if (node.a && node.b) continue;
    ++(node.b ? counts[node.op_type].first : counts[node.op_type].second);
    ++total;
  }
  if (total < kLeastNodesForTally) return "";
  Table table("lrr");
  table.add({"Operator", "Added", "Removed"});
  const auto cell = [](size_t count) { return count > 0 ? std::to_string(count) : ""; };
  for (const auto& [op_type, count] : counts)
    table.add({op_type, cell(count.first), cell(count.second)});
  return "\n" + table.to_string();
}

std::string describe_side(const DiffReport::Side& side) {
  std::string text = fmt::format("{}, {} parameters, {}", counted(side.nodes, "node"),
                                 format_count(side.parameters), format_bytes(side.weight_bytes));
  std::vector<std::string> sizes;
  for (const std::vector<std::string>& stage : side.stages)
    sizes.push_back(std::to_string(stage.size()));
  if (!sizes.empty())
    text += fmt::format("; {} stages of {} nodes", sizes.size(), join(sizes, " + "));
  return text;
}

std::string verdict(const DiffReport& report) {
  if (report.identical) return "There is no difference.";
  std::string text = !report.same_structure ? "The structure differs."
                     : report.same_weights  ? "The structure and the weights are the same."
                                            : "The structure is the same, and the weights differ.";
  std::vector<std::string> renamed;
  if (!report.renamed_nodes.empty())
    renamed.push_back(counted(report.renamed_nodes.size(), "node"));
  if (!report.renamed_tensors.empty())
    renamed.push_back(counted(report.renamed_tensors.size(), "tensor"));
  return renamed.empty() ? text : text + " Renamed: " + join(renamed, " and ") + ".";
}

}  // namespace

std::string_view to_string(Difference::Aspect aspect) {
  switch (aspect) {
    case Aspect::Attribute: return "attribute";
    case Aspect::Source: return "source";
    case Aspect::Type: return "type";
    case Aspect::Subgraph: return "subgraph";
    case Aspect::Function: return "function";
    case Aspect::Name: return "name";
    case Aspect::Position: return "position";
    case Aspect::Stage: return "stage";
    case Aspect::Opset: return "opset";
    case Aspect::Header: return "header";
    case Aspect::Metadata: return "metadata";
  }
  return "";
}

std::string to_text(const DiffReport& report, size_t most_rows) {
  Table sides("ll");
  sides.add({"A", describe_side(report.a)});
  sides.add({"B", describe_side(report.b)});

  std::vector<const NodeDiff*> causes;
  std::vector<const NodeDiff*> consequences;
  for (const NodeDiff& node : report.nodes)
    (is_consequence(&node) ? consequences : causes).push_back(&node);

  return sides.to_string() + section("Model", pointers_to(report.model), most_rows) +
         section("Inputs", pointers_to(report.inputs), most_rows) +
         section("Outputs", pointers_to(report.outputs), most_rows) +
         section("Nodes", causes, most_rows) + tally(report.nodes) +
         section("Nodes whose results have other types or shapes", consequences, most_rows) +
         section("Weights", pointers_to(report.weights), most_rows) + "\n" +
         paragraph(verdict(report));
}

}  // namespace kerf
