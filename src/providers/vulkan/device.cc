#include "providers/vulkan/device.h"

#include <algorithm>
#include <cctype>

#include "base/fail.h"
#include "base/parse_number.h"
#include "base/text.h"

namespace kerf::vulkan {
namespace {

struct Candidate {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  uint32_t queue_family = 0;
  /// 0 if it cannot be used.
  int merit = 0;
};

Candidate assess(const Loader& api, VkPhysicalDevice device,
                 const VkPhysicalDeviceProperties& properties) {
  const auto families = enumerate<VkQueueFamilyProperties>(
      "list queues", [&](uint32_t* count, VkQueueFamilyProperties* items) {
        api.vkGetPhysicalDeviceQueueFamilyProperties(device, count, items);
        return VK_SUCCESS;
      });
  const auto family = std::ranges::find_if(families, [](const VkQueueFamilyProperties& one) {
    return (one.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
  });
  if (properties.apiVersion < VK_API_VERSION_1_1 || family == families.end()) return {};
  Candidate candidate{device, static_cast<uint32_t>(family - families.begin())};
  switch (properties.deviceType) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: candidate.merit = 4; break;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: candidate.merit = 3; break;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: candidate.merit = 1; break;
    default: candidate.merit = 2;
  }
  return candidate;
}

bool is_meant(std::string_view wanted, size_t index, std::string_view name) {
  // No machine has a hundred devices, so "3060" is a part of a name.
  if (size_t number = 0; wanted.size() <= 2 && parse_number(wanted, number)) return number == index;
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return !std::ranges::search(name, wanted, {}, lower, lower).empty();
}

Candidate choose_device(const Instance& instance, const std::optional<std::string>& wanted) {
  const Loader& api = instance.api();
  const auto list = [&](uint32_t* count, VkPhysicalDevice* items) {
    return api.vkEnumeratePhysicalDevices(instance.handle(), count, items);
  };
  Candidate best;
  std::vector<std::string> names;
  for (VkPhysicalDevice device : enumerate<VkPhysicalDevice>("find a device", list)) {
    VkPhysicalDeviceProperties properties;
    api.vkGetPhysicalDeviceProperties(device, &properties);
    const Candidate candidate = assess(api, device, properties);
    if (candidate.merit > best.merit &&
        (!wanted || is_meant(*wanted, names.size(), properties.deviceName))) {
      best = candidate;
    }
    names.emplace_back(properties.deviceName);
  }
  if (best.merit > 0) return best;
  if (!wanted || names.empty())
    fail(ErrorCode::Unsupported, "no device computes with Vulkan 1.1; install the GPU's driver");
  fail(ErrorCode::Unsupported,
       "its option 'device' is {}, which is no device with Vulkan 1.1; from index 0, there are {}",
       quote(*wanted), quote_list(names));
}

}  // namespace

Device::Device(const Instance& instance, const std::optional<std::string>& wanted)
    : Device(instance) {
  const Candidate chosen = choose_device(instance, wanted);
  VkPhysicalDeviceMaintenance3Properties sizes{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                  .pNext = &sizes};
  api().vkGetPhysicalDeviceProperties2(chosen.handle, &all);
  api().vkGetPhysicalDeviceMemoryProperties(chosen.handle, &memory_);
  properties_ = all.properties;
  largest_allocation_ = sizes.maxMemoryAllocationSize;
  // Shaders compute addresses in signed integers of 32 bits.
  constexpr VkDeviceSize kLargestAddressed = VkDeviceSize{1} << 30;
  largest_binding_ = std::min<VkDeviceSize>(
      {properties_.limits.maxStorageBufferRange, largest_allocation_, kLargestAddressed});
  queue_family_ = chosen.queue_family;

  // A device that offers this, as MoltenVK's do, requires it.
  const char* const subset = "VK_KHR_portability_subset";
  const auto list = [&](uint32_t* count, VkExtensionProperties* items) {
    return api().vkEnumerateDeviceExtensionProperties(chosen.handle, nullptr, count, items);
  };
  const bool is_subset =
      has_extension(enumerate<VkExtensionProperties>("list extensions", list), subset);
  const float priority = 0.5F;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family_,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = is_subset ? 1U : 0U,
                                .ppEnabledExtensionNames = &subset};
  VkDevice handle = VK_NULL_HANDLE;
  check(api().vkCreateDevice(chosen.handle, &info, nullptr, &handle), "open the device");
  handle_ = handle;
  api().vkGetDeviceQueue(handle_, queue_family_, 0, &queue_);
}

Device::~Device() {
  if (handle_) api().vkDestroyDevice(handle_, nullptr);
}

VkDeviceMemory Device::allocate(VkDeviceSize bytes, uint32_t memory_type) const {
  const VkMemoryAllocateInfo info{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                  .allocationSize = bytes,
                                  .memoryTypeIndex = memory_type};
  const VkMemoryHeap& heap = memory_.memoryHeaps[memory_.memoryTypes[memory_type].heapIndex];
  const VkDeviceSize limit = std::min(largest_allocation_, heap.size);
  if (bytes > limit) {
    fail(ErrorCode::OutOfMemory,
         "it needs {} at once, and the device allows {}; give smaller inputs", format_size(bytes),
         format_size(limit));
  }
  VkDeviceMemory allocation = VK_NULL_HANDLE;
  const VkResult result = ++allocations_ > properties_.limits.maxMemoryAllocationCount
                              ? VK_ERROR_TOO_MANY_OBJECTS
                              : api().vkAllocateMemory(handle_, &info, nullptr, &allocation);
  if (result != VK_SUCCESS) --allocations_;
  check(result, "allocate memory");
  return allocation;
}

void Device::free(VkDeviceMemory allocation) const {
  if (!allocation) return;
  api().vkFreeMemory(handle_, allocation, nullptr);
  --allocations_;
}

void Device::submit(VkCommandBuffer commands, VkFence fence) const {
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &commands};
  const std::scoped_lock lock(queue_mutex_);
  check(api().vkQueueSubmit(queue_, 1, &info, fence), "submit work");
}

}  // namespace kerf::vulkan
