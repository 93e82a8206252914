#include "report/view/overlay.h"

#include <algorithm>
#include <unordered_set>

namespace kerf::viewing {
namespace {

bool is_removed(const std::optional<Delta>& delta) {
  return delta && delta->change == Delta::Change::Removed;
}

class Overlay {
 public:
  Overlay(const ModelDiff& diff, const PageData& a, PageData& b)
      : a_(a), b_(b), own_tensors_(b.tensors.size()) {
    for (const NodePair& pair : diff.pairs) {
      if (pair.a && pair.b) node_twins_.emplace(pair.a, pair.b);
    }
    pair_inputs(diff.report);
  }

  void apply() {
    overlay_graph(a_.stages[0], b_.stages[0]);
    for (auto list : {&PageData::inputs, &PageData::outputs}) {
      for (const size_t port : a_.*list) {
        if (is_removed(a_.tensors[port].delta)) (b_.*list).push_back(tensor_for(port));
      }
    }
    b_.kept_graphs.insert(b_.kept_graphs.end(), a_.kept_graphs.begin(), a_.kept_graphs.end());
  }

 private:
  void pair_inputs(const DiffReport& report) {
    std::unordered_map<std::string, size_t> by_old_name;
    for (const size_t input : b_.inputs) by_old_name[b_.tensors[input].name] = input;
    const auto by_new_name = by_old_name;
    for (const PortDiff& port : report.inputs) {
      if (port.a && port.b && by_new_name.contains(port.b->name))
        by_old_name[port.a->name] = by_new_name.at(port.b->name);
    }
    for (const size_t input : a_.inputs) {
      const auto found = by_old_name.find(a_.tensors[input].name);
      if (found != by_old_name.end()) tensor_twins_.emplace(input, found->second);
    }
  }

  void pair_tensors(const std::vector<size_t>& in_a, const std::vector<size_t>& in_b) {
    for (size_t i = 0; i < std::min(in_a.size(), in_b.size()); ++i)
      tensor_twins_.emplace(in_a[i], in_b[i]);
  }

  size_t copy_tensor(size_t in_a) {
    b_.tensors.push_back(a_.tensors[in_a]);
    return b_.tensors.size() - 1;
  }

  /// What a tensor of A has become, or else a copy of it.
  size_t tensor_for(size_t in_a) {
    if (!tensor_twins_.contains(in_a)) tensor_twins_[in_a] = copy_tensor(in_a);
    return tensor_twins_.at(in_a);
  }

  size_t copy_node(size_t in_a) {
    PageNode node = a_.nodes[in_a];
    node.flops = 0;  // The page's totals are B's.
    for (PageInput& input : node.inputs) input.tensor = tensor_for(input.tensor);
    for (size_t& capture : node.captures) capture = tensor_for(capture);
    for (size_t& output : node.outputs) {
      // A function's result has a twin already, which another node computes.
      const size_t twin = tensor_for(output);
      output = twin < own_tensors_ ? copy_tensor(output) : twin;
      removed_results_.insert(output);
    }
    for (size_t& body : node.bodies) body = copy_graph(body);
    b_.nodes.push_back(std::move(node));
    return b_.nodes.size() - 1;
  }

  size_t copy_graph(size_t in_a) {
    PageGraph graph = a_.graphs[in_a];
    for (size_t& input : graph.inputs) input = tensor_for(input);
    for (size_t& node : graph.nodes) node = copy_node(node);
    for (size_t& output : graph.outputs) output = tensor_for(output);
    b_.graphs.push_back(std::move(graph));
    return b_.graphs.size() - 1;
  }

  /// For nodes of a graph of A, the nodes that they have become.
  std::unordered_map<size_t, size_t> pair_nodes(const PageGraph& in_a, const PageGraph& in_b) {
    std::unordered_map<const Node*, size_t> by_source;
    for (const size_t node : in_b.nodes) by_source.emplace(b_.nodes[node].source, node);
    std::unordered_map<size_t, size_t> twins;
    for (const size_t node : in_a.nodes) {
      const auto source = node_twins_.find(a_.nodes[node].source);
      if (source == node_twins_.end() || !by_source.contains(source->second)) continue;
      twins[node] = by_source.at(source->second);
      pair_tensors(a_.nodes[node].outputs, b_.nodes[twins[node]].outputs);
    }
    return twins;
  }

  void overlay_node(const PageNode& old, size_t twin) {
    for (const PageInput& input : old.inputs) {
      const auto found = tensor_twins_.find(input.tensor);
      if (found != tensor_twins_.end() && removed_results_.contains(found->second))
        b_.nodes[twin].former_inputs.push_back(found->second);
    }
    const std::vector<size_t> bodies = b_.nodes[twin].bodies;
    for (const size_t old_body : old.bodies) {
      const auto body = std::ranges::find(bodies, a_.graphs[old_body].name,
                                          [&](size_t index) { return b_.graphs[index].name; });
      if (body == bodies.end()) continue;
      pair_tensors(a_.graphs[old_body].inputs, b_.graphs[*body].inputs);
      overlay_graph(old_body, *body);
    }
  }

  /// Each removed node follows what the last kept node before it has become.
  void overlay_graph(size_t in_a, size_t in_b) {
    const std::unordered_map<size_t, size_t> twins = pair_nodes(a_.graphs[in_a], b_.graphs[in_b]);
    std::vector<size_t> order;
    std::unordered_map<size_t, std::vector<size_t>> followers;
    std::vector<size_t>* place = &order;
    for (const size_t node : a_.graphs[in_a].nodes) {
      if (twins.contains(node)) {
        overlay_node(a_.nodes[node], twins.at(node));
        place = &followers[twins.at(node)];
      } else if (is_removed(a_.nodes[node].delta)) {
        place->push_back(copy_node(node));
      }
    }
    for (const size_t node : b_.graphs[in_b].nodes) {
      order.push_back(node);
      order.insert(order.end(), followers[node].begin(), followers[node].end());
    }
    b_.graphs[in_b].nodes = std::move(order);
  }

  const PageData& a_;
  PageData& b_;
  /// B's tensors below this index are no copies.
  size_t own_tensors_;
  std::unordered_map<const Node*, const Node*> node_twins_;
  std::unordered_map<size_t, size_t> tensor_twins_;
  std::unordered_set<size_t> removed_results_;
};

}  // namespace

void overlay_removed(const ModelDiff& diff, const PageData& a, PageData& b) {
  Overlay(diff, a, b).apply();
}

}  // namespace kerf::viewing
