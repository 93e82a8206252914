#include "providers/vulkan/recording.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "runtime/arena_planner.h"
#include "tensor/convert.h"

namespace kerf::vulkan {
namespace {

static_assert(sizeof(Dispatch::constants) == kPushConstantBytes);

using Bindings = std::array<VkDescriptorBufferInfo, kBindings>;

/// Whether two dispatches may not run side by side, since one writes what the other touches.
bool conflict(const Bindings& a, const Bindings& b) {
  const auto overlap = [](const VkDescriptorBufferInfo& x, const VkDescriptorBufferInfo& y) {
    return x.buffer == y.buffer && x.offset < y.offset + y.range && y.offset < x.offset + x.range;
  };
  for (size_t i = 0; i < kBindings; ++i) {
    if (overlap(a[0], b[i]) || overlap(a[i], b[0])) return true;
  }
  return false;
}

VkDescriptorSet describe_bindings(const Device& device, VkDescriptorPool pool,
                                  VkDescriptorSetLayout layout, const Bindings& bindings) {
  const VkDescriptorSetAllocateInfo one{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                        .descriptorPool = pool,
                                        .descriptorSetCount = 1,
                                        .pSetLayouts = &layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(device.api().vkAllocateDescriptorSets(device.handle(), &one, &set), "bind buffers");
  std::array<VkWriteDescriptorSet, kBindings> writes;
  for (uint32_t i = 0; i < kBindings; ++i) {
    writes[i] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                 .dstSet = set,
                 .dstBinding = i,
                 .descriptorCount = 1,
                 .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                 .pBufferInfo = &bindings[i]};
  }
  device.api().vkUpdateDescriptorSets(device.handle(), kBindings, writes.data(), 0, nullptr);
  return set;
}

/// Folds the workgroups into as many rows as the device's limit on one axis takes.
void dispatch_groups(const Device& device, VkCommandBuffer commands, size_t groups) {
  const auto& limits = device.properties().limits.maxComputeWorkGroupCount;
  const size_t rows = ceil_divide(groups, limits[0]);
  if (rows > limits[1])
    fail(ErrorCode::Unsupported, "a layer needs more workgroups than the device has");
  device.api().vkCmdDispatch(commands, static_cast<uint32_t>(ceil_divide(groups, rows)),
                             static_cast<uint32_t>(rows), 1);
}

}  // namespace

Recording::Recording(const Device& device, const Work& work, Pipelines& pipelines,
                     ResidentConstants& constants)
    : Recording(device) {
  places_ = constants.place(work.blocks);
  place_activations(work);
  plan_transfers(work);

  const Commands& commands = commands_.emplace(device);
  if (staging_) {
    for (const Transfer& input : inputs_)
      commands.copy(*staging_, *arena_, {input.on_host, input.on_device, input.bytes()});
    commands.barrier();
  }
  record_dispatches(work, pipelines);
  if (staging_) {
    commands.barrier();
    for (const Transfer& output : outputs_)
      commands.copy(*arena_, *staging_, {output.on_device, output.on_host, output.bytes()});
  }
  commands.finish();
}

Recording::~Recording() {
  commands_.reset();
  device_.api().vkDestroyDescriptorPool(device_.handle(), descriptors_, nullptr);
}

void Recording::place_activations(const Work& work) {
  const size_t end = work.dispatches.size() + 1;
  std::vector<Lifetime> lifetimes(work.blocks.size(), {.bytes = 0, .first = end, .last = 0});
  const auto touch = [&](size_t block, size_t step) {
    if (work.blocks[block].fill) return;
    // The planner's offsets are sums of these sizes.
    lifetimes[block] = {.bytes = round_up(work.blocks[block].bytes, kBindingAlignment),
                        .first = std::min(lifetimes[block].first, step),
                        .last = step};
  };
  for (const Port& input : work.inputs) touch(input.block, 0);
  for (size_t step = 1; step < end; ++step) {
    for (const size_t block : work.dispatches[step - 1].blocks) touch(block, step);
  }
  for (const Port& output : work.outputs) touch(output.block, end);

  const ArenaLayout layout = plan_arena(lifetimes);
  arena_ = std::make_shared<const Buffer>(device_, layout.bytes, Buffer::Purpose::Compute);
  for (size_t i = 0; i < places_.size(); ++i) {
    if (lifetimes[i].bytes > 0) places_[i] = {arena_, layout.offsets[i]};
  }
}

void Recording::plan_transfers(const Work& work) {
  size_t staged = 0;
  const auto plan = [&](const std::vector<Port>& ports, std::vector<Transfer>& transfers) {
    for (const Port& port : ports) {
      const size_t offset = places_[port.block].offset + port.offset * sizeof(float);
      transfers.push_back({port.type, port.count, offset, arena_->data() ? offset : staged});
      staged += round_up(port.count * sizeof(float), kBindingAlignment);
    }
  };
  plan(work.inputs, inputs_);
  plan(work.outputs, outputs_);
  if (!arena_->data()) staging_.emplace(device_, staged, Buffer::Purpose::Staging);
}

void Recording::record_dispatches(const Work& work, Pipelines& pipelines) {
  if (work.dispatches.empty()) return;
  const Loader& api = device_.api();
  const auto count = static_cast<uint32_t>(work.dispatches.size());
  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, count * kBindings};
  descriptors_ = device_.create(api.vkCreateDescriptorPool,
                                {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                 .maxSets = count,
                                 .poolSizeCount = 1,
                                 .pPoolSizes = &size},
                                "bind buffers");

  VkCommandBuffer commands = commands_->handle();
  std::vector<Bindings> since_barrier;
  for (const Dispatch& dispatch : work.dispatches) {
    Bindings bindings;
    for (size_t i = 0; i < kBindings; ++i) {
      const Place& place = places_[dispatch.blocks[i]];
      bindings[i] = {place.buffer->handle(), place.offset, work.blocks[dispatch.blocks[i]].bytes};
    }
    const auto must_follow = [&](const Bindings& earlier) { return conflict(earlier, bindings); };
    if (std::ranges::any_of(since_barrier, must_follow)) {
      commands_->barrier();
      since_barrier.clear();
    }
    since_barrier.push_back(bindings);

    VkDescriptorSet set =
        describe_bindings(device_, descriptors_, pipelines.set_layout(), bindings);
    constexpr VkPipelineBindPoint kPoint = VK_PIPELINE_BIND_POINT_COMPUTE;
    api.vkCmdBindPipeline(commands, kPoint, pipelines.get(dispatch.specialization));
    api.vkCmdBindDescriptorSets(commands, kPoint, pipelines.layout(), 0, 1, &set, 0, nullptr);
    api.vkCmdPushConstants(commands, pipelines.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                           kPushConstantBytes, &dispatch.constants);
    dispatch_groups(device_, commands, dispatch.groups);
  }
}

void Recording::send(std::span<const void* const> inputs, Team& /*team*/) {
  commands_->wait();
  for (size_t i = 0; i < inputs.size(); ++i) {
    convert_elements(inputs_[i].type, inputs[i], ElementType::Float32,
                     mapped().data() + inputs_[i].on_host, inputs_[i].count);
  }
  mapped().flush();
}

void Recording::compute(Team& /*team*/) { commands_->run(); }

void Recording::receive(std::span<void* const> outputs, Team& /*team*/) {
  mapped().invalidate();
  for (size_t i = 0; i < outputs.size(); ++i) {
    convert_elements(ElementType::Float32, mapped().data() + outputs_[i].on_host, outputs_[i].type,
                     outputs[i], outputs_[i].count);
  }
}

}  // namespace kerf::vulkan
