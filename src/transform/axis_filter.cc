#include "transform/axis_filter.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace kerf {
namespace {

/// Long enough that no cubic filter around its middle touches an edge.
constexpr int64_t kProbeSize = 9;
/// Beyond this, comparing an axis position by position would take long.
constexpr int64_t kLongestCompared = 1 << 14;

ops::Samples sample(const ops::Resampling& resampling, int64_t size, int64_t scale) {
  return resampling.sample(
      {.input = size, .output = size * scale, .numerator = static_cast<double>(scale)});
}

/// The share of each input position in one output position.
std::map<int64_t, float> shares_at(const ops::Samples& samples, int64_t position) {
  std::map<int64_t, float> shares;
  for (size_t tap = position * samples.taps; tap < (position + 1) * samples.taps; ++tap) {
    shares[static_cast<int64_t>(samples.sources[tap])] +=
        samples.weights.empty() ? 1 : samples.weights[tap];
  }
  return shares;
}

/// How one pixel in the middle spreads.
AxisFilter impulse_response(const ops::Resampling& resampling, int64_t scale) {
  constexpr int64_t kMiddle = kProbeSize / 2;
  const ops::Samples samples = sample(resampling, kProbeSize, scale);
  AxisFilter filter{.scale = scale, .first = -kMiddle * scale, .taps = {}};
  for (int64_t position = 0; position < kProbeSize * scale; ++position) {
    const float share = shares_at(samples, position)[kMiddle];
    if (share == 0 && filter.taps.empty()) {
      ++filter.first;
    } else {
      filter.taps.push_back(share);
    }
  }
  while (!filter.taps.empty() && filter.taps.back() == 0) filter.taps.pop_back();
  return filter;
}

bool matches(const AxisFilter& filter, const ops::Resampling& resampling, int64_t size) {
  constexpr float kRounding = 1e-6F;
  const int64_t scale = filter.scale;
  const ops::Samples samples = sample(resampling, size, scale);
  for (int64_t position = 0; position < size * scale; ++position) {
    std::map<int64_t, float> shares = shares_at(samples, position);
    for (int64_t offset = filter.first; offset <= filter.last(); ++offset) {
      if ((position - offset) % scale != 0) continue;
      const int64_t source = std::clamp<int64_t>((position - offset) / scale, 0, size - 1);
      shares[source] -= filter.taps[offset - filter.first];
    }
    for (const auto& [source, rest] : shares) {
      if (std::fabs(rest) > kRounding) return false;
    }
  }
  return true;
}

}  // namespace

std::optional<AxisFilter> filter_for(const ops::Resampling& resampling, const Dim& size,
                                     int64_t scale) {
  if (scale == 1) return AxisFilter();
  const AxisFilter filter = impulse_response(resampling, scale);
  if (filter.taps.empty() || filter.last() < 0 || filter.first >= scale) return std::nullopt;
  // An open axis is tried where both edges interact, and where they do not.
  const bool is_compared =
      size.is_number() && size.number() > 0 && size.number() <= kLongestCompared;
  const Shape sizes = is_compared ? Shape{size.number()} : Shape{1, 2, 3, 4, kProbeSize, 64};
  const auto suits = [&](int64_t tried) { return matches(filter, resampling, tried); };
  return std::ranges::all_of(sizes, suits) ? std::optional(filter) : std::nullopt;
}

}  // namespace kerf
