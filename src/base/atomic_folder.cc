#include "base/atomic_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <ranges>
#include <system_error>
#include <utility>

#include "base/atomic_file.h"
#include "base/fail.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHiddenPrefix = ".kerf-";
constexpr std::string_view kHiddenExtension = ".partial";

void require_success(std::error_code error, std::string_view action, const fs::path& path) {
  if (error)
    fail(ErrorCode::File, "cannot {} {}: {}", action, quote(path.string()), error.message());
}

/// The path without the "/" or "/." at its end, so that its parent is the folder around it.
fs::path without_final_slash(fs::path path) {
  while (path.has_relative_path() && (!path.has_filename() || path.filename() == "."))
    path = path.parent_path();
  return path.empty() ? "." : path;
}

fs::path parent_of(const fs::path& path) { return without_final_slash(path.parent_path()); }

bool is_taken(const fs::path& path) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path, absent));
}

}  // namespace

/// A folder's descriptor. Where a file system cannot lock or sync folders, neither is done.
class AtomicFolder::OpenFolder {
 public:
  explicit OpenFolder(const fs::path& path)
      : descriptor_(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}
  ~OpenFolder() {
    if (descriptor_ < 0) return;
    flock(descriptor_, LOCK_UN);  // Or a child that was forked meanwhile would keep the lock.
    close(descriptor_);
  }
  OpenFolder(const OpenFolder&) = delete;
  OpenFolder& operator=(const OpenFolder&) = delete;

  /// The lock lasts until this ends, or the process does.
  void lock() const {
    while (flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) continue;
  }
  bool try_lock() const { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0; }

  /// Puts the changes of its entries on the disk, so that a power cut cannot reorder them.
  void sync() const { fsync(descriptor_); }

 private:
  int descriptor_;
};

AtomicFolder::AtomicFolder(const fs::path& destination)
    : destination_(without_final_slash(destination)) {
  std::error_code error;
  is_new_ = !fs::is_directory(destination_, error);
  if (is_new_ && is_taken(destination_)) {
    fail(ErrorCode::File, "cannot create the folder {}: a file has that name; choose another",
         quote(destination_.string()));
  }
  // An existing folder may be a file system of its own, or have a parent that is read-only.
  const fs::path site = is_new_ ? parent_of(destination_) : destination_;
  remove_abandoned(site);
  hidden_ = temporary_beside(site / "").replace_extension(kHiddenExtension);
  fs::create_directories(hidden_, error);
  require_success(error, is_new_ ? "create the folder" : "write to the folder", destination_);
  claim_ = std::make_unique<OpenFolder>(hidden_);
  claim_->lock();
}

AtomicFolder::~AtomicFolder() {
  std::error_code ignored;
  fs::remove_all(hidden_, ignored);
}

void AtomicFolder::remove_abandoned(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const fs::path& path = entry.path();
    // An empty one may be so new that its writer has yet to lock it.
    if (!path.filename().string().starts_with(kHiddenPrefix) ||
        path.extension() != kHiddenExtension || fs::is_empty(path, ignored))
      continue;
    if (const OpenFolder candidate(path); candidate.try_lock()) fs::remove_all(path, ignored);
  }
}

fs::path AtomicFolder::add(const std::string& name) {
  std::error_code absent;
  const fs::file_status existing = fs::status(destination_ / name, absent);
  if (fs::exists(existing) && !fs::is_regular_file(existing)) {
    fail(ErrorCode::File, "cannot write {}: it is a folder, a pipe or a device; move it away",
         quote((destination_ / name).string()));
  }
  const std::scoped_lock lock(mutex_);
  return hidden_ / names_.emplace_back(name);
}

void AtomicFolder::commit(FunctionRef<std::vector<std::string>()> obsolete) {
  if (is_new_) {
    claim_->sync();
    std::error_code error;
    fs::rename(hidden_, destination_, error);
    if (!error) return OpenFolder(parent_of(destination_)).sync();
    // Another writer may have made the folder meanwhile.
    if (std::error_code absent; !fs::is_directory(destination_, absent))
      require_success(error, "create the folder", destination_);
  }
  merge(obsolete);
}

void AtomicFolder::merge(FunctionRef<std::vector<std::string>()> obsolete) {
  const OpenFolder folder(destination_);
  folder.lock();
  std::vector<std::string> leaving = obsolete();
  leaving.insert(leaving.end(), names_.begin(), names_.end());

  std::vector<std::pair<fs::path, fs::path>> moves;
  const auto move = [&](const fs::path& from, const fs::path& to, const std::string& name) {
    std::error_code error;
    fs::rename(from, to, error);
    require_success(error, "replace", destination_ / name);
    moves.emplace_back(from, to);
    if (name == names_.back()) folder.sync();
  };
  try {
    // Old files are only moved aside, which takes no time and can be undone.
    for (const std::string& name : std::views::reverse(leaving)) {
      if (is_taken(destination_ / name))
        move(destination_ / name, hidden_ / fmt::format(".old{}", moves.size()), name);
    }
    for (const std::string& name : names_) {
      if (name == names_.back()) folder.sync();
      move(hidden_ / name, destination_ / name, name);
    }
  } catch (...) {
    std::error_code error;
    for (; !moves.empty() && !error; moves.pop_back())
      fs::rename(moves.back().second, moves.back().first, error);
    throw;
  }
}

}  // namespace kerf
