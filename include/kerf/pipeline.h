#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "kerf/model.h"
#include "kerf/sample_options.h"
#include "kerf/session_options.h"

namespace kerf {

struct PipelineDefinition;

/// What Pipeline::open() demands of the files.
struct OpenOptions {
  /// Reads all the files of a pipeline's stages, and throws unless each has the SHA-256 digest that
  /// its pipeline.json lists. A single model, which has none, is refused.
  bool checks_digests = false;
  Trust trust = {};
};

/// Models that run one after the other, and pass tensors by name. A Model converts to a pipeline of
/// one stage, so whatever takes a pipeline takes a model too.
class KERF_API Pipeline {
 public:
  Pipeline(const Model& model);

  /// Opens a pipeline.json, the folder that has one, or a model.
  static Pipeline open(const std::filesystem::path& path);
  /// The same, with checks, or with the key of an encrypted file.
  static Pipeline open(const std::filesystem::path& path, const OpenOptions& options);

  /// In the order in which they run.
  std::vector<Model> stages() const;
  /// Those that a run must be given.
  std::vector<TensorInfo> inputs() const;
  /// In the order in which a run returns them.
  std::vector<TensorInfo> outputs() const;

  /// Writes stage1.onnx, stage2.onnx... and pipeline.json, and returns the path of that. With a
  /// prefix they are <prefix>1.onnx... and <prefix>pipeline.json. The folder is created if need be.
  /// The files appear together or not at all, and the stages of the pipeline that they replace go.
  std::filesystem::path save(const std::filesystem::path& folder,
                             const std::string& prefix = "") const;

  /// For Kerf's own use.
  explicit Pipeline(std::shared_ptr<const PipelineDefinition> definition)
      : definition_(std::move(definition)) {}
  const std::shared_ptr<const PipelineDefinition>& definition() const { return definition_; }

 private:
  std::shared_ptr<const PipelineDefinition> definition_;
};

/// What summarize() counts and lists.
struct SummaryOptions {
  /// The input shapes for which compute and memory are counted.
  SampleOptions samples = {};
  bool lists_nodes = false;
  /// The session for which memory is predicted. Its budget and cache do not count.
  SessionOptions session = {};
  /// Asks for the statistics of the weights whose names contain this text, or fit it as a whole if
  /// it has a `*` or a `?`. Those weights are read, a block at a time.
  std::optional<std::string> weights = {};
};

/// Describes a model without running it. It reads no large weight unless the options ask for it.
KERF_API ModelSummary summarize(const Pipeline& model, const SummaryOptions& options = {});

/// The given inputs, and seeded random ones for the rest: floats from 0 to 1, and integers of 0 or
/// 1. An open axis gets the size 1, or else the smallest that the model accepts.
KERF_API TensorMap sample_inputs(const Pipeline& model, const SampleOptions& options = {});

}  // namespace kerf
