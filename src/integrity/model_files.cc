#include "integrity/model_files.h"

#include <map>

#include "integrity/magic.h"
#include "pipeline/pipeline_file.h"

namespace kerf {

namespace fs = std::filesystem;

fs::path main_file(const fs::path& path) {
  return names_pipeline(path) ? manifest_path_of(path) : path;
}

std::string name_beside(const fs::path& main, const fs::path& file) {
  const fs::path folder = fs::absolute(main).parent_path().lexically_normal();
  return fs::absolute(file).lexically_normal().lexically_relative(folder).generic_string();
}

std::vector<NamedFile> files_of_model(const fs::path& path) {
  const fs::path main = main_file(path);
  std::vector<NamedFile> files;
  std::map<std::string, size_t> indices;
  const auto record = [&](const fs::path& file) {
    const std::string name = name_beside(main, file);
    if (!indices.contains(name)) {
      files.push_back({name, Bytes::map_file(file)});
      indices[name] = files.size() - 1;
    }
    return files[indices.at(name)].contents;
  };
  if (!is_encrypted(record(main).view())) open_pipeline(main, false, {.open = record});
  return files;
}

}  // namespace kerf
