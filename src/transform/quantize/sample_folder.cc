#include "transform/quantize/sample_folder.h"

#include <algorithm>

#include "base/fail.h"
#include "base/glob.h"
#include "base/parse_number.h"
#include "base/text.h"
#include "kerf/tensor_files.h"

namespace kerf::quantizer {

namespace fs = std::filesystem;

SampleFolder::SampleFolder(const fs::path& folder, std::vector<std::string> inputs)
    : inputs_(std::move(inputs)) {
  if (!fs::is_directory(folder)) {
    fail(ErrorCode::File, "{} is no folder; give one with sample inputs in .npy, .npz or .pb files",
         quote(folder.string()));
  }
  for (const std::string& inner : add_files_of(folder)) add_files_of(inner);
  if (samples_.empty()) {
    fail(ErrorCode::InvalidInput,
         "{} has no .npy, .npz or .pb files; save real inputs there with numpy.savez, prepared as "
         "the model takes them",
         quote(folder.string()));
  }
}

std::vector<std::string> SampleFolder::add_files_of(const fs::path& folder) {
  std::vector<std::string> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with('.') && !matches_glob("output_*.pb", name))
      paths.push_back(entry.path().string());
  }
  std::sort(paths.begin(), paths.end());
  std::vector<std::string> folders;
  std::vector<std::string> parts;
  for (const std::string& path : paths) {
    const bool has_one_tensor = path.ends_with(".npy") || path.ends_with(".pb");
    if (fs::is_directory(path)) {
      folders.push_back(path);
    } else if (has_one_tensor && inputs_.size() > 1) {
      parts.push_back(path);
    } else if (has_one_tensor || path.ends_with(".npz")) {
      samples_.push_back({path});
    }
  }
  if (!parts.empty()) samples_.push_back(parts);
  return folders;
}

std::string SampleFolder::place(size_t index) const {
  const std::vector<std::string>& files = samples_[index];
  return files.size() == 1 ? files[0] : fs::path(files[0]).parent_path().string();
}

std::string SampleFolder::input_for(const std::string& file, const std::string& stored_name) const {
  if (inputs_.size() == 1) return inputs_[0];
  const std::string stem = fs::path(file).stem().string();
  for (const std::string& name : {stored_name, stem}) {
    if (std::ranges::count(inputs_, name) > 0) return name;
  }
  constexpr std::string_view kPrefix = "input_";
  size_t position = 0;
  if (stem.starts_with(kPrefix) && parse_number(stem.substr(kPrefix.size()), position) &&
      position < inputs_.size()) {
    return inputs_[position];
  }
  fail(ErrorCode::InvalidInput,
       "{} is named after none of the inputs {}; save each sample as an .npz file with those names",
       quote(file), quote_list(inputs_));
}

TensorMap SampleFolder::read(size_t index) const {
  TensorMap sample;
  for (const std::string& file : samples_[index]) {
    const TensorMap tensors = load_tensors(file);
    for (const auto& [name, tensor] : tensors) {
      const std::string input = tensors.size() == 1 ? input_for(file, name) : name;
      if (sample.emplace(input, tensor).second) continue;
      fail(ErrorCode::InvalidInput,
           "{} has several files for the input {}; give each sample a folder or an .npz file",
           quote(place(index)), quote(input));
    }
  }
  return sample;
}

}  // namespace kerf::quantizer
