#pragma once

#include <onnxruntime_c_api.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

/// Any device can be described, since clients do so in advance. Only the CPU's memory can be used.
struct OrtMemoryInfo {
  std::string name = "Cpu";
  OrtAllocatorType allocator_type = OrtDeviceAllocator;
  int id = 0;
  OrtMemType memory_type = OrtMemTypeDefault;
  OrtMemoryInfoDeviceType device = OrtMemoryInfoDeviceType_CPU;
  OrtDeviceMemoryType device_memory = OrtDeviceMemoryType_DEFAULT;
  uint32_t vendor = 0;

  bool operator==(const OrtMemoryInfo&) const = default;
};

namespace kerf::drop_in {

const OrtMemoryInfo& cpu_memory();

/// Throws unless the CPU can read such memory.
void require_cpu(const OrtMemoryInfo& memory);

/// Memory that goes back to `allocator` with its last owner.
std::shared_ptr<void> owned_by(OrtAllocator& allocator, void* memory);

/// Blocks from a caller's allocator. They are freed unless the call gets as far as hand_over().
class Delivery {
 public:
  explicit Delivery(OrtAllocator& allocator) : allocator_(allocator) {}
  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;
  ~Delivery();

  /// Null if `count` is 0.
  template <typename Element>
  Element* allocate(size_t count) {
    return static_cast<Element*>(allocate_bytes(count * sizeof(Element)));
  }
  /// With a terminating zero.
  char* copy(std::string_view text);
  void hand_over() { blocks_.clear(); }

 private:
  void* allocate_bytes(size_t size);

  OrtAllocator& allocator_;
  std::vector<void*> blocks_;
};

/// A copy for the caller to free.
char* deliver(std::string_view text, OrtAllocator& allocator);

OrtAllocator& default_allocator();

}  // namespace kerf::drop_in
