#include "base/memory.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <limits>

#include "base/arithmetic.h"
#include "base/sanitizer.h"
#include "base/system.h"
#include "base/text.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace kerf {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kLeastMappedBytes = size_t{128} << 10;

[[noreturn]] void fail_to_allocate(size_t bytes) {
  fail(ErrorCode::OutOfMemory, "cannot allocate {}; use smaller inputs or free some memory",
       format_size(bytes));
}

}  // namespace

std::shared_ptr<std::byte> allocate(size_t bytes) {
  // malloc with slack, since glibc reuses a freed block for the next aligned request only by luck.
  if (bytes > std::numeric_limits<size_t>::max() / 2) fail_to_allocate(bytes);
  const std::shared_ptr<void> block(std::malloc(bytes + kAlignment), std::free);
  if (!block) fail_to_allocate(bytes);
  void* start = block.get();
  size_t space = bytes + kAlignment;
  std::align(kAlignment, bytes, start, space);
  sanitizer::forbid(block.get(), bytes + kAlignment - space);
  sanitizer::forbid(static_cast<std::byte*>(start) + bytes, space - bytes);
  return {block, static_cast<std::byte*>(start)};
}

std::shared_ptr<std::byte> allocate_pages(size_t bytes) {
  if (sanitizer::kChecksAddresses || bytes < kLeastMappedBytes ||
      bytes > std::numeric_limits<size_t>::max() / 2)
    return allocate(bytes);
  const size_t used = round_up(bytes, page_size());
  const size_t alignment = used < kHugePage ? page_size() : kHugePage;
  const size_t reserved = used + alignment - page_size();
  void* mapping =
      mmap(nullptr, reserved, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) fail_to_allocate(bytes);
  void* start = mapping;
  size_t space = reserved;
  std::align(alignment, used, start, space);
#ifdef MADV_HUGEPAGE
  if (used >= kHugePage) madvise(start, used, MADV_HUGEPAGE);
#endif
  return {static_cast<std::byte*>(start), [=](std::byte*) { munmap(mapping, reserved); }};
}

void return_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace kerf
