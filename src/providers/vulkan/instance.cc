#include "providers/vulkan/instance.h"

#include <cstdio>
#include <utility>

#include "base/fail.h"
#include "kerf/text.h"

namespace kerf::vulkan {

// Here and in the other owners of handles, the constructor delegates, so that the destructor runs
// even if it throws.
Instance::Instance(const std::optional<std::string>& library, bool validates) : Instance(library) {
  const VkDebugUtilsMessengerCreateInfoEXT listener{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = note,
      .pUserData = this};
  const auto hazards = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT features{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                         .pNext = &listener,
                                         .enabledValidationFeatureCount = 1,
                                         .pEnabledValidationFeatures = &hazards};
  const char* const layer = "VK_LAYER_KHRONOS_validation";
  std::vector<const char*> extensions;
  if (validates)
    extensions = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};

  // The loader shows MoltenVK only to those who ask for it. Older headers lack these names.
  const char* const portability = "VK_KHR_portability_enumeration";
  constexpr VkInstanceCreateFlags kEnumeratePortability = 1;
  const auto list = [&](uint32_t* count, VkExtensionProperties* items) {
    return api_.vkEnumerateInstanceExtensionProperties(nullptr, count, items);
  };
  const bool is_portable =
      has_extension(enumerate<VkExtensionProperties>("list extensions", list), portability);
  if (is_portable) extensions.push_back(portability);

  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Kerf",
                                      .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pNext = validates ? &features : nullptr,
                                  .flags = is_portable ? kEnumeratePortability : 0,
                                  .pApplicationInfo = &application,
                                  .enabledLayerCount = validates ? 1U : 0U,
                                  .ppEnabledLayerNames = &layer,
                                  .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                  .ppEnabledExtensionNames = extensions.data()};
  VkInstance handle = VK_NULL_HANDLE;
  check(api_.vkCreateInstance(&info, nullptr, &handle), "start");
  handle_ = handle;
  api_.connect(handle_);
  if (!validates) return;

  const auto create_messenger = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
      api_.find(handle_, "vkCreateDebugUtilsMessengerEXT"));
  const auto destroy_messenger = reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(
      api_.find(handle_, "vkDestroyDebugUtilsMessengerEXT"));
  check(create_messenger(handle_, &listener, nullptr, &messenger_), "start validation");
  destroy_messenger_ = destroy_messenger;
}

Instance::~Instance() {
  if (destroy_messenger_) destroy_messenger_(handle_, messenger_, nullptr);
  if (api_.vkDestroyInstance) api_.vkDestroyInstance(handle_, nullptr);
  // Nobody is left to throw it to.
  if (!finding_.empty()) std::fprintf(stderr, "kerf: %s\n", finding_.c_str());
}

void Instance::require_valid() const {
  const std::scoped_lock lock(mutex_);
  if (finding_.empty()) return;
  fail(ErrorCode::Internal, "Vulkan's validation layer objects: {}",
       printable(std::exchange(finding_, {})));
}

VkBool32 Instance::note(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                        VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                        const VkDebugUtilsMessengerCallbackDataEXT* message,
                        void* instance) noexcept {
  const Instance& self = *static_cast<const Instance*>(instance);
  const std::scoped_lock lock(self.mutex_);
  if (self.finding_.empty()) self.finding_ = message->pMessage;
  return VK_FALSE;
}

}  // namespace kerf::vulkan
