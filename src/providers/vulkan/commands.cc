#include "providers/vulkan/commands.h"

#include "base/stop.h"

namespace kerf::vulkan {

Commands::Commands(const Device& device) : Commands(&device) {
  const Loader& api = device.api();
  constexpr const char* kPurpose = "record commands";
  fence_ =
      device.create(api.vkCreateFence, {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, kPurpose);
  pool_ = device.create(api.vkCreateCommandPool,
                        {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                         .queueFamilyIndex = device.queue_family()},
                        kPurpose);
  const VkCommandBufferAllocateInfo one{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = pool_,
                                        .commandBufferCount = 1};
  check(api.vkAllocateCommandBuffers(device.handle(), &one, &handle_), kPurpose);
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check(api.vkBeginCommandBuffer(handle_, &begin), kPurpose);
}

Commands::~Commands() {
  const Loader& api = device_.api();
  // Vulkan promises that this returns, if need be by losing the device.
  if (is_running_) api.vkWaitForFences(device_.handle(), 1, &fence_, VK_TRUE, UINT64_MAX);
  api.vkDestroyCommandPool(device_.handle(), pool_, nullptr);
  api.vkDestroyFence(device_.handle(), fence_, nullptr);
}

void Commands::copy(const Buffer& source, const Buffer& target, const VkBufferCopy& region) const {
  device_.api().vkCmdCopyBuffer(handle_, source.handle(), target.handle(), 1, &region);
}

void Commands::barrier() const { barrier(0, 0); }

void Commands::barrier(VkPipelineStageFlags more_stages, VkAccessFlags more_accesses) const {
  constexpr VkPipelineStageFlags kStages =
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  constexpr VkAccessFlags kReads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;
  const VkMemoryBarrier memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = kWrites,
                               .dstAccessMask = kWrites | kReads | more_accesses};
  device_.api().vkCmdPipelineBarrier(handle_, kStages, kStages | more_stages, 0, 1, &memory, 0,
                                     nullptr, 0, nullptr);
}

void Commands::finish() const {
  barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  check(device_.api().vkEndCommandBuffer(handle_), "record commands");
  device_.instance().require_valid();
}

void Commands::run() {
  check(device_.api().vkResetFences(device_.handle(), 1, &fence_), "submit work");
  device_.submit(handle_, fence_);
  is_running_ = true;
  wait();
  device_.instance().require_valid();
}

void Commands::wait() {
  constexpr auto kPatience = std::chrono::nanoseconds(Stop::kPollInterval).count();
  while (is_running_) {
    const VkResult result =
        device_.api().vkWaitForFences(device_.handle(), 1, &fence_, VK_TRUE, kPatience);
    if (result == VK_TIMEOUT) {
      Stop::check();
    } else {
      check(result, "finish its work");
      is_running_ = false;
    }
  }
}

}  // namespace kerf::vulkan
