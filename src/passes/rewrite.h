#pragma once

#include <list>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace kerf {

/// What a rule wants in place of the node that it matched. Nothing changes until the driver has
/// accepted it; until then, the values that it returns serve only as arguments to it.
class Patch {
 public:
  /// Adds a node with one output, and returns that. An opset of 0 stands for the matched node's.
  Value* add(Operation operation, std::vector<Value*> inputs);
  /// The same for a node with `count` outputs.
  std::vector<Value*> add_several(Operation operation, std::vector<Value*> inputs, size_t count);
  Value* constant(WeightPtr weight);

  /// Declares that the new nodes do this node's work too. The driver declines the patch if anything
  /// else needs its results.
  void absorb(Node* node) { absorbed_.push_back(node); }

  /// Gives the values that stand for the matched node's outputs. Returns true, for a rule to
  /// return.
  bool replace_with(std::vector<Value*> outputs);
  bool replace_with(Value* output) { return replace_with(std::vector{output}); }

 private:
  friend class Rewriter;

  struct Addition {
    /// Absent for a constant.
    std::optional<Operation> operation;
    std::vector<Value*> inputs;
    std::vector<Value> outputs;
  };

  std::list<Addition> additions_;
  std::vector<Node*> absorbed_;
  std::vector<Value*> replacements_;
};

/// The operation with this attribute, in place of any that has its name.
Operation with_attribute(Operation operation, Attribute attribute);

/// The node's inputs, with another in place of the first.
std::vector<Value*> inputs_with(const Node& node, Value* first);

/// Looks at a node and at what feeds it, and fills in a patch or returns false. It matches the last
/// node of its pattern, and must not match what it adds for ever.
using Rule = bool (*)(const Node& node, Patch& patch);

/// Walks the graph once, in order, and tries the rules on each node, the new ones included. Facts
/// are inferred on the way, and nodes that lose their last use are removed. The graph's inputs and
/// outputs keep their names.
void rewrite(Graph& graph, std::span<const Rule> rules);

/// Sets the facts of a node's outputs, and returns whether rules may look at the node.
using NodeInference = bool (*)(const Node& node);

/// The same for a graph that need not run here, as with try_infer_node(). A rule that throws has
/// declined: it met an operator that Kerf lacks, or an attribute that a function's caller gives.
void rewrite(Graph& graph, std::span<const Rule> rules, NodeInference infer);

}  // namespace kerf
