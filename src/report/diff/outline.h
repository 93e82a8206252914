#pragma once

#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "report/diff/hash.h"

namespace kerf::matching {

struct Outline;
struct Vertex;

/// A tensor.
struct Edge {
  struct Reader {
    Vertex* vertex;
    size_t operand;
  };

  /// For a capture, the outer tensor that it stands for; else itself.
  const Edge& defined() const { return outer ? outer->defined() : *this; }
  const std::string& name() const { return value->name(); }

  const Outline* graph = nullptr;
  const Value* value = nullptr;
  Facts facts;
  /// Of an initializer or a Constant node, also if that is in an outer graph.
  WeightPtr weight;
  Hash weight_hash = 0;
  /// Null for inputs, captures and weights.
  Vertex* producer = nullptr;
  size_t result = 0;
  std::vector<Reader> readers;
  const Edge* outer = nullptr;
  /// The same tensor on the other side. Weights have none, since one may stand for several.
  Edge* twin = nullptr;
};

/// What a node is like by itself, whatever it is connected to.
struct Keys {
  /// The operator.
  Hash kind = 0;
  /// Also the attributes, and the shapes of its weights.
  Hash form = 0;
  /// Also the elements of its weights.
  Hash content = 0;
  Hash result_shapes = 0;
  Hash label = 0;
};

/// A node other than a Constant.
struct Vertex {
  std::span<Edge* const> inputs() const { return std::span(operands).first(node->inputs().size()); }

  const Outline* graph = nullptr;
  const Node* node = nullptr;
  size_t position = 0;
  /// Its inputs, then what its subgraphs capture, in an order that follows from their structure.
  /// Omitted inputs and results are null.
  std::vector<Edge*> operands;
  std::vector<Edge*> results;
  std::map<std::string, std::unique_ptr<Outline>> subgraphs;
  Keys keys;
  /// The same node on the other side.
  Vertex* twin = nullptr;
};

/// A graph in the form in which it is matched: constants are weights however they are stored, and
/// each node has its keys. It points into the graph, and its parts point to each other.
struct Outline {
  std::string scope;
  /// In the graph's order.
  std::deque<Vertex> vertices;
  std::deque<Edge> edges;
  std::vector<Edge*> inputs;
  std::vector<Edge*> outputs;
  std::vector<Edge*> captures;
};

/// Infers the graph's shapes, and reads its weights once.
std::unique_ptr<Outline> outline_of(const Graph& graph, std::string scope);

/// All vertices, each after those that it reads from, depth first from `outputs`. Unlike the file's
/// order, this one follows from the structure, and a small edit changes it only nearby.
std::vector<Vertex*> structural_order(Outline& outline, std::span<Edge* const> outputs);

}  // namespace kerf::matching
