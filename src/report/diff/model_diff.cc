#include "report/diff/model_diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "report/diff/graph_diff.h"
#include "report/diff/properties.h"
#include "report/weight_list.h"
#include "split/merge.h"

namespace kerf {
namespace {

using matching::GraphDiffer;
using matching::Outline;
using Aspect = Difference::Aspect;
using Outlines = std::vector<std::unique_ptr<Outline>>;

void set_stage(const Node& node, size_t stage, DiffSide& side) {
  side.stages[&node] = stage;
  for (const Graph* subgraph : subgraphs_of(node)) {
    for (const Node& inner : subgraph->nodes()) set_stage(inner, stage, side);
  }
}

/// Merging keeps the nodes in their order, drops repeats, and may add to the names of results.
bool is_copy_of(const Node& merged, const Node& original) {
  const auto is_named_after = [](const Value* copy, const Value* source) {
    return copy && source ? copy->name().starts_with(source->name()) : copy == source;
  };
  return merged.op_type == original.op_type &&
         std::ranges::equal(merged.outputs(), original.outputs(), is_named_after);
}

DiffSide side_of(const PipelineDefinition& pipeline, DiffReport::Side& summary) {
  if (pipeline.stages.size() == 1) return {.model = pipeline.stages.front(), .stages = {}};
  // The stages are brought to one opset first, so that merging rewrites none of their nodes.
  const PipelineDefinition uniform{pipeline.inputs, pipeline.outputs,
                                   in_one_opset(pipeline.stages)};

  DiffSide side = {.model = std::make_shared<ModelDefinition>(merge_stages(uniform)), .stages = {}};
  const std::list<Node>& merged = side.model->graph.nodes();
  auto next = merged.begin();
  for (const ModelPtr& stage : uniform.stages) {
    std::vector<std::string>& names = summary.stages.emplace_back();
    for (const Node& node : stage->graph.nodes()) {
      if (next == merged.end() || !is_copy_of(*next, node)) continue;
      if (!weight_of_constant(*next)) names.push_back(next->label());
      set_stage(*next++, summary.stages.size(), side);
    }
  }
  return side;
}

/// Callees come before their callers, as a model's functions may be in any order.
void add_in_call_order(const Graph& graph, std::set<const Function*>& seen,
                       std::vector<const Function*>& order) {
  for (const Node& node : graph.nodes()) {
    for (const Graph* subgraph : subgraphs_of(node)) add_in_call_order(*subgraph, seen, order);
    if (!node.function || !seen.insert(node.function.get()).second) continue;
    add_in_call_order(*node.function->body, seen, order);
    order.push_back(node.function.get());
  }
}

std::vector<const Function*> functions_of(const ModelDefinition& model) {
  std::set<const Function*> seen;
  std::vector<const Function*> order;
  for (const auto& function : model.header.functions) {
    if (!seen.insert(function.get()).second) continue;
    add_in_call_order(*function->body, seen, order);
    order.push_back(function.get());
  }
  add_in_call_order(model.graph, seen, order);
  return order;
}

/// For each function of A, the one of that name in B, or null. Overloads are told apart by the
/// fields that the graph does not model, and failing that by their order.
std::vector<const Function*> twins_of(const std::vector<const Function*>& a,
                                      const std::vector<const Function*>& b) {
  std::vector<const Function*> twins(a.size());
  std::set<const Function*> taken;
  for (const bool is_strict : {true, false}) {
    const auto key_of = [&](const Function& function) {
      return std::pair(scope_of(function), is_strict ? function.other_fields : "");
    };
    std::multimap<std::pair<std::string, std::string>, const Function*> open;
    for (const Function* function : b) {
      if (!taken.contains(function)) open.emplace(key_of(*function), function);
    }
    for (size_t i = 0; i < a.size(); ++i) {
      const auto found = open.lower_bound(key_of(*a[i]));
      if (twins[i] || found == open.end() || found->first != key_of(*a[i])) continue;
      taken.insert(twins[i] = found->second);
      open.erase(found);
    }
  }
  return twins;
}

void compare_functions(ModelDiff& diff, GraphDiffer& differ, Outlines& outlines) {
  const auto outline = [&](const Function& function) -> Outline& {
    return *outlines.emplace_back(matching::outline_of(*function.body, scope_of(function)));
  };
  const auto size_of = [](const Function& function) {
    return fmt::format("{} nodes", function.body->nodes().size());
  };
  std::vector<Difference>& found = diff.report.model;
  const std::vector<const Function*> in_a = functions_of(*diff.a.model);
  const std::vector<const Function*> in_b = functions_of(*diff.b.model);
  const std::vector<const Function*> twins = twins_of(in_a, in_b);
  for (size_t i = 0; i < in_a.size(); ++i) {
    const Function& a = *in_a[i];
    const std::string name = scope_of(a);
    if (!twins[i]) {
      found.push_back({Aspect::Function, name, size_of(a), {}});
      differ.add_removed(outline(a));
      continue;
    }
    const Function& b = *twins[i];
    const size_t earlier = found.size();
    matching::compare_attributes(a.defaults, b.defaults, found);
    for (size_t k = earlier; k < found.size(); ++k) found[k].subject.insert(0, name + " ");
    matching::compare_opsets(a.opsets, b.opsets, name + " ", found);
    const bool do_bodies_differ = differ.compare_bodies(outline(a), outline(b), name, found);
    differ.pair_functions(a, b, do_bodies_differ || found.size() > earlier);
  }
  const std::set<const Function*> taken(twins.begin(), twins.end());
  for (const Function* b : in_b) {
    if (taken.contains(b)) continue;
    found.push_back({Aspect::Function, scope_of(*b), {}, size_of(*b)});
    differ.add_added(outline(*b));
  }
}

bool is_structural(const Difference& difference) {
  switch (difference.aspect) {
    case Aspect::Name:
    case Aspect::Stage:
    case Aspect::Opset:
    case Aspect::Header:
    case Aspect::Metadata: return false;
    default: return true;
  }
}

void set_verdicts(DiffReport& report) {
  const auto is_altered = [](const auto& entry) {
    return !entry.a || !entry.b || std::ranges::any_of(entry.changes, is_structural);
  };
  const auto is_reformed = [](const WeightDiff& weight) {
    return !weight.a || !weight.b || weight.a->type != weight.b->type ||
           weight.a->shape != weight.b->shape;
  };
  report.same_structure = std::ranges::none_of(report.model, is_structural) &&
                          std::ranges::none_of(report.inputs, is_altered) &&
                          std::ranges::none_of(report.outputs, is_altered) &&
                          std::ranges::none_of(report.nodes, is_altered) &&
                          std::ranges::none_of(report.weights, is_reformed);
  report.same_weights = report.weights.empty();
  report.identical = report.same_weights && report.model.empty() && report.inputs.empty() &&
                     report.outputs.empty() && report.nodes.empty() &&
                     report.renamed_nodes.empty() && report.renamed_tensors.empty();
}

}  // namespace

size_t DiffSide::stage_of(const Node& node) const {
  const auto found = stages.find(&node);
  return found == stages.end() ? 0 : found->second;
}

ModelDiff diff_models(const PipelineDefinition& a, const PipelineDefinition& b) {
  ModelDiff diff;
  diff.a = side_of(a, diff.report.a);
  diff.b = side_of(b, diff.report.b);
  matching::compare_headers(*diff.a.model, *diff.b.model, diff.report.model);

  Outlines functions;
  GraphDiffer differ(diff);
  compare_functions(diff, differ, functions);
  const std::unique_ptr<Outline> main_a = matching::outline_of(diff.a.model->graph, "");
  const std::unique_ptr<Outline> main_b = matching::outline_of(diff.b.model->graph, "");
  differ.compare_main_graphs(*main_a, *main_b);
  differ.finish();
  set_verdicts(diff.report);
  return diff;
}

}  // namespace kerf
