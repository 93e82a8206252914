#pragma once

#include "graph/model.h"
#include "providers/delegate/delegate.h"
#include "providers/onnxruntime/library.h"

namespace kerf::onnxruntime {

/// A model's message, which is small: it declares large weights as external data.
std::string message_of(ModelDefinition& model);

/// Opens that message. The weights come from where they lie in memory, so the library's copy is the
/// only one that lasts.
Owned<OrtSession> open_with_weights(const Library& library, const ModelDefinition& model,
                                    const std::string& message, OrtSessionOptions& options);

/// Runs a piece in a session of its model, whose inputs are the piece's and then `constants`. The
/// library and the piece must outlive the result.
std::unique_ptr<Executable> piece_runner(const Library& library, const Graph& piece,
                                         const Graph& model, std::vector<Tensor> constants,
                                         std::shared_ptr<OrtSession> session);

}  // namespace kerf::onnxruntime
