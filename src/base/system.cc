#include "base/system.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

#include "base/arithmetic.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace kerf {
namespace {

#if defined(__aarch64__) && defined(__APPLE__)
bool has_apple_feature(const char* name) {
  int has = 0;
  size_t size = sizeof(has);
  return sysctlbyname(name, &has, &size, nullptr, 0) == 0 && has != 0;
}
#endif

#ifdef __x86_64__
constexpr uint64_t kFlushBits = 0x8040;  // Flush-to-zero and denormals-are-zero.
uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushBits = uint64_t{1} << 24;
uint64_t float_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr uint64_t kFlushBits = 0;
uint64_t float_mode() { return 0; }
void set_float_mode(uint64_t /*mode*/) {}
#endif

}  // namespace

int64_t cores_in_quota(const std::filesystem::path& membership, const std::filesystem::path& root) {
  int64_t cores = INT64_MAX;
  std::ifstream lines(membership);
  // Each line is "number:controllers:/group". The second version of groups names no controllers.
  for (std::string number, controllers, group; std::getline(lines, number, ':') &&
                                               std::getline(lines, controllers, ':') &&
                                               std::getline(lines, group);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    // In a container, the root may already be the process's own group.
    for (auto part = std::filesystem::path(group).relative_path();; part = part.parent_path()) {
      const std::filesystem::path folder = root / controllers / part;
      int64_t quota = 0;
      int64_t period = 0;
      if (controllers.empty()) {
        std::ifstream(folder / "cpu.max") >> quota >> period;
      } else {
        std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
        std::ifstream(folder / "cpu.cfs_period_us") >> period;
      }
      if (quota > 0 && period > 0) cores = std::min(cores, ceil_divide(quota, period));
      if (part.empty()) break;
    }
  }
  return cores;
}

int available_cores() {
  auto cores = static_cast<int64_t>(std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) cores = CPU_COUNT(&allowed);
  static const int64_t quota = cores_in_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  cores = std::min(cores, quota);
#endif
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

size_t level2_cache_bytes() {
  static const size_t bytes = [] {
    long reported = 0;
#ifdef _SC_LEVEL2_CACHE_SIZE
    reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    return static_cast<size_t>(reported > 0 ? std::clamp(reported, 128L << 10, 2L << 20)
                                            : 512L << 10);
  }();
  return bytes;
}

bool has_byte_dot_product() {
  static const bool has_it = [] {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512vnni") != 0;
#elif defined(__aarch64__) && defined(__linux__)
    return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#elif defined(__aarch64__) && defined(__APPLE__)
    return has_apple_feature("hw.optional.arm.FEAT_DotProd");
#else
    return false;
#endif
  }();
  return has_it;
}

bool has_bfloat16_dot_product() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512bf16") != 0;
#elif defined(__aarch64__) && defined(__linux__) && defined(HWCAP2_BF16)
  return (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0;
#elif defined(__aarch64__) && defined(__APPLE__)
  return has_apple_feature("hw.optional.arm.FEAT_BF16");
#else
  return false;
#endif
}

size_t current_resident_bytes() {
  size_t mapped_pages = 0;
  size_t resident_pages = 0;
  if (std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages)
    return resident_pages * page_size();
  return peak_resident_bytes();
}

size_t peak_resident_bytes() {
  // On Linux, getrusage would count what the parent process held before exec.
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    size_t kibibytes = 0;
    if (word == "VmHWM:" && status >> kibibytes) return kibibytes << 10;
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return static_cast<size_t>(usage.ru_maxrss);
#else
  return static_cast<size_t>(usage.ru_maxrss) << 10;
#endif
}

DenormalsFlushed::DenormalsFlushed() : former_mode_(float_mode()) {
  set_float_mode(former_mode_ | kFlushBits);
}

DenormalsFlushed::~DenormalsFlushed() { set_float_mode(former_mode_); }

void relax_processor() {
#ifdef __x86_64__
  _mm_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace kerf
