#include "report/diff/graph_diff.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/diff/properties.h"
#include "report/summary.h"
#include "report/weight_list.h"

namespace kerf::matching {
namespace {

using Aspect = Difference::Aspect;
using Text = std::optional<std::string>;

/// Null if omitted or beyond the last.
const Edge* edge_at(std::span<Edge* const> edges, size_t index) {
  return index < edges.size() ? edges[index] : nullptr;
}

Text name_of(const Edge* edge) { return edge ? Text(edge->name()) : std::nullopt; }
Text type_of(const Edge* edge) { return edge ? Text(edge->facts.describe()) : std::nullopt; }

/// An output keeps its name whatever computes it, so its source is told by the node.
std::string source_of(const Edge& output) {
  if (!output.producer) return output.name();
  const Node& node = *output.producer->node;
  return node.outputs().size() > 1 ? fmt::format("result {} of {}", output.result, node.label())
                                   : node.label();
}

std::optional<NodePlace> place_of(const Vertex* vertex, const DiffSide& side) {
  if (!vertex) return std::nullopt;
  const Node& node = *vertex->node;
  NodePlace place = {
      node.label(), vertex->graph->scope, side.stage_of(node), names_of(node.inputs()), {}};
  for (const Edge* result : vertex->results) {
    if (result) place.results.push_back(result->facts.to_info(result->name()));
  }
  return place;
}

/// The ports that both sides have, and whose rank among those differs. Adding one moves no other.
std::vector<bool> find_moved(const std::vector<PortPair>& ports) {
  std::vector<size_t> positions;
  for (const PortPair& port : ports) {
    if (port.a && port.b) positions.push_back(port.position_b);
  }
  std::ranges::sort(positions);
  std::vector<bool> is_moved;
  auto expected = positions.begin();
  for (const PortPair& port : ports)
    is_moved.push_back(port.a && port.b && port.position_b != *expected++);
  return is_moved;
}

}  // namespace

void GraphDiffer::compare_main_graphs(Outline& a, Outline& b) {
  const Ports ports = compare_graphs(a, b, PortsKnownBy::Name);
  compare_main_ports(ports.inputs, false, diff_.report.inputs);
  compare_main_ports(ports.outputs, true, diff_.report.outputs);
}

void GraphDiffer::compare_main_ports(const std::vector<PortPair>& ports, bool are_outputs,
                                     std::vector<PortDiff>& found) {
  const std::vector<bool> is_moved = find_moved(ports);
  for (size_t i = 0; i < ports.size(); ++i) {
    const auto& [a, b, position_a, position_b] = ports[i];
    PortDiff port;
    if (a) port.a = declared_info(*a->value);
    if (b) port.b = declared_info(*b->value);
    if (a && b) {
      const auto add = [&](Aspect aspect, std::string first, std::string second) {
        port.changes.push_back(
            {aspect, std::string(to_string(aspect)), std::move(first), std::move(second)});
      };
      if (a->name() != b->name()) add(Aspect::Name, a->name(), b->name());
      if (describe(*port.a) != describe(*port.b))
        add(Aspect::Type, describe(*port.a), describe(*port.b));
      if (is_moved[i])
        add(Aspect::Position, std::to_string(position_a), std::to_string(position_b));
      if (std::vector<size_t> weights; are_outputs && !do_sources_agree(*a, *b, weights))
        add(Aspect::Source, source_of(*a), source_of(*b));
    }
    if (!a || !b || !port.changes.empty()) found.push_back(std::move(port));
  }
}

bool GraphDiffer::compare_bodies(Outline& a, Outline& b, const std::string& name,
                                 std::vector<Difference>& found) {
  const size_t earlier = findings_ + found.size();
  const Ports ports = compare_graphs(a, b, PortsKnownBy::Position);
  std::vector<size_t> changed_weights;
  const auto compare = [&](const PortPair& port, bool is_output) {
    const auto add = [&](Text first, Text second) {
      found.push_back({Aspect::Subgraph,
                       fmt::format("{} {} {}", name, is_output ? "output" : "input",
                                   port.b ? port.position_b : port.position_a),
                       std::move(first), std::move(second)});
    };
    if (!port.a || !port.b) return add(name_of(port.a), name_of(port.b));
    if (is_output && !do_sources_agree(*port.a, *port.b, changed_weights))
      add(source_of(*port.a), source_of(*port.b));
    if (!is_output && are_known_to_differ(port.a->facts, port.b->facts))
      found.push_back({Aspect::Type, fmt::format("{} input {}", name, port.position_b),
                       type_of(port.a), type_of(port.b)});
  };
  for (const PortPair& port : ports.inputs) compare(port, false);
  for (const PortPair& port : ports.outputs) compare(port, true);
  return findings_ + found.size() > earlier || !changed_weights.empty();
}

Ports GraphDiffer::compare_graphs(Outline& a, Outline& b, PortsKnownBy convention) {
  Ports ports = match(a, b, convention);
  weights_.add_a(a);
  weights_.add_b(b);
  sources_.add(a);
  sources_.add(b);
  for (const Edge& edge : a.edges) {
    if (edge.twin && !edge.outer && edge.name() != edge.twin->name())
      diff_.report.renamed_tensors.emplace_back(edge.name(), edge.twin->name());
  }

  // B's order, with each removed node after the one that it followed in A.
  size_t next = 0;
  const auto add_removed_up_to = [&](size_t end) {
    for (; next < a.vertices.size() && (next < end || !a.vertices[next].twin); ++next) {
      if (!a.vertices[next].twin) add_unmatched(&a.vertices[next], nullptr);
    }
  };
  add_removed_up_to(0);
  for (const Vertex& vertex : b.vertices) {
    if (!vertex.twin) {
      add_unmatched(nullptr, &vertex);
      continue;
    }
    compare_nodes(*vertex.twin, vertex);
    add_removed_up_to(vertex.twin->position + 1);
  }
  return ports;
}

void GraphDiffer::compare_nodes(const Vertex& a, const Vertex& b) {
  NodePair pair = {a.node, b.node};
  compare_attributes(a.node->attributes, b.node->attributes, pair.changes);
  compare_inputs(a, b, pair);
  compare_results(a, b, pair);
  compare_insides(a, b, pair);
  const size_t stage_a = diff_.a.stage_of(*a.node);
  const size_t stage_b = diff_.b.stage_of(*b.node);
  if (stage_a != stage_b && stage_a > 0 && stage_b > 0 && a.graph->scope.empty())
    pair.changes.push_back(
        {Aspect::Stage, "stage", std::to_string(stage_a), std::to_string(stage_b)});
  if (a.node->name != b.node->name)
    diff_.report.renamed_nodes.emplace_back(a.node->label(), b.node->label());
  record(&a, &b, std::move(pair));
}

void GraphDiffer::compare_inputs(const Vertex& a, const Vertex& b, NodePair& pair) {
  for (size_t i = 0; i < std::max(a.inputs().size(), b.inputs().size()); ++i) {
    const Edge* first = edge_at(a.inputs(), i);
    const Edge* second = edge_at(b.inputs(), i);
    if (first && second ? do_sources_agree(*first, *second, pair.changed_weights) : first == second)
      continue;
    pair.changes.push_back(
        {Aspect::Source, fmt::format("input {}", i), name_of(first), name_of(second)});
  }
}

void GraphDiffer::compare_results(const Vertex& a, const Vertex& b, NodePair& pair) {
  const size_t count = std::max(a.results.size(), b.results.size());
  for (size_t i = 0; i < count; ++i) {
    const Edge* first = edge_at(a.results, i);
    const Edge* second = edge_at(b.results, i);
    if (first && second ? !are_known_to_differ(first->facts, second->facts) : first == second)
      continue;
    pair.changes.push_back({Aspect::Type, count > 1 ? fmt::format("result {}", i) : "result",
                            type_of(first), type_of(second)});
  }
}

void GraphDiffer::compare_insides(const Vertex& a, const Vertex& b, NodePair& pair) {
  for (const auto& [name, subgraph] : a.subgraphs) {
    const auto other = b.subgraphs.find(name);
    if (other == b.subgraphs.end()) {
      add_removed(*subgraph);
    } else if (compare_bodies(*subgraph, *other->second, name, pair.changes)) {
      pair.differs_inside = true;
    }
  }
  for (const auto& [name, subgraph] : b.subgraphs) {
    if (!a.subgraphs.contains(name)) add_added(*subgraph);
  }

  const Function* called_a = a.node->function.get();
  const Function* called_b = b.node->function.get();
  if (!called_a && !called_b) return;
  const auto twin = functions_.find(called_a);
  if (twin != functions_.end() && twin->second.function == called_b) {
    pair.differs_inside = pair.differs_inside || twin->second.differs;
    return;
  }
  Difference& change = pair.changes.emplace_back(Difference{Aspect::Function, "function", {}, {}});
  if (called_a) change.a = scope_of(*called_a);
  if (called_b) change.b = (called_a ? "another overload of " : "") + scope_of(*called_b);
}

bool GraphDiffer::do_sources_agree(const Edge& a, const Edge& b,
                                   std::vector<size_t>& changed_weights) {
  if (a.defined().twin == &b.defined()) return true;
  const Edge* weight_a = sources_.weight_behind(a);
  const Edge* weight_b = sources_.weight_behind(b);
  if (!weight_a || !weight_b) return sources_.have_common_source(a, b);
  // A weight that is cast or transposed on the way is still that weight; one that only helps to
  // compute another is not.
  if (!(a.weight && b.weight) && weight_a->weight->size() != weight_b->weight->size()) return false;
  if (const auto index = weights_.pair(*weight_a, *weight_b)) changed_weights.push_back(*index);
  return true;
}

void GraphDiffer::pair_functions(const Function& a, const Function& b, bool do_differ) {
  functions_[&a] = {&b, do_differ};
}

void GraphDiffer::add_removed(const Outline& graph) {
  weights_.add_a(graph);
  for (const Vertex& vertex : graph.vertices) add_unmatched(&vertex, nullptr);
}

void GraphDiffer::add_added(const Outline& graph) {
  weights_.add_b(graph);
  for (const Vertex& vertex : graph.vertices) add_unmatched(nullptr, &vertex);
}

void GraphDiffer::add_unmatched(const Vertex* a, const Vertex* b) {
  for (const auto& [name, subgraph] : (a ? a : b)->subgraphs)
    a ? add_removed(*subgraph) : add_added(*subgraph);
  record(a, b, {a ? a->node : nullptr, b ? b->node : nullptr});
}

void GraphDiffer::record(const Vertex* a, const Vertex* b, NodePair pair) {
  DiffReport& report = diff_.report;
  report.a.nodes += size_t{a != nullptr};
  report.b.nodes += size_t{b != nullptr};
  const bool is_listed = !a || !b || !pair.changes.empty();
  if (is_listed) {
    report.nodes.push_back({operator_name(*(a ? a : b)->node), place_of(a, diff_.a),
                            place_of(b, diff_.b), pair.changes});
  }
  findings_ += size_t{is_listed || pair.differs_inside || !pair.changed_weights.empty()};
  diff_.pairs.push_back(std::move(pair));
}

}  // namespace kerf::matching
