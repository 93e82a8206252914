#pragma once

#include <filesystem>

#include "base/bytes.h"
#include "format/file_source.h"
#include "format/reading_faults.h"
#include "graph/model.h"

namespace kerf {

/// Maps an ONNX file and its external data. Weights stay views into the files.
ModelDefinition read_onnx(const std::filesystem::path& path, ReadingFaults* faults = nullptr,
                          const FileSource& source = {});

/// Reads a model from memory, which its weights keep alive. It cannot have external data.
ModelDefinition read_onnx(const Bytes& contents);

}  // namespace kerf
