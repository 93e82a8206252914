#include "transform/quantize/rounding.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "base/stop.h"

namespace kerf::quantizer {
namespace {

/// A weight in units of its scale.
struct Rounded {
  float code;
  float error;
};

/// Rounds the closest calls the other way, until the errors add up to half a unit at most.
void balance(std::span<Rounded> weights, std::vector<Rounded*>& candidates) {
  float total = 0;
  for (const Rounded& weight : weights) total += weight.error;
  const float sign = total < 0 ? -1 : 1;
  const auto count = static_cast<ptrdiff_t>(std::ceil(sign * total - 0.5F));
  if (count <= 0) return;
  candidates.resize(weights.size());
  for (size_t i = 0; i < weights.size(); ++i) candidates[i] = &weights[i];
  // The order decides among equals, so that every standard library gives the same codes.
  const auto is_closer = [=](const Rounded* a, const Rounded* b) {
    return a->error == b->error ? a < b : sign * a->error > sign * b->error;
  };
  std::partial_sort(candidates.begin(), candidates.begin() + count, candidates.end(), is_closer);
  for (Rounded* weight : std::span(candidates).first(static_cast<size_t>(count))) {
    weight->code -= sign;
    weight->error -= sign;
  }
}

}  // namespace

float largest_magnitude(std::span<const float> row) {
  float largest = 0;
  for (const float weight : row) {
    if (std::isnan(weight)) return INFINITY;
    largest = std::max(largest, std::fabs(weight));
  }
  return largest;
}

float largest_pair(std::span<const float> row, size_t taps) {
  const size_t channels = row.size() / taps;
  // After an odd number of channels, runtimes differ in where the next pair starts.
  const size_t step = channels % 2 == 0 ? 2 : 1;
  float largest = 0;
  for (size_t tap = 0; tap < taps; ++tap) {
    for (size_t channel = 0; channel < channels; channel += step) {
      const size_t next = channel + 1 < channels ? (channel + 1) * taps + tap : tap + 1;
      if (channel + 1 < channels || tap + 1 < taps)
        largest = std::max(largest, std::fabs(row[channel * taps + tap] + row[next]));
    }
  }
  return largest;
}

Tensor balanced_codes(const Tensor& rows, std::span<const float> scales, size_t taps,
                      ElementType type) {
  Tensor codes(type, rows.shape());
  auto* out = static_cast<uint8_t*>(codes.mutable_data());
  const float* in = rows.values<float>().data();
  const int zero_point = type == ElementType::UInt8 ? 128 : 0;
  const auto row_count = static_cast<size_t>(rows.shape()[0]);
  std::vector<Rounded> row(rows.size() / row_count);
  std::vector<Rounded*> candidates;
  for (size_t index = 0; index < row_count; ++index) {
    Stop::check();
    const float scale = scales[index % scales.size()];
    for (Rounded& weight : row) {
      const float exact = std::clamp<float>(*in++ / scale, -INT8_MAX, INT8_MAX);
      weight.code = std::rint(exact);
      weight.error = weight.code - exact;
    }
    for (size_t first = 0; taps > 1 && first < row.size(); first += taps)
      balance(std::span(row).subspan(first, taps), candidates);
    balance(row, candidates);
    for (const Rounded& weight : row)
      *out++ = static_cast<uint8_t>(static_cast<int>(weight.code) + zero_point);
  }
  return codes;
}

}  // namespace kerf::quantizer
