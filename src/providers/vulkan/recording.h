#pragma once

#include "providers/delegate/delegate.h"
#include "providers/vulkan/commands.h"
#include "providers/vulkan/pipelines.h"
#include "providers/vulkan/resident_constants.h"

namespace kerf::vulkan {

/// A piece on the device: its arena, its share in the constants, and one command buffer that does
/// all its work. The device and the pipelines must outlive it.
class Recording final : public Executable {
 public:
  Recording(const Device& device, const Work& work, Pipelines& pipelines,
            ResidentConstants& constants);
  ~Recording() override;

  void send(std::span<const void* const> inputs, Team& team) override;
  void compute(Team& team) override;
  void receive(std::span<void* const> outputs, Team& team) override;

 private:
  /// An input or an output.
  struct Transfer {
    ElementType type;
    size_t count;
    /// In bytes: where it lies in the arena, and in the memory that the host has mapped.
    size_t on_device;
    size_t on_host;

    size_t bytes() const { return count * sizeof(float); }
  };

  explicit Recording(const Device& device) : device_(device) {}

  void place_activations(const Work& work);
  void plan_transfers(const Work& work);
  void record_dispatches(const Work& work, Pipelines& pipelines);
  const Buffer& mapped() const { return staging_ ? *staging_ : *arena_; }

  const Device& device_;
  /// One for each block.
  std::vector<Place> places_;
  std::shared_ptr<const Buffer> arena_;
  /// Absent if the arena is mapped.
  std::optional<Buffer> staging_;
  std::vector<Transfer> inputs_;
  std::vector<Transfer> outputs_;
  VkDescriptorPool descriptors_ = VK_NULL_HANDLE;
  std::optional<Commands> commands_;
};

}  // namespace kerf::vulkan
