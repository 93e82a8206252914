#include "report/diff/outline.h"

#include <unordered_map>
#include <unordered_set>

#include "passes/subgraphs.h"
#include "report/inferred_copy.h"
#include "report/weight_list.h"

namespace kerf::matching {
namespace {

Hash hash_known_sizes(const Facts& facts) {
  Hash hash = 0;
  if (!facts.dims) return hash;
  for (const Dim& size : *facts.dims) hash = mix(hash, size.is_number() ? size.number() : -1);
  return hash;
}

Keys keys_of(const Vertex& vertex) {
  const Node& node = *vertex.node;
  Keys keys{.kind = mix(hash_text(node.domain), hash_text(node.op_type)),
            .label = hash_text(node.label())};
  Hash form = 0;
  Hash content = 0;
  for (const Attribute& attribute : node.attributes) form += hash_attribute(attribute);
  for (size_t i = 0; i < vertex.operands.size(); ++i) {
    const Edge* operand = vertex.operands[i];
    if (!operand) continue;
    form += mix(i, operand->weight ? hash_shape(operand->weight->shape()) : 0);
    content += mix(i, operand->weight_hash);
  }
  for (const auto& [name, subgraph] : vertex.subgraphs) {
    const Hash attribute = hash_text(name);
    for (const Vertex& inner : subgraph->vertices) {
      form += mix(attribute, inner.keys.form);
      content += mix(attribute, inner.keys.content);
    }
  }
  for (const Edge* result : vertex.results) {
    if (result) keys.result_shapes = mix(keys.result_shapes, hash_known_sizes(result->facts));
  }
  keys.form = mix(keys.kind, form);
  keys.content = mix(keys.form, content);
  return keys;
}

/// The outer tensors that a subgraph reads, in the order in which its structure meets them.
std::vector<const Edge*> outer_edges(Outline& subgraph) {
  std::vector<const Edge*> found;
  std::unordered_set<const Edge*> seen;
  const auto meet = [&](std::span<Edge* const> edges) {
    for (const Edge* edge : edges) {
      if (edge && edge->outer && seen.insert(edge).second) found.push_back(edge->outer);
    }
  };
  for (const Vertex* vertex : structural_order(subgraph, subgraph.outputs)) meet(vertex->operands);
  meet(subgraph.outputs);
  return found;
}

class Builder {
 public:
  /// `inferred` is a copy of `graph` with facts.
  Builder(const Graph& graph, Graph inferred, std::string scope)
      : graph_(graph), inferred_(std::move(inferred)), outline_(std::make_unique<Outline>()) {
    outline_->scope = std::move(scope);
  }

  /// `outer` has an edge for each capture, or none at all in a graph that is no subgraph.
  std::unique_ptr<Outline> build(std::span<Edge* const> outer) && {
    for (const Value& value : graph_.values()) {
      if (value.initializer) set_weight(*edge_of(&value), value.initializer);
    }
    for (const Value* input : graph_.inputs()) {
      if (!input->initializer) outline_->inputs.push_back(edge_of(input));
    }
    for (size_t i = 0; i < graph_.captures().size(); ++i) {
      Edge& capture = *outline_->captures.emplace_back(edge_of(graph_.captures()[i]));
      if (outer.empty()) continue;
      capture.outer = outer[i];
      capture.weight = outer[i]->weight;
      capture.weight_hash = outer[i]->weight_hash;
    }
    auto inferred_node = inferred_.nodes().begin();
    for (const Node& node : graph_.nodes()) add_node(node, *inferred_node++);
    for (const Value* output : graph_.outputs()) outline_->outputs.push_back(edge_of(output));
    return std::move(outline_);
  }

 private:
  static void set_weight(Edge& edge, WeightPtr weight) {
    edge.weight_hash = hash_weight(*weight);
    edge.weight = std::move(weight);
  }

  Edge* edge_of(const Value* value) {
    if (!value) return nullptr;
    Edge*& edge = edges_[value];
    if (edge) return edge;
    edge = &outline_->edges.emplace_back();
    edge->graph = outline_.get();
    edge->value = value;
    if (const Value* inferred = inferred_.find(value->name())) edge->facts = inferred->facts;
    return edge;
  }

  void add_node(const Node& node, const Node& inferred_node) {
    if (WeightPtr weight = weight_of_constant(node))
      return set_weight(*edge_of(node.output()), std::move(weight));

    Vertex& vertex = outline_->vertices.emplace_back();
    vertex.graph = outline_.get();
    vertex.node = &node;
    vertex.position = outline_->vertices.size() - 1;
    for (const Value* input : node.inputs()) vertex.operands.push_back(edge_of(input));
    add_subgraphs(vertex, inferred_node);
    for (size_t i = 0; i < vertex.operands.size(); ++i) {
      if (vertex.operands[i]) vertex.operands[i]->readers.push_back({&vertex, i});
    }
    for (const Value* output : node.outputs()) {
      Edge* result = vertex.results.emplace_back(edge_of(output));
      if (!result) continue;
      result->producer = &vertex;
      result->result = vertex.results.size() - 1;
    }
    vertex.keys = keys_of(vertex);
  }

  void add_subgraphs(Vertex& vertex, const Node& inferred_node) {
    const Node& node = *vertex.node;
    for (const Attribute& attribute : node.attributes) {
      const auto* subgraph = std::get_if<GraphPtr>(&attribute.value);
      if (!subgraph || node.attributes.lookup(attribute.name) != &attribute) continue;
      const CaptureRange range = captures_of(node, attribute.name);
      std::vector<Edge*> outer;
      for (const Value* capture : node.operands().subspan(range.first, range.count))
        outer.push_back(edge_of(capture));
      vertex.subgraphs[attribute.name] =
          Builder(**subgraph, inferred_subgraph(inferred_node, attribute.name),
                  scope_of(outline_->scope, node, attribute.name))
              .build(outer);
    }
    for (const auto& [name, subgraph] : vertex.subgraphs) {
      for (const Edge* edge : outer_edges(*subgraph))
        vertex.operands.push_back(edge_of(edge->value));
    }
  }

  const Graph& graph_;
  Graph inferred_;
  std::unique_ptr<Outline> outline_;
  std::unordered_map<const Value*, Edge*> edges_;
};

}  // namespace

std::unique_ptr<Outline> outline_of(const Graph& graph, std::string scope) {
  return Builder(graph, inferred_copy(graph), std::move(scope)).build({});
}

std::vector<Vertex*> structural_order(Outline& outline, std::span<Edge* const> outputs) {
  std::vector<Vertex*> order;
  std::vector<bool> is_reached(outline.vertices.size());
  std::vector<std::pair<Vertex*, size_t>> stack;  // Each with its next operand.
  const auto reach = [&](Vertex* vertex) {
    if (!vertex || is_reached[vertex->position]) return;
    is_reached[vertex->position] = true;
    stack.emplace_back(vertex, 0);
  };
  const auto walk_from = [&](Vertex* root) {
    for (reach(root); !stack.empty();) {
      auto& [vertex, next] = stack.back();
      if (next == vertex->operands.size()) {
        order.push_back(vertex);
        stack.pop_back();
      } else if (const Edge* operand = vertex->operands[next++]) {
        reach(operand->producer);
      }
    }
  };
  for (const Edge* output : outputs) walk_from(output->producer);
  for (Vertex& unused : outline.vertices) walk_from(&unused);
  return order;
}

}  // namespace kerf::matching
