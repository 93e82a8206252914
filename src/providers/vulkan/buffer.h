#pragma once

#include <cstddef>

#include "providers/vulkan/device.h"

namespace kerf::vulkan {

/// A buffer with an allocation of its own. The device must outlive it.
class Buffer {
 public:
  enum class Purpose {
    /// The fastest memory for shaders. It is mapped only where it is the host's memory too.
    Compute,
    /// Mapped memory through which the other kind is copied.
    Staging,
  };

  Buffer(const Device& device, size_t bytes, Purpose purpose);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  VkBuffer handle() const { return handle_; }
  /// Null unless it is mapped.
  std::byte* data() const { return data_; }

  /// To be called after the host has written to data(), and before it reads there.
  void flush() const;
  void invalidate() const;

 private:
  explicit Buffer(const Device& device) : device_(device) {}

  VkMappedMemoryRange whole() const;

  const Device& device_;
  VkBuffer handle_ = VK_NULL_HANDLE;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  std::byte* data_ = nullptr;
  bool is_coherent_ = true;
};

}  // namespace kerf::vulkan
