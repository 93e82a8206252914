#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kerf/tensor.h"

namespace kerf::quantizer {

/// The sample inputs in a folder and in the folders directly inside it, in the order of their
/// names.
///
/// An .npz file is a sample. So is a .npy or a .pb file if the model has one input, and else all
/// those of one folder together. Hidden files and ONNX's output_N.pb are passed over.
class SampleFolder {
 public:
  /// `inputs` are those that the model requires. Throws if there is no sample.
  SampleFolder(const std::filesystem::path& folder, std::vector<std::string> inputs);

  size_t size() const { return samples_.size(); }
  /// A sample's file, or the folder of its files.
  std::string place(size_t index) const;
  TensorMap read(size_t index) const;

 private:
  /// Returns the folders inside.
  std::vector<std::string> add_files_of(const std::filesystem::path& folder);
  /// The input for a file's only tensor, which the file calls `stored_name`.
  std::string input_for(const std::string& file, const std::string& stored_name) const;

  std::vector<std::string> inputs_;
  /// The files of each.
  std::vector<std::vector<std::string>> samples_;
};

}  // namespace kerf::quantizer
