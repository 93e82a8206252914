#pragma once

#include <optional>
#include <vector>

#include "graph/dim.h"
#include "ops/spatial/resampling.h"

namespace kerf {

/// Enlarging one axis as a transposed convolution does: with `i` running beyond both ends, where
/// the edge repeats, `output[x]` is the sum of `input[i] * taps[x - scale * i - first]`.
struct AxisFilter {
  int64_t scale = 1;
  int64_t first = 0;
  std::vector<float> taps = {1};

  int64_t last() const { return first + std::ssize(taps) - 1; }
  /// How often the edges must be repeated.
  int64_t pad_before() const { return last() / scale; }
  int64_t pad_after() const { return (scale - 1 - first) / scale; }
  /// What is cut off the full convolution of the padded axis.
  int64_t crop_before() const { return scale * pad_before() - first; }
  int64_t crop_after() const { return scale * (pad_after() - 1) + last() + 1; }
  /// Whether each pixel is simply repeated `scale` times.
  bool repeats_pixels() const { return first == 0 && std::ssize(taps) == scale; }
};

/// The filter that gives every position the weights that `resampling` gives it, if there is one.
std::optional<AxisFilter> filter_for(const ops::Resampling& resampling, const Dim& size,
                                     int64_t scale);

}  // namespace kerf
