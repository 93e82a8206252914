#pragma once

#include "graph/model.h"
#include "providers/delegate/delegate.h"
#include "providers/onnxruntime/library.h"

namespace kerf::onnxruntime {

/// Opens a model whose inputs and outputs have shapes. The library must outlive the result.
std::unique_ptr<Executable> open_piece(const Library& library, ModelDefinition model,
                                       OrtSessionOptions& options);

}  // namespace kerf::onnxruntime
