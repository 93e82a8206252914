#pragma once

#include <string>
#include <vector>

#include "graph/model.h"
#include "runtime/program.h"

namespace kerf {

/// The part of a model that computes `outputs` from `inputs`, as a Program takes it. Throws if it
/// has an operator that Kerf lacks.
Graph graph_to_run(const ModelDefinition& model, std::span<Value* const> inputs,
                   std::span<Value* const> outputs);

/// Runs one model: simplifies, partitions and lowers it for the tensors that are asked for, and
/// keeps the programs. Thread-safe.
class Engine {
 public:
  /// Compiles for the model's outputs at once, so that a model that cannot run is refused here.
  Engine(ModelPtr model, EngineOptions options);

  /// Computes any of the model's tensors. `inputs` must have all that the model requires, and what
  /// it does not take is ignored.
  std::vector<Tensor> run(const TensorMap& inputs, const std::vector<std::string>& outputs,
                          const RunContext& context) const;

 private:
  using Signature = std::pair<std::vector<Value*>, std::vector<Value*>>;

  std::shared_ptr<const Program> compile(const Signature& signature) const;

  ModelPtr model_;
  EngineOptions options_;
  FixedMemory::Charge charge_;
  /// Each with its declaration.
  std::vector<std::pair<Value*, TensorInfo>> accepted_inputs_;
  /// The model's required inputs and its outputs.
  Signature usual_signature_;
  std::shared_ptr<const Program> usual_program_;
  /// For runs that fetch inner tensors or override initializers. They share its packed weights.
  mutable RecentCache<Signature, Program> other_programs_{8};
};

}  // namespace kerf
