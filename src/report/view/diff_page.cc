#include "report/view/diff_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "report/view/model_page.h"
#include "report/view/overlay.h"

namespace kerf::viewing {
namespace {

using Change = Delta::Change;

template <typename Entry>
Change change_of(const Entry& entry) {
  return !entry.a ? Change::Added : !entry.b ? Change::Removed : Change::Changed;
}

Delta delta_of(Change change, const std::vector<Difference>& differences) {
  Delta delta{change};
  for (const Difference& difference : differences) {
    const bool names_itself = difference.aspect != Difference::Aspect::Opset &&
                              difference.aspect != Difference::Aspect::Metadata;
    const std::string kind = names_itself ? "" : std::string(to_string(difference.aspect)) + " ";
    delta.differences.push_back(
        {kind + difference.subject, difference.a.value_or("none"), difference.b.value_or("none")});
  }
  return delta;
}

Delta delta_of(const WeightDiff& weight) {
  Delta delta{change_of(weight)};
  if (!weight.a || !weight.b) return delta;
  const auto compare = [&](const char* subject, const std::string& a, const std::string& b) {
    if (a != b) delta.differences.push_back({subject, a, b});
  };
  compare("name", weight.a->name, weight.b->name);
  compare("type", std::string(to_string(weight.a->type)), std::string(to_string(weight.b->type)));
  compare("shape", format_shape(weight.a->shape), format_shape(weight.b->shape));
  if (!weight.distance || weight.distance->changed_elements == 0) return delta;
  const WeightDistance& distance = *weight.distance;
  compare("elements changed", "", std::to_string(distance.changed_elements));
  if (weight.b->type != ElementType::String)
    compare("largest change", "", fmt::format("{:.3g}", distance.largest));
  if (distance.cosine_similarity)
    compare("cosine similarity", "", fmt::format("{:.6g}", *distance.cosine_similarity));
  return delta;
}

void mark_nodes(const ModelDiff& diff, PageData& a, PageData& b) {
  std::unordered_map<const Node*, Delta> in_a;
  std::unordered_map<const Node*, Delta> in_b;
  for (const NodePair& pair : diff.pairs) {
    if (!pair.b) {
      in_a.emplace(pair.a, Delta{Change::Removed});
    } else if (!pair.a || !pair.changes.empty()) {
      in_b.emplace(pair.b, delta_of(change_of(pair), pair.changes));
    }
  }
  for (auto [page, deltas] : {std::pair(&a, &in_a), {&b, &in_b}}) {
    for (PageNode& node : page->nodes) {
      if (deltas->contains(node.source)) node.delta = deltas->at(node.source);
    }
  }
}

/// A weight that is in both is marked in B.
void mark_weights(const DiffReport& report, PageData& a, PageData& b) {
  using Key = std::pair<std::string, std::string>;
  std::map<Key, Delta> in_a;
  std::map<Key, Delta> in_b;
  for (const WeightDiff& weight : report.weights) {
    const WeightInfo& info = weight.b ? *weight.b : *weight.a;
    (weight.b ? in_b : in_a).emplace(Key(info.scope, info.name), delta_of(weight));
  }
  for (auto [page, deltas] : {std::pair(&a, &in_a), {&b, &in_b}}) {
    for (PageTensor& tensor : page->tensors) {
      const auto found = deltas->find({tensor.scope, tensor.name});
      if (tensor.weight && found != deltas->end()) tensor.delta = found->second;
    }
  }
}

void mark_ports(const std::vector<PortDiff>& ports, std::vector<size_t> PageData::* list,
                PageData& a, PageData& b) {
  for (const PortDiff& port : ports) {
    PageData& page = port.b ? b : a;
    const std::string& name = (port.b ? port.b : port.a)->name;
    for (const size_t index : page.*list) {
      if (page.tensors[index].name == name)
        page.tensors[index].delta = delta_of(change_of(port), port.changes);
    }
  }
}

/// The comparison has made one graph of a pipeline. A removed node stays with the one before it.
void divide_into_stages(const DiffSide& side, size_t count, PageData& page) {
  std::vector<PageGraph> stages(count);
  size_t stage = 0;
  for (const size_t index : page.graphs[page.stages[0]].nodes) {
    if (const size_t number = side.stage_of(*page.nodes[index].source)) stage = number - 1;
    stages.at(stage).nodes.push_back(index);
  }
  page.stages.clear();
  for (PageGraph& graph : stages) {
    page.stages.push_back(page.graphs.size());
    page.graphs.push_back(std::move(graph));
  }
}

std::string verdict_of(const DiffReport& report) {
  if (report.identical) return "The models are identical.";
  if (!report.same_structure) return "The structures differ.";
  return report.same_weights ? "The structure and the weights are the same."
                             : "The structure is the same, and the weights differ.";
}

Delta delta_of_models(const DiffReport& report) {
  Delta delta = delta_of(Change::Changed, report.model);
  auto& rows = delta.differences;
  const auto compare = [&](const char* subject, const std::string& a, const std::string& b) {
    if (a != b) rows.push_back({subject, a, b});
  };
  compare("nodes", std::to_string(report.a.nodes), std::to_string(report.b.nodes));
  compare("weights", format_bytes(report.a.weight_bytes), format_bytes(report.b.weight_bytes));
  if (!report.renamed_nodes.empty())
    compare("renamed nodes", "", std::to_string(report.renamed_nodes.size()));
  rows.insert(rows.begin(), {verdict_of(report), "", ""});
  return delta;
}

}  // namespace

PageData describe_diff(const ModelDiff& diff) {
  const DiffReport& report = diff.report;
  PageData a = describe_pipeline(PipelineDefinition::of(diff.a.model), {});
  PageData b = describe_pipeline(PipelineDefinition::of(diff.b.model), {});
  mark_nodes(diff, a, b);
  mark_weights(report, a, b);
  mark_ports(report.inputs, &PageData::inputs, a, b);
  mark_ports(report.outputs, &PageData::outputs, a, b);
  overlay_removed(diff, a, b);
  if (!report.b.stages.empty()) divide_into_stages(diff.b, report.b.stages.size(), b);
  b.delta = delta_of_models(report);
  return b;
}

}  // namespace kerf::viewing
