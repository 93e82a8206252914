#include "base/bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <system_error>

#include "base/arithmetic.h"
#include "base/system.h"

namespace kerf {
namespace {

[[noreturn]] void fail_to_open(const std::filesystem::path& path, std::string_view reason) {
  fail(ErrorCode::File, "cannot open {}: {}", quote(path.string()), reason);
}

[[noreturn]] void fail_to_open(const std::filesystem::path& path, int error) {
  fail_to_open(path, error == ENOENT ? "there is no such file; check the path"
                                     : std::generic_category().message(error));
}

}  // namespace

Bytes::Bytes(std::string contents) {
  auto owned = std::make_shared<const std::string>(std::move(contents));
  view_ = *owned;
  owner_ = std::move(owned);
}

Bytes Bytes::map_file(const std::filesystem::path& path) {
  // O_NONBLOCK, or opening a named pipe would wait for a writer.
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) fail_to_open(path, errno);
  const std::unique_ptr<int, void (*)(int*)> closer(&descriptor, [](int* file) { close(*file); });

  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail_to_open(path, errno);
  if (S_ISDIR(status.st_mode)) fail_to_open(path, "it is a folder; name a file");
  if (!S_ISREG(status.st_mode)) fail_to_open(path, "it is a pipe or a device; save it to a file");
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};

  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) fail_to_open(path, errno);
  Bytes bytes({static_cast<const char*>(start), size},
              std::shared_ptr<void>(start, [size](void* mapping) { munmap(mapping, size); }));
  bytes.mapped_ = true;
  return bytes;
}

Bytes Bytes::slice(std::string_view part) const {
  Bytes result = *this;
  result.view_ = part;
  return result;
}

void Bytes::release_pages() const {
  if (!mapped_ || size() < page_size()) return;
  // Dropping the pages shared with a neighbour is harmless: the mapping is read-only.
  const size_t lead = reinterpret_cast<uintptr_t>(data()) % page_size();
  madvise(const_cast<char*>(data()) - lead, size() + lead, MADV_DONTNEED);
}

}  // namespace kerf
