#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace kerf {

class Team;

/// The system maps the pages around one that is touched too, as far as a multiple of this.
inline constexpr size_t kMappingGranule = size_t{2} << 20;

/// A whole file, mapped read-only. Nothing is read until it is touched.
class MappedFile {
 public:
  class Reader;

  explicit MappedFile(const std::filesystem::path& path);
  /// Keeps a duplicate of the descriptor, since no path need lead to the file.
  explicit MappedFile(int descriptor);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view view() const { return view_; }
  /// Absolute, or only a description if the file was given by its descriptor.
  const std::filesystem::path& path() const { return path_; }

  /// Tells this file, as it was when mapped, from every other file and every other state of it.
  /// That holds once settle() has returned.
  const std::string& version() const { return version_; }

  /// File times advance in ticks, and two changes within one look alike. If the file has only just
  /// been written, this waits for the tick's end, or else makes version() unlike any other.
  void settle();

  /// Throws if the file has been written to since it was mapped. Replacing or removing it is no
  /// change: the mapping keeps the old one.
  void require_unchanged() const;

  /// Maps all pages at once, which is faster than touching them. Returns whether it had to wait for
  /// the disk.
  bool populate(Team& team) const;

  /// Takes a part of view(), and the pages around it, out of the process's memory. They return when
  /// next touched.
  void release_pages(std::string_view part) const;

 private:
  struct State {
    uint64_t device;
    uint64_t inode;
    int64_t size;
    /// In nanoseconds: when its contents were last written, and when anything about it last was.
    int64_t written;
    int64_t changed;
  };

  void map(int descriptor);
  /// Whether `now` is a state of this file. Throws if it is, and the contents have changed.
  bool is_this_file(const State& now) const;

  std::filesystem::path path_;
  /// Negative if the file was given by its path.
  int descriptor_ = -1;
  std::string_view view_;
  State state_{};
  std::string version_;
};

/// Copies parts of a mapped file without bringing their pages into the process. Thread-safe.
class MappedFile::Reader {
 public:
  /// Throws as require_unchanged() does.
  explicit Reader(const MappedFile& file);
  ~Reader();
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  /// `part` must lie within the file's view().
  void copy(std::string_view part, void* out) const;

 private:
  const MappedFile& file_;
  /// Negative if the path leads to the file no longer.
  int descriptor_;
};

/// Asks the system to start reading a file into its cache. It does nothing if there is none.
void read_ahead(const std::filesystem::path& path);

}  // namespace kerf
