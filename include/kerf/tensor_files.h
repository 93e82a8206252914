#pragma once

#include <filesystem>

#include "kerf/export.h"
#include "kerf/tensor.h"

namespace kerf {

/// Reads a .npy, an .npz or an ONNX TensorProto (.pb), whichever the file's contents are.
/// A tensor that the file does not name is called "".
KERF_API TensorMap load_tensors(const std::filesystem::path& path);

/// Writes an .npz file, which numpy.load reads.
KERF_API void save_tensors(const TensorMap& tensors, const std::filesystem::path& path);

}  // namespace kerf
