#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/attributes.h"

namespace kerf::ops {

/// How one axis is resized.
struct AxisResizing {
  int64_t input;
  int64_t output;
  /// The scale is `numerator / denominator`. It stays a fraction so that a sample that lies exactly
  /// between two pixels is computed as such.
  double numerator = 1;
  double denominator = 1;
  /// The part of the axis that tf_crop_and_resize keeps.
  double crop_start = 0;
  double crop_end = 1;
};

/// Each output position on an axis as a weighted sum of `taps` input positions.
struct Samples {
  size_t taps = 1;
  std::vector<size_t> sources;
  std::vector<float> weights;
  /// The output positions that lie outside the input, and get the extrapolation value.
  std::vector<size_t> outside;
};

/// The attributes of Resize that say where and how an axis is sampled.
class Resampling {
 public:
  /// `is_legacy` is for Upsample and Resize-10, which have no choice of coordinates or rounding.
  Resampling(const Attributes& attributes, bool is_legacy);

  bool is_nearest() const { return mode_ == Mode::Nearest; }
  bool crops() const { return coordinates_ == Coordinates::Crop; }

  Samples sample(const AxisResizing& axis) const;

 private:
  enum class Mode { Nearest, Linear, Cubic };
  enum class Coordinates {
    HalfPixel,
    HalfPixelSymmetric,
    PyTorchHalfPixel,
    AlignCorners,
    Asymmetric,
    HalfPixelForNearest,
    Crop
  };
  enum class Rounding { PreferFloor, PreferCeil, Floor, Ceil, Legacy };

  double source_position(const AxisResizing& axis, int64_t position) const;
  double nearest(const AxisResizing& axis, double source) const;
  double weight_at(double distance) const;

  Mode mode_;
  Coordinates coordinates_;
  Rounding rounding_;
  double cubic_coefficient_;
  bool excludes_outside_;
  bool antialiases_;
};

}  // namespace kerf::ops
