#include "report/view/annotations.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/fail.h"
#include "report/view/layer_times.h"
#include "report/weight_statistics.h"

namespace kerf::viewing {
namespace {

/// Reports know nodes by their labels, which need not be unique.
class NodesByLabel {
 public:
  explicit NodesByLabel(const PageData& page) {
    for (size_t i = 0; i < page.nodes.size(); ++i)
      nodes_[page.nodes[i].source->label()].push_back(i);
  }

  std::span<const size_t> find(const std::string& label) const {
    const auto found = nodes_.find(label);
    return found == nodes_.end() ? std::span<const size_t>() : found->second;
  }

 private:
  std::unordered_map<std::string, std::vector<size_t>> nodes_;
};

std::vector<Property> statistics_properties(const WeightStatistics& statistics, size_t count) {
  std::vector<Property> properties;
  if (!std::isnan(statistics.minimum)) {
    properties = {
        {"range", fmt::format("{:.4g} to {:.4g}", statistics.minimum, statistics.maximum)},
        {"mean", fmt::format("{:.4g}", statistics.mean)},
        {"deviation", fmt::format("{:.4g}", statistics.deviation)}};
  }
  const auto add_count = [&](const char* label, size_t number) {
    const double percent = 100.0 * static_cast<double>(number) / static_cast<double>(count);
    if (number > 0) properties.emplace_back(label, fmt::format("{} ({:.3g}%)", number, percent));
  };
  add_count("zeros", statistics.zeros);
  add_count("NaNs", statistics.nans);
  add_count("infinities", statistics.infinities);
  return properties;
}

void share_time(double seconds, const std::vector<size_t>& members, PageData& page) {
  // The one that is added lets nodes without arithmetic share evenly.
  const auto weight_of = [&](size_t member) { return page.nodes[member].flops + 1; };
  double total = 0;
  for (const size_t member : members) total += weight_of(member);
  for (const size_t member : members) {
    PageNode& node = page.nodes[member];
    node.seconds = node.seconds.value_or(0) + seconds * weight_of(member) / total;
    node.fused_nodes = std::max(node.fused_nodes, members.size());
  }
}

}  // namespace

void add_faults(const CheckReport& report, PageData& page) {
  std::unordered_map<std::string_view, size_t> by_message;
  for (const bool is_error : {true, false}) {
    for (const std::string& message : is_error ? report.errors : report.warnings) {
      if (by_message.emplace(message, page.faults.size()).second)
        page.faults.push_back({message, is_error});
    }
  }
  std::unordered_multimap<std::string, size_t> by_result;
  for (size_t i = 0; i < page.nodes.size(); ++i) {
    if (const Value* result = page.nodes[i].source->output()) by_result.emplace(result->name(), i);
  }
  const NodesByLabel by_label(page);
  for (const FaultyNode& faulty : report.faulty_nodes) {
    std::vector<size_t>& nodes = page.faults[by_message.at(faulty.message)].nodes;
    if (faulty.result.empty()) std::ranges::copy(by_label.find(faulty.label), back_inserter(nodes));
    for (auto [found, end] = by_result.equal_range(faulty.result); found != end; ++found) {
      if (page.nodes[found->second].source->label() == faulty.label) nodes.push_back(found->second);
    }
  }
  for (PageFault& fault : page.faults) {
    std::ranges::sort(fault.nodes);
    fault.nodes.erase(std::unique(fault.nodes.begin(), fault.nodes.end()), fault.nodes.end());
  }
}

void add_statistics(PageData& page) {
  for (PageTensor& tensor : page.tensors) {
    if (!tensor.weight || !tensor.value.empty()) continue;
    try {
      const WeightStatistics statistics = weight_statistics(*tensor.weight);
      tensor.statistics = statistics_properties(statistics, tensor.weight->size());
      tensor.has_non_finite = statistics.nans + statistics.infinities > 0;
    } catch (const Error& error) {
      tensor.statistics = {{"unreadable", error.what()}};
    }
  }
}

void add_profile(const std::filesystem::path& trace, PageData& page) {
  const NodesByLabel by_label(page);
  double total = 0;
  double unplaced = 0;
  bool is_any_placed = false;
  for (const LayerTime& layer : read_layer_times(trace)) {
    std::vector<size_t> members;
    for (const std::string& label : layer.nodes)
      std::ranges::copy(by_label.find(label), back_inserter(members));
    share_time(layer.seconds, members, page);
    total += layer.seconds;
    unplaced += members.empty() ? layer.seconds : 0;
    is_any_placed = is_any_placed || !members.empty();
  }
  if (!is_any_placed) {
    fail(ErrorCode::InvalidInput,
         "the trace {} has none of this model's nodes; make one with `kerf bench MODEL --profile "
         "FILE`",
         quote(trace.string()));
  }
  if (unplaced > 0) {
    page.faults.push_back(
        {fmt::format("{:.3g}% of the trace's time is in layers that have no node "
                     "in this model, and is not shown",
                     100 * unplaced / total)});
  }
}

}  // namespace kerf::viewing
