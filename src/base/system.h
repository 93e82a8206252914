#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace kerf {

/// The tightest quota, in cores, of a process's control groups and their ancestors, or INT64_MAX.
/// `membership` lists the groups, which are mounted under `root`.
int64_t cores_in_quota(const std::filesystem::path& membership, const std::filesystem::path& root);

/// The cores that this process may use, given its affinity and its control group's quota.
int available_cores();

size_t page_size();

/// The size of one core's second-level cache, or a cautious guess.
size_t level2_cache_bytes();

/// Whether the processor has AVX-512 VNNI, or Arm's dot product.
bool has_byte_dot_product();

/// Whether it has AVX-512 BF16, or Arm's BF16.
bool has_bfloat16_dot_product();

/// The memory that this process has resident now, or its peak where the system does not tell.
size_t current_resident_bytes();

/// The most memory that this process has had resident.
size_t peak_resident_bytes();

/// While it lives, this thread treats denormal floats as zero: some processors take a hundred
/// times longer over them. The thread's former mode returns afterwards.
class DenormalsFlushed {
 public:
  DenormalsFlushed();
  ~DenormalsFlushed();
  DenormalsFlushed(const DenormalsFlushed&) = delete;
  DenormalsFlushed& operator=(const DenormalsFlushed&) = delete;

 private:
  uint64_t former_mode_;
};

/// Tells the processor that this thread is waiting in a loop.
void relax_processor();

}  // namespace kerf
