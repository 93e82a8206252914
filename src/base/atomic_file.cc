#include "base/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "base/fail.h"

namespace kerf {
namespace {

constexpr size_t kBufferBytes = size_t{1} << 16;

}  // namespace

std::filesystem::path temporary_beside(const std::filesystem::path& destination) {
  std::random_device entropy;
  return destination.parent_path() / fmt::format(".kerf-{:08x}{:08x}.tmp", entropy(), entropy());
}

AtomicFile::AtomicFile(std::filesystem::path destination, const std::filesystem::path& interim)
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
  descriptor_ = open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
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

void AtomicFile::start_write_back() {
  write_through(std::exchange(buffer_, {}));
#ifdef SYNC_FILE_RANGE_WRITE
  sync_file_range(descriptor_, static_cast<off_t>(written_back_), 0, SYNC_FILE_RANGE_WRITE);
#endif
  written_back_ = size_;
}

void AtomicFile::read_back(size_t offset, std::span<char> out) const {
  for (size_t done = 0; done < out.size();) {
    const ssize_t count =
        pread(descriptor_, &out[done], out.size() - done, static_cast<off_t>(offset + done));
    if (count == 0 || (count < 0 && errno != EINTR)) fail_with(count == 0 ? EIO : errno);
    if (count > 0) done += static_cast<size_t>(count);
  }
}

void AtomicFile::finish() {
  if (descriptor_ < 0) return;
  write_through(std::exchange(buffer_, {}));
  if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0) fail_with(errno);
}

void AtomicFile::commit() {
  finish();
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_with(errno);
  temporary_.clear();
}

void AtomicFile::commit_unsynced() {
  write_through(std::exchange(buffer_, {}));
  if (close(std::exchange(descriptor_, -1)) != 0) fail_with(errno);
  commit();
}

void AtomicFile::write_through(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with(errno);
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
}

void AtomicFile::fail_with(int error) const {
  fail(ErrorCode::File, "cannot write {}: {}", quote(destination_.string()),
       error == ENOENT ? "its folder does not exist; create it first"
                       : std::generic_category().message(error));
}

}  // namespace kerf
