#pragma once

#include <span>
#include <vector>

#include "base/fail.h"
#include "graph/graph.h"
#include "ops/operator.h"

namespace kerf {

class Schema;

/// A node with its operator. Passes and the runtime call operators only through this, which checks
/// the schema, widens narrow floats, and puts the node and its inputs into every error.
class BoundOperator {
 public:
  using Inputs = std::span<const Facts* const>;

  /// Whether Kerf implements the node's operator.
  static bool exists_for(const Node& node);

  /// Throws if there is no such operator, if it has parts, or if the node breaks its schema. The
  /// node must outlive the result.
  explicit BoundOperator(const Node& node);

  const Node& node() const { return *node_; }
  const Operator& operator*() const { return *operator_; }
  const Operator* operator->() const { return operator_.get(); }

  /// Checks the inputs against the schema alone, and gives the types that follow from that.
  std::vector<Facts> infer_types(Inputs inputs) const;

  /// What follows for the outputs. Small outputs whose elements follow too get them as constants.
  std::vector<Facts> infer(Inputs inputs, const SubgraphInference& subgraphs = nullptr) const;

  /// The tensors that a kernel will write. Throws unless infer() gave them types and shapes.
  std::vector<Result> results(std::span<const Facts> outputs) const;

  /// Null if there is nothing to compute.
  Kernel prepare(Preparation& preparation) const;

  /// Whether its results follow from its inputs alone, so that compute() may stand for a run.
  bool is_foldable() const { return !operator_->traits().random && subgraphs_of(*node_).empty(); }

  /// Computes the outputs now, on this thread. Every input that it reads must be a constant.
  std::vector<Tensor> compute(Inputs inputs) const;

  /// Runs `work`, and names the node and its inputs in any Error from it.
  template <typename Work>
  decltype(auto) explained(Inputs inputs, const Work& work) const {
    return with_context([&] { return describe(inputs); }, work);
  }

 private:
  std::string describe(Inputs inputs) const;

  const Node* node_;
  const Schema* schema_ = nullptr;
  OperatorPtr operator_;
};

/// The facts of a node's inputs, as its graph has them.
std::vector<const Facts*> input_facts(const Node& node);

}  // namespace kerf
