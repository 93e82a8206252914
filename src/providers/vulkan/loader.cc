#include "providers/vulkan/loader.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/installed_library.h"

namespace kerf::vulkan {
namespace {

#if defined(__APPLE__)
constexpr std::array kLoaderNames = {"libvulkan.1.dylib", "libvulkan.dylib", "libMoltenVK.dylib",
                                     "MoltenVK.framework/MoltenVK"};
#else
constexpr std::array kLoaderNames = {"libvulkan.so.1", "libvulkan.so"};
#endif

void* open_loader(const std::optional<std::string>& path) {
  if (path) {
    if (void* library = open_library(*path)) return library;
    fail(ErrorCode::Unsupported, "its option 'library' names {}, which cannot be opened: {}",
         quote(*path), loading_fault());
  }
  for (const char* name : kLoaderNames) {
    if (void* library = open_library(name)) return library;
  }
  fail(ErrorCode::Unsupported, "{} is not installed; install Vulkan's loader and a GPU's driver",
       kLoaderNames.front());
}

}  // namespace

#define KERF_FIND(NAME) vk##NAME = reinterpret_cast<PFN_vk##NAME>(find(instance, "vk" #NAME));

Loader::Loader(const std::optional<std::string>& path)
    : look_up_(reinterpret_cast<PFN_vkGetInstanceProcAddr>(
          find_symbol(open_loader(path), "vkGetInstanceProcAddr"))) {
  VkInstance instance = VK_NULL_HANDLE;
  KERF_VULKAN_GLOBAL_FUNCTIONS(KERF_FIND)
}

void Loader::connect(VkInstance instance){KERF_VULKAN_INSTANCE_FUNCTIONS(KERF_FIND)}
#undef KERF_FIND

PFN_vkVoidFunction Loader::find(VkInstance instance, const char* name) const {
  if (const PFN_vkVoidFunction function = look_up_ ? look_up_(instance, name) : nullptr)
    return function;
  fail(ErrorCode::Unsupported, "the library has no {}; install a loader for Vulkan 1.1", name);
}

void check(VkResult result, const char* purpose) {
  ErrorCode code = ErrorCode::Unsupported;
  const char* cause = "the driver has failed; update it, or use another provider";
  switch (result) {
    case VK_SUCCESS: return;
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_OUT_OF_POOL_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
      code = ErrorCode::OutOfMemory;
      cause = "it is out of memory; close other sessions, or give smaller inputs";
      break;
    case VK_ERROR_DEVICE_LOST: cause = "the device is lost; make a new session"; break;
    case VK_ERROR_INCOMPATIBLE_DRIVER: cause = "no driver has Vulkan 1.1; install the GPU's"; break;
    case VK_ERROR_LAYER_NOT_PRESENT:
      cause = "its validation layer is not installed; install that, or leave out 'validate'";
      break;
    default: break;
  }
  fail(code, "Vulkan cannot {} (result {}): {}", purpose, static_cast<int>(result), cause);
}

bool has_extension(const std::vector<VkExtensionProperties>& extensions, std::string_view name) {
  return std::ranges::any_of(
      extensions, [&](const VkExtensionProperties& one) { return one.extensionName == name; });
}

}  // namespace kerf::vulkan
