#pragma once

#include <filesystem>
#include <string>

#include "format/message.h"
#include "graph/model.h"

namespace kerf {

/// Smaller weights never move out: other readers want shapes and scalars inside the model.
inline constexpr size_t kSmallestExternal = 1024;

/// A model as it will lie on the disk. Weights are not read until the messages are written.
struct EncodedModel {
  Message model;
  /// The contents of the external data file, or empty if the model needs none.
  Message data;
};

/// Weights that were external stay so, in one file named `data_file`. If the model would pass
/// protobuf's limit of 2 GiB, or if its header asks for it, all but the smallest weights go there.
EncodedModel encode_onnx(const ModelDefinition& model, const std::string& data_file);

/// The model with all its weights inside. Throws if that passes 2 GiB.
Message encode_self_contained(const ModelDefinition& model);

/// The name of the external data file that goes with a model's file.
std::string data_file_name(const std::filesystem::path& model_path);

/// Saves the model, and its external data if any. `path` may be the file that it was read from.
void write_onnx(const ModelDefinition& model, const std::filesystem::path& path);

}  // namespace kerf
