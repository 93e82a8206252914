#pragma once

#include <cstddef>

#if defined(__SANITIZE_ADDRESS__)
#define KERF_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define KERF_ADDRESS_SANITIZER
#endif
#endif

#ifdef KERF_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

/// Tells AddressSanitizer the bounds within memory that Kerf divides itself. In other builds these
/// do nothing.
namespace kerf::sanitizer {

#ifdef KERF_ADDRESS_SANITIZER
inline constexpr bool kChecksAddresses = true;
inline void forbid(const void* start, size_t bytes) { __asan_poison_memory_region(start, bytes); }
inline void permit(const void* start, size_t bytes) { __asan_unpoison_memory_region(start, bytes); }
#else
inline constexpr bool kChecksAddresses = false;
inline void forbid(const void* /*start*/, size_t /*bytes*/) {}
inline void permit(const void* /*start*/, size_t /*bytes*/) {}
#endif

}  // namespace kerf::sanitizer
