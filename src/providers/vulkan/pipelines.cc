#include "providers/vulkan/pipelines.h"

#include <array>

#include "base/stop.h"
#include "providers/vulkan/pipeline_file.h"

namespace kerf::vulkan {

Pipelines::Pipelines(const Device& device, const std::filesystem::path& cache_dir)
    : Pipelines(device) {
  const Loader& api = device.api();
  constexpr const char* kPurpose = "prepare pipelines";
  std::array<VkDescriptorSetLayoutBinding, kBindings> bindings;
  for (uint32_t i = 0; i < bindings.size(); ++i)
    bindings[i] = {i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr};
  set_layout_ = device.create(api.vkCreateDescriptorSetLayout,
                              {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                               .bindingCount = kBindings,
                               .pBindings = bindings.data()},
                              kPurpose);
  const VkPushConstantRange constants{VK_SHADER_STAGE_COMPUTE_BIT, 0, kPushConstantBytes};
  layout_ = device.create(api.vkCreatePipelineLayout,
                          {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                           .setLayoutCount = 1,
                           .pSetLayouts = &set_layout_,
                           .pushConstantRangeCount = 1,
                           .pPushConstantRanges = &constants},
                          kPurpose);

  if (!cache_dir.empty()) {
    // The process may change its folder. If this fails, the path is empty.
    std::error_code ignored;
    cache_dir_ = std::filesystem::absolute(cache_dir, ignored);
  }
  const std::string saved =
      cache_dir_.empty() ? "" : read_pipeline_file(cache_dir_, device.properties());
  cache_ = device.create(api.vkCreatePipelineCache,
                         {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                          .initialDataSize = saved.size(),
                          .pInitialData = saved.empty() ? nullptr : saved.data()},
                         kPurpose);
}

Pipelines::~Pipelines() {
  const Loader& api = device_.api();
  for (const auto& [specialization, pipeline] : compiled_)
    api.vkDestroyPipeline(device_.handle(), pipeline, nullptr);
  api.vkDestroyPipelineCache(device_.handle(), cache_, nullptr);
  api.vkDestroyPipelineLayout(device_.handle(), layout_, nullptr);
  api.vkDestroyDescriptorSetLayout(device_.handle(), set_layout_, nullptr);
}

VkPipeline Pipelines::get(const Specialization& specialization) {
  VkPipeline& pipeline = compiled_[specialization];
  if (!pipeline) pipeline = compile(specialization);
  return pipeline;
}

VkPipeline Pipelines::compile(const Specialization& specialization) const {
  Stop::check();
  const Loader& api = device_.api();
  constexpr const char* kPurpose = "compile a shader";
  const std::vector<uint32_t> code = code_of(specialization.shader);
  VkShaderModule shader = device_.create(api.vkCreateShaderModule,
                                         {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                          .codeSize = code.size() * sizeof(uint32_t),
                                          .pCode = code.data()},
                                         kPurpose);
  constexpr std::array<VkSpecializationMapEntry, 3> kEntries = {
      {{0, offsetof(Specialization, variant), sizeof(int)},
       {1, offsetof(Specialization, function), sizeof(int)},
       {2, offsetof(Specialization, residual), sizeof(int)}}};
  const VkSpecializationInfo constants{kEntries.size(), kEntries.data(), sizeof(specialization),
                                       &specialization};
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = shader,
                .pName = "main",
                .pSpecializationInfo = &constants},
      .layout = layout_};
  VkPipeline pipeline = VK_NULL_HANDLE;
  const VkResult result =
      api.vkCreateComputePipelines(device_.handle(), cache_, 1, &info, nullptr, &pipeline);
  api.vkDestroyShaderModule(device_.handle(), shader, nullptr);
  check(result, kPurpose);
  return pipeline;
}

void Pipelines::save() {
  if (cache_dir_.empty() || saved_count_ == compiled_.size()) return;
  saved_count_ = compiled_.size();
  const auto fetch = device_.api().vkGetPipelineCacheData;
  size_t size = 0;
  if (fetch(device_.handle(), cache_, &size, nullptr) != VK_SUCCESS) return;
  std::string data(size, '\0');
  if (fetch(device_.handle(), cache_, &size, data.data()) != VK_SUCCESS) return;
  data.resize(size);
  write_pipeline_file(cache_dir_, device_.properties(), data);
}

}  // namespace kerf::vulkan
