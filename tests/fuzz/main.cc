// What libFuzzer calls. The variable KERF_FUZZ_TARGET names the target.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "mutator.h"
#include "targets.h"

namespace {

using namespace kerf::fuzz;

Target target = nullptr;

std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

size_t give(const std::string& result, uint8_t* data, size_t capacity) {
  return result.copy(reinterpret_cast<char*>(data), capacity);
}

bool takes_models() { return target == reader || target == engine || target == tools; }

}  // namespace

// The sanitizer's own ends the process where memory is refused, and Kerf must see the exception.
void* operator new(size_t bytes) {
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

/// Large tensors are refused, as on a small machine, which keeps each run short.
const char* __asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=32:malloc_context_size=6";
}

int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const char* name = std::getenv("KERF_FUZZ_TARGET");
  target = find_target(name ? name : "");
  if (target) return 0;
  std::fputs("set KERF_FUZZ_TARGET to a target of tests/fuzz/targets.h\n", stderr);
  std::exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  run(target, as_text(data, size));
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  const unsigned blind_share = target == reader ? 2 : 32;
  if (!takes_models() || seed % blind_share == 0) return LLVMFuzzerMutate(data, size, capacity);
  const auto mutate_bytes = [](std::string& bytes) {
    const size_t old_size = bytes.size();
    bytes.resize(old_size + 16);
    bytes.resize(
        LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), old_size, bytes.size()));
  };
  return give(mutate_model(as_text(data, size), seed, mutate_bytes), data, capacity);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* donor,
                                 size_t donor_size, uint8_t* result, size_t capacity,
                                 unsigned seed) {
  const std::string_view first = as_text(data, size);
  const std::string_view second = as_text(donor, donor_size);
  if (takes_models()) return give(cross_models(first, second, seed), result, capacity);
  const std::string head(first.substr(0, seed % (size + 1)));
  return give(head + std::string(second.substr(seed / 4096 % (donor_size + 1))), result, capacity);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
