#pragma once

#include "kerf/pipeline.h"
#include "kerf/split_options.h"

namespace kerf {

/// What split() returns.
struct Split {
  /// Ready for a Session, or for Pipeline::save().
  Pipeline pipeline;
  SplitReport report;
};

/// Cuts a model into stages of standard ONNX, and finds every tensor that must cross between them.
/// No weight is copied and no file written.
KERF_API Split split(const Model& model, const SplitOptions& options = {});

/// What extract() and merge() return.
struct ModelResult {
  Model model;
  ModelReport report;
};

/// The network between some tensors, verified against the whole. If the new inputs are not enough,
/// the Error names the tensors that are missing.
KERF_API ModelResult extract(const Model& model, const ExtractOptions& options);

/// The stages as one model, verified against them. What several stages repeat is there once.
KERF_API ModelResult merge(const Pipeline& pipeline, const VerifyOptions& verify = {});

/// A pipeline of models that pass tensors by name. Throws unless each gets its inputs.
KERF_API Pipeline chain(const std::vector<Model>& stages, std::vector<std::string> inputs,
                        std::vector<std::string> outputs);

}  // namespace kerf
