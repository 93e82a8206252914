#include "base/fail.h"
#include "providers/catalog.h"
#include "providers/vulkan/operators.h"
#include "providers/vulkan/recording.h"

namespace kerf {
namespace vulkan {
namespace {

/// Estimates: a submission and its fence take some 0.2 ms, and a byte's way there or back some
/// 0.4 ns, in which a phone's processor does 50 GFLOP/s.
constexpr Provider::Handover kHandover = {.flops_per_call = 1e7, .flops_per_byte = 20};

class VulkanProvider final : public Delegate {
 public:
  explicit VulkanProvider(ProviderSettings& settings)
      : Delegate(settings, kHandover),
        instance_(settings.take("library"), settings.take_flag("validate")),
        device_(instance_, settings.take("device")),
        pipelines_(device_, settings.cache_dir),
        constants_(device_) {}

  std::unique_ptr<Executable> build(const Graph& graph) const override {
    const Work work = lower_piece(graph, device_.largest_binding());
    const std::scoped_lock turn(building_);
    auto recording = std::make_unique<Recording>(device_, work, pipelines_, constants_);
    pipelines_.save();
    return recording;
  }

 private:
  std::string judge(const Node& node) const override {
    return objection_to(node, device_.largest_binding());
  }

  Instance instance_;
  Device device_;
  /// Guards all that follows.
  mutable Turn building_;
  mutable Pipelines pipelines_;
  mutable ResidentConstants constants_;
};

}  // namespace
}  // namespace vulkan

std::unique_ptr<Provider> open_vulkan(ProviderSettings& settings) {
  try {
    return std::make_unique<vulkan::VulkanProvider>(settings);
  } catch (const Error& error) {
    // A device that has no memory left is not to be had, and the next provider may serve.
    if (error.code() != ErrorCode::OutOfMemory) throw;
    throw Error(ErrorCode::Unsupported, error.what());
  }
}

}  // namespace kerf
