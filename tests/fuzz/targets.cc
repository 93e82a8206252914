#include "targets.h"

#include <unistd.h>

#include <map>
#include <vector>

namespace kerf::fuzz {
namespace {

struct ScratchFolders {
  ~ScratchFolders() {
    std::error_code ignored;
    for (const std::filesystem::path& path : paths) std::filesystem::remove_all(path, ignored);
  }

  std::vector<std::filesystem::path> paths;
};

}  // namespace

Target find_target(std::string_view name) {
  const std::map<std::string_view, Target> targets = {
      {"reader", reader},     {"engine", engine}, {"tools", tools},        {"arrays", arrays},
      {"pipeline", pipeline}, {"cache", cache},   {"encrypted", encrypted}};
  return targets.contains(name) ? targets.at(name) : nullptr;
}

void run(Target target, std::string_view input) {
  attempt([&] { target(input); });
}

Bytes exact_copy(std::string_view input) {
  const auto copy = std::make_shared<std::vector<char>>(input.begin(), input.end());
  return {{copy->data(), copy->size()}, copy};
}

std::filesystem::path scratch_folder(std::string_view name) {
  static ScratchFolders folders;
  const std::filesystem::path path = std::filesystem::temp_directory_path() /
                                     ("kerf-" + std::string(name) + std::to_string(getpid()));
  std::filesystem::remove_all(path);
  std::filesystem::create_directories(path);
  return folders.paths.emplace_back(path);
}

}  // namespace kerf::fuzz
