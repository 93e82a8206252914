#pragma once

#include <string>

#include "base/atomic_file.h"
#include "format/digest.h"
#include "format/message.h"
#include "kerf/verification.h"

namespace kerf {

/// Passes on bytes in small pieces. Those of a mapped file are read without mapping their pages.
void read_in_pieces(const Bytes& contents, ByteSink sink);

/// While it lives, `progress` is told how much of `total_bytes` this thread has read from files
/// with read_in_pieces(). Both `progress` and `task` must outlive it.
class ReadingProgress {
 public:
  ReadingProgress(const Progress& progress, std::string_view task, size_t total_bytes);
  ~ReadingProgress();
  ReadingProgress(const ReadingProgress&) = delete;
  ReadingProgress& operator=(const ReadingProgress&) = delete;

  void advance(size_t bytes);

 private:
  const Progress& progress_;
  std::string_view task_;
  size_t total_bytes_;
  size_t read_bytes_ = 0;
  ReadingProgress* outer_;
};

/// In lower-case hexadecimal. It takes little memory.
std::string digest_of(const Bytes& contents,
                      Digest::Algorithm algorithm = Digest::Algorithm::Sha256);

/// Writes `contents` to a file that is still empty, and returns their digest. Hashing takes about
/// as long as a fast disk does, so each block is hashed while the one before it is being written.
std::string write_with_digest(const Message& contents, AtomicFile& file);

}  // namespace kerf
