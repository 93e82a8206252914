#pragma once

// The library links to no part of Vulkan.
#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <optional>
#include <string>
#include <vector>

// Vulkan's structures are designed for the fields that are left out to be zero.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// clang-format off
#define KERF_VULKAN_GLOBAL_FUNCTIONS(F) \
  F(CreateInstance) F(EnumerateInstanceExtensionProperties)

#define KERF_VULKAN_INSTANCE_FUNCTIONS(F) \
  F(DestroyInstance) F(EnumeratePhysicalDevices) F(EnumerateDeviceExtensionProperties) \
  F(GetPhysicalDeviceProperties) F(GetPhysicalDeviceProperties2) \
  F(GetPhysicalDeviceQueueFamilyProperties) F(GetPhysicalDeviceMemoryProperties) \
  F(CreateDevice) F(DestroyDevice) F(GetDeviceQueue) F(QueueSubmit) \
  F(CreateBuffer) F(DestroyBuffer) F(GetBufferMemoryRequirements) F(BindBufferMemory) \
  F(AllocateMemory) F(FreeMemory) F(MapMemory) \
  F(FlushMappedMemoryRanges) F(InvalidateMappedMemoryRanges) \
  F(CreateShaderModule) F(DestroyShaderModule) F(CreateComputePipelines) F(DestroyPipeline) \
  F(CreatePipelineLayout) F(DestroyPipelineLayout) \
  F(CreatePipelineCache) F(DestroyPipelineCache) F(GetPipelineCacheData) \
  F(CreateDescriptorSetLayout) F(DestroyDescriptorSetLayout) \
  F(CreateDescriptorPool) F(DestroyDescriptorPool) \
  F(AllocateDescriptorSets) F(UpdateDescriptorSets) \
  F(CreateCommandPool) F(DestroyCommandPool) F(AllocateCommandBuffers) \
  F(BeginCommandBuffer) F(EndCommandBuffer) \
  F(CmdBindPipeline) F(CmdBindDescriptorSets) F(CmdPushConstants) F(CmdDispatch) \
  F(CmdCopyBuffer) F(CmdPipelineBarrier) \
  F(CreateFence) F(DestroyFence) F(ResetFences) F(WaitForFences)
// clang-format on

namespace kerf::vulkan {

/// The functions of Vulkan that the provider calls, under their own names.
class Loader {
 public:
  /// Opens this file, or else the system's loader, and finds the functions that need no instance.
  /// The library is never closed, since drivers leave threads and exit handlers behind.
  explicit Loader(const std::optional<std::string>& path);

  /// Finds the others.
  void connect(VkInstance instance);

  /// Throws if the library lacks it.
  PFN_vkVoidFunction find(VkInstance instance, const char* name) const;

#define KERF_DECLARE(NAME) PFN_vk##NAME vk##NAME = nullptr;
  KERF_VULKAN_GLOBAL_FUNCTIONS(KERF_DECLARE)
  KERF_VULKAN_INSTANCE_FUNCTIONS(KERF_DECLARE)
#undef KERF_DECLARE

 private:
  PFN_vkGetInstanceProcAddr look_up_ = nullptr;
};

/// Throws unless a call has succeeded: OutOfMemory for a lack of that, and else Unsupported.
/// `purpose` completes "Vulkan cannot".
void check(VkResult result, const char* purpose);

bool has_extension(const std::vector<VkExtensionProperties>& extensions, std::string_view name);

/// The items of a call that takes the addresses of a count and of an array, and is made twice.
template <typename Item, typename Call>
std::vector<Item> enumerate(const char* purpose, const Call& call) {
  uint32_t count = 0;
  check(call(&count, nullptr), purpose);
  std::vector<Item> items(count);
  const VkResult result = call(&count, items.data());
  if (result != VK_INCOMPLETE) check(result, purpose);
  while (items.size() > count) items.pop_back();
  return items;
}

}  // namespace kerf::vulkan
