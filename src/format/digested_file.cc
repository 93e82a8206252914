#include "format/digested_file.h"

#include <algorithm>
#include <vector>

#include "base/mapped_file.h"
#include "format/sha256.h"

namespace kerf {
namespace {

/// It stays in a core's cache between being read and being hashed.
constexpr size_t kReadBytes = size_t{256} << 10;
/// The disk and the hashing start on each part of this size while the next is written.
constexpr size_t kHandOverBytes = size_t{4} << 20;

}  // namespace

DigestedFile::DigestedFile(const std::filesystem::path& destination,
                           const std::filesystem::path& interim, const Message& contents)
    : file_(destination, interim) {
  // A small file is not worth a thread, and is hashed by commit().
  const bool is_small = contents.size() < kHandOverBytes;
  digest_ = std::async(is_small ? std::launch::deferred : std::launch::async,
                       &DigestedFile::follow_writer, this);
  try {
    contents.write_to([&](std::string_view bytes) {
      file_.write(bytes);
      if (file_.size() - readable_bytes_ < kHandOverBytes) return;
      file_.start_write_back();
      announce(Phase::Writing);
    });
    file_.start_write_back();
  } catch (...) {
    announce(Phase::Abandoned);
    throw;
  }
  announce(Phase::Written);
}

DigestedFile::~DigestedFile() { announce(Phase::Abandoned); }

std::string DigestedFile::commit() {
  std::string digest = digest_.get();
  file_.commit();
  return digest;
}

void DigestedFile::announce(Phase phase) {
  const std::scoped_lock lock(mutex_);
  phase_ = phase;
  readable_bytes_ = file_.size();
  announced_.notify_one();
}

std::string DigestedFile::follow_writer() {
  Sha256 digest;
  std::vector<char> buffer;
  for (size_t hashed = 0;; hashed += buffer.size()) {
    std::unique_lock lock(mutex_);
    announced_.wait(lock, [&] { return hashed < readable_bytes_ || phase_ != Phase::Writing; });
    if (phase_ == Phase::Abandoned || hashed == readable_bytes_) return digest.finish();
    buffer.resize(std::min(kReadBytes, readable_bytes_ - hashed));
    lock.unlock();
    file_.read_back(hashed, buffer);
    digest.update({buffer.data(), buffer.size()});
  }
}

std::string digest_of_file(const std::filesystem::path& path) {
  const MappedFile file(path);
  const MappedFile::Reader reader(file);
  Sha256 digest;
  std::vector<char> buffer(std::min(kReadBytes, file.view().size()));
  for (size_t hashed = 0; hashed < file.view().size(); hashed += kReadBytes) {
    const std::string_view part = file.view().substr(hashed, kReadBytes);
    reader.copy(part, buffer.data());
    digest.update({buffer.data(), part.size()});
  }
  return digest.finish();
}

}  // namespace kerf
