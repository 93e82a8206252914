#include "format/file_digest.h"

#include <algorithm>
#include <future>
#include <utility>
#include <vector>

#include "base/mapped_file.h"
#include "base/memory.h"
#include "base/stop.h"

namespace kerf {
namespace {

/// It stays in a core's cache between being read and being hashed.
constexpr size_t kPieceBytes = size_t{256} << 10;
constexpr size_t kBlockBytes = size_t{2} << 20;

thread_local ReadingProgress* reading_progress = nullptr;

/// Gathers bytes into blocks of whole pages, and writes each on another thread.
class BlockWriter {
 public:
  explicit BlockWriter(AtomicFile& file) : file_(file) {}

  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      const size_t count = bytes.copy(filling() + filled_, kBlockBytes - filled_);
      bytes.remove_prefix(count);
      filled_ += count;
      if (filled_ == kBlockBytes) send_block();
    }
  }

  void finish() {
    await_block();
    file_.write({filling(), filled_});
  }

 private:
  char* filling() const { return reinterpret_cast<char*>(filling_.get()); }

  void send_block() {
    await_block();
    const std::string_view block(filling(), kBlockBytes);
    written_ = std::async([this, block] { file_.write_direct(block); });
    std::swap(filling_, sent_);
    filled_ = 0;
  }

  void await_block() {
    if (written_.valid()) written_.get();
  }

  AtomicFile& file_;
  std::shared_ptr<std::byte> filling_ = allocate_pages(kBlockBytes);
  std::shared_ptr<std::byte> sent_ = allocate_pages(kBlockBytes);
  size_t filled_ = 0;
  /// Last, since its end waits for the thread that reads `sent_`.
  std::future<void> written_;
};

}  // namespace

void read_in_pieces(const Bytes& contents, ByteSink sink) {
  if (!contents.file()) return sink(contents.view());
  const MappedFile::Reader reader(*contents.file());
  std::vector<char> buffer(std::min(kPieceBytes, contents.size()));
  for (size_t done = 0; done < contents.size(); done += kPieceBytes) {
    Stop::check();
    const std::string_view piece = contents.view().substr(done, kPieceBytes);
    reader.copy(piece, buffer.data());
    sink({buffer.data(), piece.size()});
    if (reading_progress) reading_progress->advance(piece.size());
  }
  contents.file()->require_unchanged();
}

ReadingProgress::ReadingProgress(const Progress& progress, std::string_view task,
                                 size_t total_bytes)
    : progress_(progress),
      task_(task),
      total_bytes_(total_bytes),
      outer_(std::exchange(reading_progress, this)) {}

ReadingProgress::~ReadingProgress() { reading_progress = outer_; }

void ReadingProgress::advance(size_t bytes) {
  if (!progress_ || read_bytes_ == total_bytes_) return;
  read_bytes_ = std::min(read_bytes_ + bytes, total_bytes_);
  progress_(task_, static_cast<double>(read_bytes_) / static_cast<double>(total_bytes_));
}

std::string digest_of(const Bytes& contents, Digest::Algorithm algorithm) {
  Digest digest(algorithm);
  read_in_pieces(contents, [&](std::string_view piece) { digest.update(piece); });
  return digest.finish();
}

std::string write_with_digest(const Message& contents, AtomicFile& file) {
  Digest digest;
  if (contents.size() <= kBlockBytes) {
    const std::string bytes = contents.to_string();
    file.write(bytes);
    digest.update(bytes);
    return digest.finish();
  }
  file.reserve(contents.size());
  BlockWriter writer(file);
  contents.write_to([&](std::string_view bytes) {
    for (size_t done = 0; done < bytes.size(); done += kPieceBytes) {
      Stop::check();
      digest.update(bytes.substr(done, kPieceBytes));
      writer.write(bytes.substr(done, kPieceBytes));
    }
  });
  writer.finish();
  return digest.finish();
}

}  // namespace kerf
