#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "base/bytes.h"
#include "format/file_source.h"
#include "format/reading_faults.h"

namespace kerf {

/// The data files beside a model. Each is mapped once, however many tensors it holds.
class ExternalData {
 public:
  /// For a model that came from memory, and so has no folder.
  ExternalData() = default;
  ExternalData(std::filesystem::path model_path, ReadingFaults* faults, FileSource source)
      : model_path_(std::move(model_path)), faults_(faults), source_(std::move(source)) {}

  /// Where the readers that use this note faults, or null if they are to throw.
  ReadingFaults* faults() const { return faults_; }

  /// The `size` bytes that a tensor's external_data entries point to. Refuses a location outside
  /// the model's folder, and a range outside the file.
  Bytes locate(const std::map<std::string, std::string>& entries, size_t size);

 private:
  const Bytes& file(const std::string& location);

  std::optional<std::filesystem::path> model_path_;
  ReadingFaults* faults_ = nullptr;
  FileSource source_;
  std::map<std::string, Bytes> files_;
};

}  // namespace kerf
