#include "providers/vulkan/buffer.h"

namespace kerf::vulkan {
namespace {

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kVisible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
/// The host reads memory that it does not cache many times more slowly.
constexpr VkMemoryPropertyFlags kCached = kVisible | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

/// The first of the allowed types with all these properties. Drivers list the faster ones first.
std::optional<uint32_t> find_memory_type(const Device& device, uint32_t allowed,
                                         VkMemoryPropertyFlags wanted) {
  for (uint32_t i = 0; i < device.memory().memoryTypeCount; ++i) {
    const VkMemoryPropertyFlags flags = device.memory().memoryTypes[i].propertyFlags;
    if ((allowed >> i & 1) != 0 && (flags & wanted) == wanted) return i;
  }
  return std::nullopt;
}

}  // namespace

Buffer::Buffer(const Device& device, size_t bytes, Purpose purpose) : Buffer(device) {
  const Loader& api = device.api();
  const bool computes = purpose == Purpose::Compute;
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  if (computes) usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
  handle_ =
      device.create(api.vkCreateBuffer,
                    {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = usage},
                    "make a buffer");
  VkMemoryRequirements needs;
  api.vkGetBufferMemoryRequirements(device.handle(), handle_, &needs);

  std::optional<uint32_t> type;
  if (!computes || device.properties().deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
    type = find_memory_type(device, needs.memoryTypeBits, computes ? kLocal | kCached : kCached);
  const bool is_mapped = type || !computes;
  if (!type) type = find_memory_type(device, needs.memoryTypeBits, computes ? kLocal : kVisible);
  if (!type) check(VK_ERROR_FEATURE_NOT_PRESENT, "find a kind of memory");
  memory_ = device.allocate(needs.size, *type);
  check(api.vkBindBufferMemory(device.handle(), handle_, memory_, 0), "bind memory");
  if (!is_mapped) return;

  void* address = nullptr;
  check(api.vkMapMemory(device.handle(), memory_, 0, VK_WHOLE_SIZE, 0, &address), "map memory");
  data_ = static_cast<std::byte*>(address);
  is_coherent_ = (device.memory().memoryTypes[*type].propertyFlags &
                  VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0;
}

Buffer::~Buffer() {
  device_.api().vkDestroyBuffer(device_.handle(), handle_, nullptr);
  device_.free(memory_);
}

VkMappedMemoryRange Buffer::whole() const {
  return {.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, .memory = memory_, .size = VK_WHOLE_SIZE};
}

void Buffer::flush() const {
  if (is_coherent_) return;
  const VkMappedMemoryRange range = whole();
  check(device_.api().vkFlushMappedMemoryRanges(device_.handle(), 1, &range), "flush memory");
}

void Buffer::invalidate() const {
  if (is_coherent_) return;
  const VkMappedMemoryRange range = whole();
  check(device_.api().vkInvalidateMappedMemoryRanges(device_.handle(), 1, &range), "read memory");
}

}  // namespace kerf::vulkan
