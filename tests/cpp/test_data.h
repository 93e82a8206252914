#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <vector>

namespace kerf {

/// A path within the source's tests/, to which the build puts a link beside this program.
inline std::filesystem::path test_data(const std::filesystem::path& name) {
  return std::filesystem::path(testing::internal::GetArgvs().front()).parent_path() / "data" / name;
}

inline std::vector<std::filesystem::path> sorted_entries(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths(std::filesystem::directory_iterator(folder), {});
  std::ranges::sort(paths);
  return paths;
}

}  // namespace kerf
