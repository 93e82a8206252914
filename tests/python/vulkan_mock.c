// Stands for Vulkan's loader, and passes calls on to it. A test sets the variables below to make
// the device look smaller or faulty, and reads them to see what it was asked for.
#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

// Each of these is left alone if it is 0.
int is_discrete;
int is_incoherent;
int drops_barriers;
int driver_version;
int most_groups_in_a_row;
int largest_binding;
int largest_allocation;
int most_allocations;
// Which of the coming calls that can fail does so, and with what.
int failing_call;
int failure;
// Until it is cleared, no work ever seems to end.
volatile int is_busy;

int allocations;
int allocated_bytes;
int widest_dispatch;
int dispatches;
int recordings;
int copies;
int flushes;
int initial_cache_bytes;

static PFN_vkGetInstanceProcAddr look_up;
static VkInstance current;
#define REAL(NAME) ((PFN_##NAME)look_up(current, #NAME))

static int fails(void) { return failing_call > 0 && --failing_call == 0; }

static void disguise(VkPhysicalDeviceProperties* device) {
  if (is_discrete) device->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  if (driver_version) device->driverVersion = driver_version;
  if (most_groups_in_a_row) device->limits.maxComputeWorkGroupCount[0] = most_groups_in_a_row;
  if (largest_binding) device->limits.maxStorageBufferRange = largest_binding;
  if (most_allocations) device->limits.maxMemoryAllocationCount = most_allocations;
}

static void mock_vkGetPhysicalDeviceProperties2(VkPhysicalDevice device,
                                                VkPhysicalDeviceProperties2* all) {
  REAL(vkGetPhysicalDeviceProperties2)(device, all);
  disguise(&all->properties);
  VkPhysicalDeviceMaintenance3Properties* sizes = all->pNext;
  if (largest_allocation) sizes->maxMemoryAllocationSize = largest_allocation;
}

static void mock_vkGetPhysicalDeviceMemoryProperties(VkPhysicalDevice device,
                                                     VkPhysicalDeviceMemoryProperties* memory) {
  REAL(vkGetPhysicalDeviceMemoryProperties)(device, memory);
  for (uint32_t i = 0; is_incoherent && i < memory->memoryTypeCount; ++i)
    memory->memoryTypes[i].propertyFlags &= ~VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
}

static void mock_vkCmdPipelineBarrier(VkCommandBuffer commands, VkPipelineStageFlags before,
                                      VkPipelineStageFlags after, VkDependencyFlags flags,
                                      uint32_t count, const VkMemoryBarrier* barriers) {
  if (drops_barriers) return;
  REAL(vkCmdPipelineBarrier)(commands, before, after, flags, count, barriers, 0, NULL, 0, NULL);
}

static void mock_vkCmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  ++dispatches;
  if ((int)x > widest_dispatch) widest_dispatch = (int)x;
  REAL(vkCmdDispatch)(commands, x, y, z);
}

static void mock_vkCmdCopyBuffer(VkCommandBuffer commands, VkBuffer source, VkBuffer target,
                                 uint32_t count, const VkBufferCopy* regions) {
  ++copies;
  REAL(vkCmdCopyBuffer)(commands, source, target, count, regions);
}

// The functions that can fail take at most six integers or pointers, which 64-bit systems all pass
// as they do these.
#define FALLIBLE(NAME, ACTION)                                                                     \
  static VkResult mock_##NAME(void* a, void* b, void* c, void* d, void* e, void* f) {              \
    if (fails()) return failure;                                                                   \
    ACTION;                                                                                        \
    return ((VkResult (*)(void*, void*, void*, void*, void*, void*))REAL(NAME))(a, b, c, d, e, f); \
  }

// clang-format off
#define FOR_EACH_FALLIBLE(F) \
  F(vkEnumeratePhysicalDevices, ) F(vkCreateDevice, ) F(vkCreateBuffer, ) \
  F(vkAllocateMemory, ++allocations; \
    allocated_bytes += (int)((VkMemoryAllocateInfo*)b)->allocationSize) \
  F(vkBindBufferMemory, ) F(vkMapMemory, ) \
  F(vkFlushMappedMemoryRanges, ++flushes) F(vkInvalidateMappedMemoryRanges, ) \
  F(vkCreateDescriptorSetLayout, ) F(vkCreatePipelineLayout, ) \
  F(vkCreatePipelineCache, \
    initial_cache_bytes = (int)((VkPipelineCacheCreateInfo*)b)->initialDataSize) \
  F(vkCreateShaderModule, ) F(vkCreateComputePipelines, ) \
  F(vkCreateDescriptorPool, ) F(vkAllocateDescriptorSets, ) \
  F(vkCreateFence, ) F(vkCreateCommandPool, ) F(vkAllocateCommandBuffers, ) \
  F(vkBeginCommandBuffer, ++recordings) F(vkEndCommandBuffer, ) \
  F(vkResetFences, ) F(vkQueueSubmit, ) \
  F(vkWaitForFences, if (is_busy && (uintptr_t)e != UINT64_MAX) return VK_TIMEOUT)
// clang-format on

FOR_EACH_FALLIBLE(FALLIBLE)

#define OFFER(NAME, ...) \
  if (strcmp(name, #NAME) == 0) return (PFN_vkVoidFunction)mock_##NAME;

// It serves one session at a time.
PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  look_up = dlsym(dlopen("libvulkan.so.1", RTLD_NOW), "vkGetInstanceProcAddr");
  current = instance;
  FOR_EACH_FALLIBLE(OFFER)
  OFFER(vkGetPhysicalDeviceProperties2)
  OFFER(vkGetPhysicalDeviceMemoryProperties)
  OFFER(vkCmdPipelineBarrier)
  OFFER(vkCmdDispatch)
  OFFER(vkCmdCopyBuffer)
  return look_up(instance, name);
}
