#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace kerf {

/// A file that appears whole or not at all. It is written under a temporary name beside its
/// destination, so a file that it replaces stays intact until commit(), and mappings of it beyond.
class AtomicFile {
 public:
  enum class Readers { AsUsual, OwnerOnly };

  /// With an `interim` path, commit() puts the file there, for someone else to move on.
  explicit AtomicFile(std::filesystem::path destination, const std::filesystem::path& interim = {},
                      Readers readers = Readers::AsUsual);
  /// Removes the temporary file, unless committed.
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);
  size_t size() const { return size_; }

  /// Hints at the size that it will have, so that the file system can place it in one piece.
  void reserve(size_t bytes) const;

  /// Like write(), but straight to the disk where the system allows, which takes a quarter of the
  /// processor's time and leaves nothing for finish() to wait for. It allows that only for whole
  /// pages of memory that go to whole pages of the file.
  void write_direct(std::string_view bytes);

  /// Puts everything on the disk. After it, only commit()'s rename is left to fail.
  void finish();
  void commit();
  /// Throws in place of replacing a file.
  void commit_as_new();
  /// Finishes the file, and gives it a second, new name at once.
  void publish_also_as(const std::filesystem::path& path);
  /// Does not wait for the disk, so a power cut may leave the file damaged. It is for files that
  /// are checked when read, and can be made again.
  void commit_unsynced();

 private:
  void write_through(std::string_view bytes);
  [[noreturn]] void fail_with(int error) const;

  std::filesystem::path destination_;
  /// Where commit() puts it.
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  std::string buffer_;
  size_t size_ = 0;
};

/// A hidden name beside `destination` that no other writer, in any process, uses.
std::filesystem::path temporary_beside(const std::filesystem::path& destination);

}  // namespace kerf
