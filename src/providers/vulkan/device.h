#pragma once

#include <atomic>

#include "base/mutex.h"
#include "providers/vulkan/instance.h"

namespace kerf::vulkan {

/// Vulkan allows no device to want more for the offset of a storage buffer.
inline constexpr size_t kBindingAlignment = 256;

/// One GPU, and its queue for compute work. Thread-safe.
class Device {
 public:
  /// Opens the best device, or the one that `wanted` gives by its index or a part of its name.
  Device(const Instance& instance, const std::optional<std::string>& wanted);
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  const Instance& instance() const { return instance_; }
  const Loader& api() const { return instance_.api(); }
  VkDevice handle() const { return handle_; }
  uint32_t queue_family() const { return queue_family_; }
  const VkPhysicalDeviceProperties& properties() const { return properties_; }
  const VkPhysicalDeviceMemoryProperties& memory() const { return memory_; }

  /// In bytes: the most that a shader can reach through one binding.
  size_t largest_binding() const { return largest_binding_; }

  /// Calls one of Vulkan's functions that make an object. `purpose` is as for check().
  template <typename Info, typename Handle>
  Handle create(VkResult(VKAPI_PTR* function)(VkDevice, const Info*, const VkAllocationCallbacks*,
                                              Handle*),
                const std::type_identity_t<Info>& info, const char* purpose) const {
    Handle object = VK_NULL_HANDLE;
    check(function(handle_, &info, nullptr, &object), purpose);
    return object;
  }

  /// Throws OutOfMemory beyond the device's limits on the size and the number of allocations.
  VkDeviceMemory allocate(VkDeviceSize bytes, uint32_t memory_type) const;
  void free(VkDeviceMemory allocation) const;

  void submit(VkCommandBuffer commands, VkFence fence) const;

 private:
  explicit Device(const Instance& instance) : instance_(instance) {}

  const Instance& instance_;
  VkDevice handle_ = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties_ = {};
  VkPhysicalDeviceMemoryProperties memory_ = {};
  VkDeviceSize largest_allocation_ = 0;
  size_t largest_binding_ = 0;
  mutable std::atomic<uint32_t> allocations_ = 0;
  uint32_t queue_family_ = 0;
  VkQueue queue_ = VK_NULL_HANDLE;
  mutable Mutex queue_mutex_;
};

}  // namespace kerf::vulkan
