#include "format/zip.h"

#include <zlib.h>

#include <cstring>

#include "base/fail.h"

namespace kerf {
namespace {

constexpr std::string_view kLocalHeader = "PK\x03\x04";
constexpr std::string_view kDirectoryEntry = "PK\x01\x02";
constexpr std::string_view kDirectoryEnd = "PK\x05\x06";
constexpr uint32_t kStored = 0;
constexpr uint32_t kDeflated = 8;

[[noreturn]] void fail_on_archive() {
  fail(ErrorCode::InvalidInput,
       "the archive is truncated, damaged or over 4 GiB; write it again with numpy.savez, or use "
       ".npy files");
}

std::string_view range(std::string_view data, size_t offset, size_t length) {
  if (offset > data.size() || length > data.size() - offset) fail_on_archive();
  return data.substr(offset, length);
}

size_t number(std::string_view data, size_t offset, size_t width) {
  uint32_t value = 0;
  std::memcpy(&value, range(data, offset, width).data(), width);
  return value;
}

/// Appends little-endian numbers, each given with its width in bytes.
void append(std::string& out, std::initializer_list<std::pair<size_t, size_t>> numbers) {
  for (const auto& [value, width] : numbers) {
    if (value >= (uint64_t{1} << 8 * width) - 1) {
      fail(ErrorCode::Unsupported, "an .npz file holds under 4 GiB and 65535 tensors; save fewer");
    }
    out.append(reinterpret_cast<const char*>(&value), width);
  }
}

uLong update_crc(uLong crc, std::string_view bytes) {
  return bytes.empty() ? crc
                       : crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

Bytes inflated(std::string_view compressed, size_t size) {
  constexpr size_t kBestRatio = 1032;  // Deflate cannot do better, so a larger size is a lie.
  if (size / kBestRatio > compressed.size()) fail_on_archive();
  std::string contents(size, '\0');
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(compressed.data()));
  stream.avail_in = static_cast<uInt>(compressed.size());
  stream.next_out = reinterpret_cast<Bytef*>(contents.data());
  stream.avail_out = static_cast<uInt>(size);
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const int status = inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  if (status != Z_STREAM_END) fail_on_archive();
  return Bytes(std::move(contents));
}

}  // namespace

std::map<std::string, Bytes> read_zip(const Bytes& archive) {
  const std::string_view data = archive.view();
  const size_t end = data.rfind(kDirectoryEnd);
  if (end == std::string_view::npos) fail_on_archive();
  std::map<std::string, Bytes> members;
  size_t entry = number(data, end + 16, 4);
  for (size_t left = number(data, end + 10, 2); left > 0; --left) {
    if (range(data, entry, 4) != kDirectoryEntry) fail_on_archive();
    const size_t method = number(data, entry + 10, 2);
    const size_t name_length = number(data, entry + 28, 2);
    const size_t local = number(data, entry + 42, 4);
    const size_t start = local + 30 + number(data, local + 26, 2) + number(data, local + 28, 2);
    const std::string_view stored = range(data, start, number(data, entry + 20, 4));
    if (method != kStored && method != kDeflated) fail_on_archive();
    const Bytes member =
        method == kStored ? archive.slice(stored) : inflated(stored, number(data, entry + 24, 4));
    if (update_crc(0, member.view()) != number(data, entry + 16, 4)) fail_on_archive();
    members.emplace(range(data, entry + 46, name_length), member);
    entry += 46 + name_length + number(data, entry + 30, 2) + number(data, entry + 32, 2);
  }
  return members;
}

void ZipWriter::add(const std::string& name, std::span<const std::string_view> pieces) {
  constexpr size_t kVersion = 20;
  constexpr size_t kUtf8Names = 1 << 11;
  constexpr size_t kFirstOfJanuary1980 = 0x21;
  size_t size = 0;
  uLong crc = 0;
  for (const std::string_view piece : pieces) {
    size += piece.size();
    crc = update_crc(crc, piece);
  }
  std::string fields;  // The same in the local header and in the directory.
  append(fields, {{kVersion, 2}, {kUtf8Names, 2}, {kStored, 2}, {0, 2}, {kFirstOfJanuary1980, 2}});
  fields.append(reinterpret_cast<const char*>(&crc), 4);
  append(fields, {{size, 4}, {size, 4}, {name.size(), 2}, {0, 2}});

  directory_ += kDirectoryEntry;
  append(directory_, {{kVersion, 2}});
  directory_ += fields;
  append(directory_, {{0, 2}, {0, 2}, {0, 2}, {0, 4}, {file_.size(), 4}});
  directory_ += name;
  ++count_;

  file_.write(std::string(kLocalHeader) + fields + name);
  for (const std::string_view piece : pieces) file_.write(piece);
}

void ZipWriter::commit() {
  std::string end(kDirectoryEnd);
  append(end,
         {{0, 4}, {count_, 2}, {count_, 2}, {directory_.size(), 4}, {file_.size(), 4}, {0, 2}});
  file_.write(directory_ + end);
  file_.commit();
}

}  // namespace kerf
