#include "passes/fp16/range.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/text.h"

namespace kerf::fp16 {
namespace {

constexpr float kLargestHalf = 65504;
/// Below this, float16 has fewer than its 11 bits.
constexpr float kSmallestNormalHalf = 0x1p-14F;
/// Other inputs will give larger values than the measured ones.
constexpr float kLargestMeasured = kLargestHalf / 4;

/// Those whose results may be as large as a huge input. They carry an attention mask to its
/// Softmax, even if the measured inputs had nothing to hide.
constexpr std::string_view kCarriers =
    "Add Cast CastLike Concat ConstantOfShape Expand Flatten Gather Identity Max Min Mul Neg Pad "
    "Reshape ScatterND Slice Split Squeeze Sub Sum Tile Transpose Trilu Unsqueeze Where";

/// Those that pass a value which only an epsilon keeps from zero on to its division.
constexpr std::string_view kDivisorSteps = "Expand Pow Reciprocal Sqrt";

float peak_of(const Weight& weight) {
  const Tensor tensor = weight.values();
  float peak = 0;
  for (const float value : tensor.values<float>()) {
    const float magnitude = std::abs(value);
    if (magnitude > peak && std::isfinite(magnitude)) peak = magnitude;
  }
  weight.release_pages();
  return peak;
}

bool is_tiny(float peak) { return peak > 0 && peak < kSmallestNormalHalf; }

/// A bias that vanishes changes nothing. An epsilon that does may divide by zero.
bool is_bias(const Node& node, size_t input, const Weight& weight) {
  return weight.size() > 1 && (input >= 2 || node.is("Add") || node.is("Identity"));
}

class RangeCheck {
 public:
  RangeCheck(const Flow& flow, const Peaks& peaks) : flow_(flow), measured_(peaks) {}

  /// Must be called for each node in order. Empty if all is in range.
  std::string fault(const Node& node) {
    std::string reason = huge_constant(node);
    if (!reason.empty()) return reason;
    for (size_t i = 0; i < node.inputs().size() && reason.empty(); ++i) {
      if (!can_halve_input(node, i)) continue;
      const Value* input = flow_.input(node, i);
      const WeightPtr weight = stored_floats(input);
      if (guarded_.contains(input)) {
        reason = "only an epsilon keeps its input from zero";
        if (match::is_among(node, kDivisorSteps)) guarded_.insert(node.output());
      } else if (!weight) {
        reason = measured_fault("input", input);
      } else if (const float peak = stored_peak(weight);
                 is_tiny(peak) && !is_bias(node, i, *weight)) {
        reason = fmt::format("its constant {} is only {:.2g}", quote(input->name()), peak);
        if (weight->size() == 1) guarded_.insert(node.output());
      }
    }
    for (const Value* output : node.outputs()) {
      if (reason.empty()) reason = measured_fault("result", output);
    }
    return reason;
  }

 private:
  float stored_peak(const WeightPtr& weight) {
    const auto [entry, is_new] = stored_.try_emplace(weight.get());
    if (is_new) entry->second = peak_of(*weight);
    return entry->second;
  }

  std::string huge_constant(const Node& node) {
    float peak = 0;
    if (node.is("ConstantOfShape") && is_float32(node.output())) {
      if (const auto value = node.attributes.find<WeightPtr>("value")) peak = stored_peak(*value);
    }
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      const Value* input = flow_.input(node, i);
      if (const WeightPtr weight = stored_floats(input)) peak = std::max(peak, stored_peak(weight));
      if (const auto found = carried_.find(input); found != carried_.end())
        peak = std::max(peak, found->second);
    }
    if (peak <= kLargestHalf) return "";
    for (const Value* output : node.outputs()) {
      if (is_float32(output) && match::is_among(node, kCarriers)) carried_[output] = peak;
    }
    return fmt::format("a constant of magnitude {:.2g} reaches it", peak);
  }

  std::string measured_fault(std::string_view role, const Value* value) const {
    const auto found = measured_.find(value);
    if (found == measured_.end()) return "";
    const float peak = found->second;
    if (peak > kLargestMeasured) return fmt::format("its {} reaches {:.2g}", role, peak);
    return is_tiny(peak) ? fmt::format("its {} is at most {:.2g}", role, peak) : "";
  }

  const Flow& flow_;
  const Peaks& measured_;
  std::unordered_map<const Weight*, float> stored_;
  Peaks carried_;
  std::unordered_set<const Value*> guarded_;
};

}  // namespace

Reasons out_of_range(const Flow& flow, const NodeSet& candidates, const Peaks& peaks) {
  RangeCheck check(flow, peaks);
  Reasons reasons;
  for (const Node* node : flow.nodes()) {
    std::string reason = check.fault(*node);
    if (!reason.empty() && candidates.contains(node)) reasons[node] = std::move(reason);
  }
  return reasons;
}

}  // namespace kerf::fp16
