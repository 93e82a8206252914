#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "kerf/export.h"
#include "kerf/reports.h"
#include "kerf/tensor.h"
#include "kerf/tensor_info.h"
#include "kerf/trust.h"

namespace kerf {

struct ModelDefinition;

/// An ONNX model. It never changes, so copies are cheap and threads may share it.
class KERF_API Model {
 public:
  /// Maps a file and its external data, without reading the weights. The files must not be
  /// overwritten in place while the model is in use; replacing them, as save() does, is safe.
  static Model load(const std::filesystem::path& path);

  /// Loads a model and moves it to another opset, as with_opset() does.
  static Model load(const std::filesystem::path& path, int64_t target_opset);

  /// Checks its files as `trust` asks, and decrypts an encrypted model into memory.
  static Model load(const std::filesystem::path& path, const Trust& trust);

  /// Reads a model that has all its weights inside.
  static Model from_bytes(std::string bytes);

  /// Maps such a model from part of an open file, as an Android asset is. A length of 0 stands for
  /// the rest of the file. The descriptor may be closed at once.
  static Model from_descriptor(int descriptor, uint64_t offset = 0, uint64_t length = 0);

  /// Its versions, producer and metadata.
  ModelInfo info() const;
  /// Those that a run must be given.
  std::vector<TensorInfo> inputs() const;
  /// In the order in which a run returns them.
  std::vector<TensorInfo> outputs() const;
  /// Those of the main graph, in an order in which they can run.
  std::vector<NodeInfo> nodes() const;

  /// Those of the main graph. Weights lists every weight.
  std::vector<TensorInfo> initializers() const;
  /// An initializer's elements, read-only. They are copied only if the file's form demands it.
  Tensor initializer(const std::string& name) const;

  /// Writes everything that was read, unknown fields included. External weights go into
  /// `<path>.data`, and so do the large ones of a model over 2 GiB. `path` may be the model's own.
  void save(const std::filesystem::path& path) const;

  /// The model as one protobuf message, with all its weights inside.
  std::string to_bytes() const;

  /// The same model in another version of ONNX's default domain. Unlike convert(), it runs nothing.
  /// If that cannot be expressed, the Error names the nodes in the way and an opset that works.
  Model with_opset(int64_t opset) const;

  /// For Kerf's own use.
  explicit Model(std::shared_ptr<const ModelDefinition> definition)
      : definition_(std::move(definition)) {}
  const std::shared_ptr<const ModelDefinition>& definition() const { return definition_; }

 private:
  std::shared_ptr<const ModelDefinition> definition_;
};

}  // namespace kerf
