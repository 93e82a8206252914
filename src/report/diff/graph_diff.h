#pragma once

#include <unordered_map>
#include <vector>

#include "report/diff/matcher.h"
#include "report/diff/model_diff.h"
#include "report/diff/sources.h"
#include "report/diff/weight_pairs.h"

namespace kerf::matching {

/// Matches pairs of graphs, and adds their nodes and weights to a diff. The outlines must outlive
/// it.
class GraphDiffer {
 public:
  explicit GraphDiffer(ModelDiff& diff) : diff_(diff), weights_(diff) {}

  void compare_main_graphs(Outline& a, Outline& b);

  /// For subgraphs and functions, whose ports' differences go into `found`, under subjects that
  /// start with `name`. It returns whether anything but names differs.
  bool compare_bodies(Outline& a, Outline& b, const std::string& name,
                      std::vector<Difference>& found);

  /// For a graph that the other side lacks.
  void add_removed(const Outline& graph);
  void add_added(const Outline& graph);

  /// Before any graph that calls them.
  void pair_functions(const Function& a, const Function& b, bool do_differ);

  /// After the last graph.
  void finish() { weights_.finish(); }

 private:
  struct FunctionTwin {
    const Function* function;
    bool differs;
  };

  Ports compare_graphs(Outline& a, Outline& b, PortsKnownBy convention);
  void compare_nodes(const Vertex& a, const Vertex& b);
  void compare_inputs(const Vertex& a, const Vertex& b, NodePair& pair);
  void compare_results(const Vertex& a, const Vertex& b, NodePair& pair);
  void compare_insides(const Vertex& a, const Vertex& b, NodePair& pair);
  void compare_main_ports(const std::vector<PortPair>& ports, bool are_outputs,
                          std::vector<PortDiff>& found);
  /// Also pairs the weights that they are, and adds those that differ to `changed_weights`.
  bool do_sources_agree(const Edge& a, const Edge& b, std::vector<size_t>& changed_weights);
  void add_unmatched(const Vertex* a, const Vertex* b);
  void record(const Vertex* a, const Vertex* b, NodePair pair);

  ModelDiff& diff_;
  WeightPairs weights_;
  Sources sources_;
  std::unordered_map<const Function*, FunctionTwin> functions_;
  /// Grows with each difference in a node or in what it reads.
  size_t findings_ = 0;
};

}  // namespace kerf::matching
