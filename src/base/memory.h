#pragma once

#include <cstddef>
#include <memory>

namespace kerf {

/// Every buffer starts on a cache line, which also suits every vector width.
inline constexpr size_t kAlignment = 64;

/// Uninitialised memory from the heap, for tensors that come and go.
std::shared_ptr<std::byte> allocate(size_t bytes);

/// Uninitialised memory for what lasts, such as arenas and packed weights. A large block gets its
/// own pages, huge ones where the system has them, and returns them to the system when freed.
std::shared_ptr<std::byte> allocate_pages(size_t bytes);

/// Gives the free parts of the heap back to the system, where the heap can do that.
void return_free_memory();

}  // namespace kerf
