#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/model.h"

namespace kerf {

/// The key under which a stage's metadata says whether it is for the "accelerator" or the "host".
inline constexpr const char* kDeviceKey = "kerf.device";

/// Models that run one after the other, and pass tensors by name. A single model is a pipeline of
/// one stage. The public kerf::Pipeline is a handle to one.
struct PipelineDefinition {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<ModelPtr> stages;

  static PipelineDefinition of(ModelPtr model);

  /// Throws unless every stage gets its inputs, and every input and output belongs to a stage.
  void check_connections() const;

  /// Whether a stage was decrypted.
  bool is_confidential() const;

  std::vector<TensorInfo> input_infos() const;
  std::vector<TensorInfo> output_infos() const;

  /// The last stage that returns the tensor, or else the first that has it inside. Throws if there
  /// is none.
  size_t stage_of(const std::string& tensor) const;

  /// Copies of the stages' graphs with their facts inferred, each from what the earlier ones give.
  /// Inputs that `shapes` does not name are as declared.
  std::vector<Graph> infer_stages(const std::map<std::string, Shape>& shapes = {}) const;
};

using PipelinePtr = std::shared_ptr<const PipelineDefinition>;

}  // namespace kerf
