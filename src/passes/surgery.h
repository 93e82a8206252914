#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "base/function_ref.h"
#include "graph/model.h"

/// For passes that replace nodes in a whole model, and must leave one that any runtime loads. They
/// work on models that Kerf cannot run, too.
///
/// Such a pass walks the model itself, trusts what the file declares, and keeps names valid as it
/// goes. One that may rely only on what holds in every run uses apply_to_graphs() instead.
namespace kerf::surgery {

/// Makes names that no tensor or node of a model has, at any depth: ONNX forbids a subgraph to
/// reuse an outer name.
class Names {
 public:
  explicit Names(const ModelDefinition& model);

  /// `stem`, with a number if it needs one.
  std::string fresh(const std::string& stem);

 private:
  void collect(const Graph& graph);

  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, size_t> counts_;
};

/// A copy with all names, declarations and unknown fields, and with its facts seeded. Inputs for
/// which `is_weight` holds become plain initializers; the defaults of others count as unknown.
Graph open_graph(const Graph& graph, FunctionRef<bool(const Value&)> is_weight);
Graph open_graph(const Graph& graph);

/// Replaces each subgraph of a node by a copy that `edit` has changed. The copy's facts are seeded
/// from the node's operands, and it must keep its captures.
void edit_subgraphs(Node& node, FunctionRef<void(Graph&)> edit);

/// Infers the outputs whose types are not known yet, as far as that can be done.
void infer_missing(const Node& node);

/// Puts `parts` in the place of a node, and returns the position of the first. Their inputs and
/// outputs match the node's operands and outputs by position.
Graph::Position splice(Graph& graph, Node& node, const Graph& parts, Names& names);

/// Removes the nodes and weights that nothing needs any more. Those that `original` did not need
/// either are left.
void remove_leftovers(Graph& graph, const Graph& original);

/// The model without functions: every call is replaced by its body, and all facts are inferred, in
/// subgraphs too. `is_weight` is as for open_graph().
ModelDefinition inlined(const ModelDefinition& model, FunctionRef<bool(const Value&)> is_weight);

/// Imports the domains that only the model's functions do, since their bodies may be inlined.
void import_function_domains(ModelHeader& header);

}  // namespace kerf::surgery
