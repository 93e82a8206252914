#include "transform/quantize/weight_codes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/stop.h"
#include "ops/widening.h"
#include "passes/recipes.h"
#include "tensor/types.h"
#include "transform/quantize/grid.h"
#include "transform/quantize/rounding.h"

namespace kerf::quantizer {
namespace {

/// Half of an int32 is for the bias, and half for the sum.
constexpr float kLargestBiasCode = 0x1p30F;
/// For a channel of zeros. A scale of 1 would round its bias away.
constexpr float kSmallestScale = 1e-20F;

/// The weights in float32, with the channels on the first axis.
WeightPtr rows_of(const Layer& layer) {
  const Facts& facts = layer.weights->facts;
  const WeightPtr floats = is_narrow_float(facts.type) ? widened(facts).constant : facts.constant;
  return layer.axis == 0 ? floats : recipes::transposed(floats);
}

size_t taps_of(const Weight& rows) {
  return rows.size() / static_cast<size_t>(rows.shape()[0] * rows.shape()[1]);
}

}  // namespace

const std::vector<float>& WeightScales::peaks_of(const Layer& layer) {
  const bool has_pairs = !full_range_ && layer.sums_pairs;
  const WeightPtr& source = layer.weights->facts.constant;
  std::vector<float>& peaks =
      peaks_[fmt::format("{} {} {}", layer.axis, has_pairs, source->identity())];
  if (!peaks.empty()) return peaks;
  Stop::check();
  const WeightPtr rows = rows_of(layer);
  const Tensor values = rows->values();
  for (size_t first = 0; first < values.size(); first += layer.depth()) {
    const std::span<const float> row = values.values<float>().subspan(first, layer.depth());
    peaks.push_back(
        std::max(largest_magnitude(row), has_pairs ? largest_pair(row, taps_of(*rows)) : 0));
  }
  source->release_pages();
  return peaks;
}

bool WeightScales::can_code(const Layer& layer) {
  return std::ranges::max(peaks_of(layer)) <= kLargestCoded;
}

std::vector<float> WeightScales::of(const Layer& layer, std::span<const float> bias,
                                    float data_scale) {
  std::vector<float> scales = peaks_of(layer);
  for (float& scale : scales) scale = std::max(scale / INT8_MAX, kSmallestScale);
  for (size_t i = 0; i < bias.size(); ++i)
    scales[i] = std::max(scales[i], std::fabs(bias[i]) / kLargestBiasCode / data_scale);
  if (per_tensor_ && !layer.is_table()) return {std::ranges::max(scales)};
  return scales;
}

WeightPtr scale_weight(const std::vector<float>& scales) {
  return scales.size() == 1 ? recipes::scalar(scales[0]) : recipes::floats(scales);
}

WeightPtr zero_points(ElementType type, const WeightPtr& scales) {
  Tensor zeros(type, scales->shape());
  std::memset(zeros.mutable_data(), type == ElementType::UInt8 ? 128 : 0, zeros.size());
  return Weight::of(zeros);
}

WeightPtr weight_codes(const Layer& layer, const WeightPtr& scales, ElementType type) {
  const WeightPtr rows = rows_of(layer);
  return Weight::derived(
      type, rows->shape(), fmt::format("balanced {} codes", to_string(type)), {rows, scales},
      [type, taps = taps_of(*rows)](const std::vector<Tensor>& sources) {
        return balanced_codes(sources[0], sources[1].values<float>(), taps, type);
      });
}

WeightPtr bias_codes(std::span<const float> bias, std::span<const float> sum_scales) {
  Tensor codes(ElementType::Int32, {std::ssize(bias)});
  const std::span<int32_t> values = codes.mutable_values<int32_t>();
  for (size_t i = 0; i < bias.size(); ++i)
    values[i] = static_cast<int32_t>(std::nearbyint(bias[i] / sum_scales[i % sum_scales.size()]));
  return Weight::of(codes);
}

}  // namespace kerf::quantizer
