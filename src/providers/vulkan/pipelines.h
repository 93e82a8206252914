#pragma once

#include <filesystem>
#include <map>

#include "providers/vulkan/device.h"
#include "providers/vulkan/shader_code.h"

namespace kerf::vulkan {

/// The most that Vulkan guarantees.
inline constexpr size_t kPushConstantBytes = 128;

/// The compute pipelines of a device, which are compiled when first wanted. They share one layout.
/// Calls must take turns.
class Pipelines {
 public:
  /// Starts from what save() has left in the folder, unless its name is empty.
  Pipelines(const Device& device, const std::filesystem::path& cache_dir);
  ~Pipelines();
  Pipelines(const Pipelines&) = delete;
  Pipelines& operator=(const Pipelines&) = delete;

  VkDescriptorSetLayout set_layout() const { return set_layout_; }
  VkPipelineLayout layout() const { return layout_; }

  VkPipeline get(const Specialization& specialization);

  /// Writes the driver's cache to the folder, if it may have grown.
  void save();

 private:
  explicit Pipelines(const Device& device) : device_(device) {}

  VkPipeline compile(const Specialization& specialization) const;

  const Device& device_;
  std::filesystem::path cache_dir_;
  VkDescriptorSetLayout set_layout_ = VK_NULL_HANDLE;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  VkPipelineCache cache_ = VK_NULL_HANDLE;
  std::map<Specialization, VkPipeline> compiled_;
  size_t saved_count_ = 0;
};

}  // namespace kerf::vulkan
