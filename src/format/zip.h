#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "base/atomic_file.h"
#include "base/bytes.h"

namespace kerf {

/// The members of a zip archive under 4 GiB, stored or deflated, each checked against its CRC.
std::map<std::string, Bytes> read_zip(const Bytes& archive);

/// Writes a zip archive under 4 GiB, without compression.
class ZipWriter {
 public:
  explicit ZipWriter(const std::filesystem::path& path) : file_(path) {}

  /// Adds a member that consists of `pieces`, one after the other.
  void add(const std::string& name, std::span<const std::string_view> pieces);
  void commit();

 private:
  AtomicFile file_;
  std::string directory_;
  uint32_t count_ = 0;
};

}  // namespace kerf
