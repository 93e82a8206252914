#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace kerf {

class MappedFile;

/// A read-only range of bytes that keeps its source alive: a mapped file, or memory.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::string contents);
  Bytes(std::string_view view, std::shared_ptr<const void> owner)
      : view_(view), owner_(std::move(owner)) {}

  /// Maps a whole file. Nothing is read until it is touched.
  static Bytes map_file(const std::filesystem::path& path);
  /// Maps the whole of an open file. The descriptor stays the caller's, who may close it at once.
  static Bytes map_file(int descriptor);

  std::string_view view() const { return view_; }
  const char* data() const { return view_.data(); }
  size_t size() const { return view_.size(); }
  const std::shared_ptr<const void>& owner() const { return owner_; }

  /// Null for memory.
  const MappedFile* file() const { return file_; }
  size_t file_offset() const;

  /// `part` must lie within view().
  Bytes slice(std::string_view part) const;

  /// Takes a mapped file's pages out of the process's memory. They return when next touched.
  void release_pages() const;

 private:
  static Bytes all_of(const std::shared_ptr<MappedFile>& file);

  std::string_view view_;
  std::shared_ptr<const void> owner_;
  const MappedFile* file_ = nullptr;
};

}  // namespace kerf
