#pragma once

#include "providers/vulkan/buffer.h"

namespace kerf::vulkan {

/// A command buffer that is recorded once, and then run any number of times by one thread at a
/// time. It must be destroyed before all that it uses, since that waits for its last run.
class Commands {
 public:
  /// Starts the recording.
  explicit Commands(const Device& device);
  ~Commands();
  Commands(const Commands&) = delete;
  Commands& operator=(const Commands&) = delete;

  VkCommandBuffer handle() const { return handle_; }

  void copy(const Buffer& source, const Buffer& target, const VkBufferCopy& region) const;
  /// Orders what has been recorded before all later copies and shaders, in any command buffer.
  void barrier() const;
  /// Ends the recording, with a barrier that also serves the host.
  void finish() const;

  /// Submits it, and waits. If that is cancelled, the device goes on until the next wait().
  void run();
  void wait();

 private:
  explicit Commands(const Device* device) : device_(*device) {}

  void barrier(VkPipelineStageFlags more_stages, VkAccessFlags more_accesses) const;

  const Device& device_;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer handle_ = VK_NULL_HANDLE;
  VkFence fence_ = VK_NULL_HANDLE;
  bool is_running_ = false;
};

}  // namespace kerf::vulkan
