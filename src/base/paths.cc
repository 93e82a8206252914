#include "base/paths.h"

#include "base/fail.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

bool leaves_its_base(const fs::path& relative) {
  return relative.empty() || relative.is_absolute() || *relative.begin() == "..";
}

fs::path resolved(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

bool resolves_inside(const fs::path& path, const fs::path& referrer) {
  const fs::path target = resolved(path);
  return !leaves_its_base(target.lexically_relative(resolved(referrer.parent_path() / "."))) ||
         !leaves_its_base(target.lexically_relative(resolved(referrer).parent_path()));
}

}  // namespace

fs::path path_beside(const fs::path& referrer, const std::string& name) {
  const fs::path relative = fs::path(name).lexically_normal();
  fs::path path = referrer.parent_path() / relative;
  if (name.find('\0') != std::string::npos || leaves_its_base(relative) ||
      !resolves_inside(path, referrer)) {
    fail(ErrorCode::InvalidModel,
         "the location {} is outside the folder of {}; keep the files together, under relative "
         "names",
         quote(name), quote(referrer.filename().string()));
  }
  return path;
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent);
}

}  // namespace kerf
