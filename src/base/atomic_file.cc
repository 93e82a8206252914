#include "base/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include <algorithm>
#include "base/fail.h"
#include "base/stop.h"

namespace kerf {
namespace {

constexpr size_t kBufferBytes = size_t{1} << 16;

}  // namespace

std::filesystem::path temporary_beside(const std::filesystem::path& destination) {
  std::random_device entropy;
  return destination.parent_path() / fmt::format(".kerf-{:08x}{:08x}.tmp", entropy(), entropy());
}

AtomicFile::AtomicFile(std::filesystem::path destination, const std::filesystem::path& interim,
                       Readers readers)
    : destination_(std::move(destination)),
      target_(interim.empty() ? destination_ : interim),
      temporary_(temporary_beside(target_)) {
  struct stat existing{};
  const bool replaces = stat(destination_.c_str(), &existing) == 0;
  if (replaces && !S_ISREG(existing.st_mode)) {
    fail(ErrorCode::File, "cannot write {}: it is a folder, a pipe or a device; name a file",
         quote(destination_.string()));
  }
  const mode_t mode = replaces ? existing.st_mode & 0777 : 0666;
  descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                     readers == Readers::OwnerOnly ? 0600 : mode);
  if (descriptor_ < 0) fail_with(errno);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  size_ += bytes.size();
  if (buffer_.size() + bytes.size() <= kBufferBytes) {
    buffer_ += bytes;
    return;
  }
  write_through(std::exchange(buffer_, {}));
  write_through(bytes);
}

void AtomicFile::reserve([[maybe_unused]] size_t bytes) const {
#ifdef FALLOC_FL_KEEP_SIZE
  fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(bytes));
#endif
}

void AtomicFile::write_direct(std::string_view bytes) {
  write_through(std::exchange(buffer_, {}));
  size_ += bytes.size();
#ifdef O_DIRECT
  if (fcntl(descriptor_, F_SETFL, O_DIRECT) == 0) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
    if (fcntl(descriptor_, F_SETFL, 0) != 0) fail_with(errno);
  }
#endif
  // What was refused goes the usual way, which meets any real fault again.
  write_through(bytes);
}

void AtomicFile::finish() {
  if (descriptor_ < 0) return;
  write_through(std::exchange(buffer_, {}));
  if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0) fail_with(errno);
  Stop::check();
}

void AtomicFile::commit() {
  finish();
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_with(errno);
  temporary_.clear();
}

void AtomicFile::commit_as_new() { publish_also_as(target_); }

void AtomicFile::publish_also_as(const std::filesystem::path& path) {
  finish();
  std::error_code error;
  std::filesystem::create_hard_link(temporary_, path, error);
  // Not every file system has links.
  if (error && error != std::errc::file_exists) std::filesystem::copy_file(temporary_, path, error);
  if (error == std::errc::file_exists)
    fail(ErrorCode::File, "{} exists already; move it away, or choose another name",
         quote(path.string()));
  if (!error) return;
  unlink(path.c_str());
  fail_with(error.value());
}

void AtomicFile::commit_unsynced() {
  write_through(std::exchange(buffer_, {}));
  if (close(std::exchange(descriptor_, -1)) != 0) fail_with(errno);
  commit();
}

void AtomicFile::write_through(std::string_view bytes) {
  constexpr size_t kMostAtOnce = size_t{64} << 20;
  while (!bytes.empty()) {
    Stop::check();
    const ssize_t written = ::write(descriptor_, bytes.data(), std::min(bytes.size(), kMostAtOnce));
    if (written < 0 && errno != EINTR) fail_with(errno);
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
}

void AtomicFile::fail_with(int error) const {
  fail(ErrorCode::File, "cannot write {}: {}", quote(destination_.string()),
       error == ENOENT   ? "its folder does not exist; create it first"
       : error == ENOSPC ? "the disk is full; free some space, or write elsewhere"
                         : std::generic_category().message(error));
}

}  // namespace kerf
