#include "allocator.h"

#include <cstdlib>
#include <new>

#include "slots.h"

namespace kerf::drop_in {
namespace {

constexpr size_t kAlignment = 64;

void* allocate_on_heap(OrtAllocator* /*allocator*/, size_t size) {
  void* memory = nullptr;
  return size > 0 && posix_memalign(&memory, kAlignment, size) == 0 ? memory : nullptr;
}

void free_on_heap(OrtAllocator* /*allocator*/, void* memory) { std::free(memory); }

constinit OrtAllocator heap = [] {
  OrtAllocator allocator = {};
  // The version that added Reserve, so that callers leave the later members alone.
  allocator.version = 18;
  allocator.Alloc = allocate_on_heap;
  allocator.Free = free_on_heap;
  allocator.Info = [](const OrtAllocator*) { return &cpu_memory(); };
  allocator.Reserve = allocate_on_heap;
  return allocator;
}();

OrtMemoryInfo memory_named(std::string_view name, OrtAllocatorType allocator_type, int id,
                           OrtMemType memory_type) {
  OrtMemoryInfo memory{std::string(name), allocator_type, id, memory_type};
  if (name != cpu_memory().name) memory.device = OrtMemoryInfoDeviceType_GPU;
  if (name.ends_with("Pinned")) {
    memory.device = OrtMemoryInfoDeviceType_CPU;
    memory.device_memory = OrtDeviceMemoryType_HOST_ACCESSIBLE;
  }
  return memory;
}

void add_memory_infos(OrtApi& api) {
  implement(api.CreateMemoryInfo,
            [](std::string_view name, OrtAllocatorType type, int id, OrtMemType memory_type) {
              return new OrtMemoryInfo(memory_named(name, type, id, memory_type));
            });
  implement(api.CreateCpuMemoryInfo, [](OrtAllocatorType type, OrtMemType memory_type) {
    return new OrtMemoryInfo{.allocator_type = type, .memory_type = memory_type};
  });
  implement(api.CreateMemoryInfo_V2,
            [](std::string_view name, OrtMemoryInfoDeviceType device, uint32_t vendor, int32_t id,
               OrtDeviceMemoryType memory, size_t /*alignment*/, OrtAllocatorType type) {
              return new OrtMemoryInfo{
                  std::string(name), type, id, OrtMemTypeDefault, device, memory, vendor};
            });
  release_with_delete(api.ReleaseMemoryInfo);

  implement(api.CompareMemoryInfo, [](const OrtMemoryInfo& first, const OrtMemoryInfo& second) {
    return first == second ? 0 : -1;
  });
  implement(api.MemoryInfoGetName, [](const OrtMemoryInfo& info) { return info.name.c_str(); });
  implement(api.MemoryInfoGetId, [](const OrtMemoryInfo& info) { return info.id; });
  implement(api.MemoryInfoGetMemType, [](const OrtMemoryInfo& info) { return info.memory_type; });
  implement(api.MemoryInfoGetType, [](const OrtMemoryInfo& info) { return info.allocator_type; });
  api.MemoryInfoGetDeviceType = [](const OrtMemoryInfo* info, OrtMemoryInfoDeviceType* device) {
    if (info && device) *device = info->device;
  };
  api.MemoryInfoGetDeviceMemType = [](const OrtMemoryInfo* info) noexcept {
    return info ? info->device_memory : OrtDeviceMemoryType_DEFAULT;
  };
  api.MemoryInfoGetVendorId = [](const OrtMemoryInfo* info) noexcept {
    return info ? info->vendor : 0;
  };
}

}  // namespace

const OrtMemoryInfo& cpu_memory() {
  // It is never destroyed, since a client's static objects may ask for it as they go.
  static const auto* const memory = new OrtMemoryInfo;
  return *memory;
}

void require_cpu(const OrtMemoryInfo& memory) {
  if (memory.device == OrtMemoryInfoDeviceType_CPU ||
      memory.device_memory == OrtDeviceMemoryType_HOST_ACCESSIBLE) {
    return;
  }
  throw Error(ErrorCode::Unsupported, "the memory of " + in_quotes(memory.name) +
                                          " is not implemented by Kerf; use the CPU's memory");
}

OrtAllocator& default_allocator() { return heap; }

std::shared_ptr<void> owned_by(OrtAllocator& allocator, void* memory) {
  return {memory, [&allocator](void* block) {
            if (block) allocator.Free(&allocator, block);
          }};
}

Delivery::~Delivery() {
  for (void* block : blocks_) {
    if (block) allocator_.Free(&allocator_, block);
  }
}

void* Delivery::allocate_bytes(size_t size) {
  if (size == 0) return nullptr;
  void*& block = blocks_.emplace_back();
  block = allocator_.Alloc(&allocator_, size);
  if (!block) throw std::bad_alloc();
  return block;
}

char* Delivery::copy(std::string_view text) {
  char* characters = allocate<char>(text.size() + 1);
  characters[text.copy(characters, text.size())] = '\0';
  return characters;
}

char* deliver(std::string_view text, OrtAllocator& allocator) {
  Delivery delivery(allocator);
  char* characters = delivery.copy(text);
  delivery.hand_over();
  return characters;
}

void add_allocators(OrtApi& api) {
  add_memory_infos(api);
  implement(api.GetAllocatorWithDefaultOptions, [] { return &heap; });
  // Every allocator of Kerf's is that one, so ReleaseAllocator has nothing to do.
  implement(api.CreateAllocator, [](const OrtSession* /*session*/, const OrtMemoryInfo& memory) {
    require_cpu(memory);
    return &heap;
  });
  implement(api.AllocatorAlloc, [](OrtAllocator& allocator, size_t size) {
    void* memory = allocator.Alloc(&allocator, size);
    if (!memory && size > 0) throw std::bad_alloc();
    return memory;
  });
  implement(api.AllocatorFree,
            [](OrtAllocator& allocator, void* memory) { allocator.Free(&allocator, memory); });
  implement(api.AllocatorGetInfo,
            [](const OrtAllocator& allocator) { return allocator.Info(&allocator); });
}

}  // namespace kerf::drop_in
