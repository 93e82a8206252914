#pragma once

#include <mutex>

#include "providers/vulkan/loader.h"

namespace kerf::vulkan {

/// A connection to Vulkan, perhaps through its validation layer. Thread-safe.
class Instance {
 public:
  Instance(const std::optional<std::string>& library, bool validates);
  ~Instance();
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  const Loader& api() const { return api_; }
  VkInstance handle() const { return handle_; }

  /// Throws the first error that the validation layer has found since the last call.
  void require_valid() const;

 private:
  explicit Instance(const std::optional<std::string>& library) : api_(library) {}

  static VKAPI_ATTR VkBool32 VKAPI_CALL note(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                             VkDebugUtilsMessageTypeFlagsEXT types,
                                             const VkDebugUtilsMessengerCallbackDataEXT* message,
                                             void* instance) noexcept;

  Loader api_;
  VkInstance handle_ = VK_NULL_HANDLE;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  PFN_vkDestroyDebugUtilsMessengerEXT destroy_messenger_ = nullptr;
  /// A plain one, since the layer's callback must not throw.
  mutable std::mutex mutex_;
  mutable std::string finding_;
};

}  // namespace kerf::vulkan
