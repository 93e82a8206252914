#pragma once

#include <map>
#include <string>
#include <vector>

#include "transform/quantize/layers.h"

namespace kerf::quantizer {

/// Chooses symmetric scales for the layers' weights. It reads each weight once.
class WeightScales {
 public:
  WeightScales(bool per_tensor, bool full_range)
      : per_tensor_(per_tensor), full_range_(full_range) {}

  /// Whether the weights are all finite, and none is huge.
  bool can_code(const Layer& layer);

  /// One for each channel, or one for all. With a `bias`, they are large enough for its int32 codes
  /// to leave room for the sums, whose scale is theirs times `data_scale`.
  std::vector<float> of(const Layer& layer, std::span<const float> bias = {}, float data_scale = 1);

 private:
  /// For each channel, the magnitude that gets the code 127.
  const std::vector<float>& peaks_of(const Layer& layer);

  bool per_tensor_;
  bool full_range_;
  std::map<std::string, std::vector<float>> peaks_;
};

/// Of rank 1, or a scalar if there is only one.
WeightPtr scale_weight(const std::vector<float>& scales);

/// The zero points that go with such scales: 0 for int8, and 128 for uint8.
WeightPtr zero_points(ElementType type, const WeightPtr& scales);

/// A recipe for the weights' codes, with the channels on the first axis.
WeightPtr weight_codes(const Layer& layer, const WeightPtr& scales, ElementType type);

/// The bias in units of the sums.
WeightPtr bias_codes(std::span<const float> bias, std::span<const float> sum_scales);

}  // namespace kerf::quantizer
