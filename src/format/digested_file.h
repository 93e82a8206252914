#pragma once

#include <condition_variable>
#include <filesystem>
#include <future>
#include <mutex>
#include <string>

#include "base/atomic_file.h"
#include "format/message.h"

namespace kerf {

/// A file that is written along with its SHA-256 digest.
///
/// Hashing is slower than copying. So a thread of the file's own follows the writer, and hashes
/// what it reads back from the system's cache, while the writer may go on to the next file.
class DigestedFile {
 public:
  /// Returns once the system has all of `contents`. The paths are as AtomicFile takes them.
  DigestedFile(const std::filesystem::path& destination, const std::filesystem::path& interim,
               const Message& contents);
  /// Stops the thread, and removes the file unless it is committed.
  ~DigestedFile();

  /// Waits for the hashing and for the disk, and returns the digest. Call it once.
  std::string commit();

 private:
  enum class Phase { Writing, Written, Abandoned };

  void announce(Phase phase);
  std::string follow_writer();

  AtomicFile file_;
  std::mutex mutex_;
  std::condition_variable announced_;
  Phase phase_ = Phase::Writing;
  size_t readable_bytes_ = 0;
  /// Last, since its end waits for the thread.
  std::future<std::string> digest_;
};

/// The SHA-256 digest of a file, in lower-case hexadecimal. It takes little memory.
std::string digest_of_file(const std::filesystem::path& path);

}  // namespace kerf
