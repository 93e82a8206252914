#include "ops/spatial/resampling.h"
#include "ops/spatial/cubic.h"

#include <algorithm>
#include <cmath>

namespace kerf::ops {

Resampling::Resampling(const Attributes& attributes, bool is_legacy)
    : mode_(attributes.choice<Mode>("mode", {{"nearest", Mode::Nearest},
                                             {"linear", Mode::Linear},
                                             {"bilinear", Mode::Linear},
                                             {"cubic", Mode::Cubic}})),
      coordinates_(attributes.choice<Coordinates>(
          "coordinate_transformation_mode",
          {{"half_pixel", Coordinates::HalfPixel},
           {"half_pixel_symmetric", Coordinates::HalfPixelSymmetric},
           {"pytorch_half_pixel", Coordinates::PyTorchHalfPixel},
           {"align_corners", Coordinates::AlignCorners},
           {"asymmetric", Coordinates::Asymmetric},
           {"tf_half_pixel_for_nn", Coordinates::HalfPixelForNearest},
           {"tf_crop_and_resize", Coordinates::Crop}})),
      rounding_(attributes.choice<Rounding>("nearest_mode",
                                            {{"round_prefer_floor", Rounding::PreferFloor},
                                             {"round_prefer_ceil", Rounding::PreferCeil},
                                             {"floor", Rounding::Floor},
                                             {"ceil", Rounding::Ceil}})),
      cubic_coefficient_(attributes.real("cubic_coeff_a", kUsualCubicCoefficient)),
      excludes_outside_(attributes.flag("exclude_outside")),
      antialiases_(attributes.flag("antialias")) {
  if (is_legacy) {
    coordinates_ = Coordinates::Asymmetric;
    rounding_ = Rounding::Legacy;
  }
}

double Resampling::source_position(const AxisResizing& axis, int64_t position) const {
  const auto x = static_cast<double>(position);
  const auto last = static_cast<double>(axis.input - 1);
  const auto output = static_cast<double>(axis.output);
  const auto unscaled = [&](double value) { return value * axis.denominator / axis.numerator; };
  switch (coordinates_) {
    case Coordinates::HalfPixel: break;
    case Coordinates::HalfPixelSymmetric:
      return (last + 1 - unscaled(output)) / 2 + unscaled(x + 0.5) - 0.5;
    case Coordinates::PyTorchHalfPixel:
      if (axis.output == 1) return 0;
      break;
    case Coordinates::AlignCorners: return axis.output == 1 ? 0 : x * last / (output - 1);
    case Coordinates::Asymmetric: return unscaled(x);
    case Coordinates::HalfPixelForNearest: return unscaled(x + 0.5);
    case Coordinates::Crop:
      if (axis.output == 1) return (axis.crop_start + axis.crop_end) * last / 2;
      return axis.crop_start * last + x * (axis.crop_end - axis.crop_start) * last / (output - 1);
  }
  return unscaled(x + 0.5) - 0.5;
}

double Resampling::nearest(const AxisResizing& axis, double source) const {
  // Scales come as float32, and other runtimes divide by them so: 3 / 0.6f is 5, not just under.
  source = static_cast<float>(source);
  switch (rounding_) {
    case Rounding::PreferFloor: return std::ceil(source - 0.5);
    case Rounding::PreferCeil: return std::floor(source + 0.5);
    case Rounding::Floor: break;
    case Rounding::Ceil: return std::ceil(source);
    case Rounding::Legacy:
      if (axis.numerator < axis.denominator) return std::ceil(source);
  }
  return std::floor(source);
}

double Resampling::weight_at(double distance) const {
  return mode_ == Mode::Linear ? std::max(1 - std::fabs(distance), 0.0)
                               : cubic_weight(distance, cubic_coefficient_);
}

Samples Resampling::sample(const AxisResizing& axis) const {
  const auto last = static_cast<double>(axis.input - 1);
  const auto inside = [&](double source) {
    return static_cast<size_t>(std::clamp(source, 0.0, last));
  };
  // Antialiasing stretches the filter over all the pixels that shrink into one.
  const double stretch =
      antialiases_ ? std::clamp(axis.denominator / axis.numerator, 1.0, last + 2) : 1;
  const double reach = std::ceil((mode_ == Mode::Cubic ? 2 : 1) * stretch);
  Samples samples;
  samples.taps = is_nearest() ? 1 : 2 * static_cast<size_t>(reach);

  std::vector<double> weights(samples.taps);
  for (int64_t position = 0; position < axis.output; ++position) {
    double source = source_position(axis, position);
    if (crops() && !(source >= 0 && source <= last)) {
      samples.outside.push_back(static_cast<size_t>(position));
      source = 0;
    }
    if (is_nearest()) {
      samples.sources.push_back(inside(nearest(axis, source)));
      continue;
    }
    double total = 0;
    for (size_t tap = 0; tap < samples.taps; ++tap) {
      const double pixel = std::floor(source) - reach + 1 + static_cast<double>(tap);
      const bool is_excluded = excludes_outside_ && (pixel < 0 || pixel > last);
      weights[tap] = is_excluded ? 0 : weight_at((pixel - source) / stretch);
      total += weights[tap];
      samples.sources.push_back(inside(pixel));
    }
    for (const double weight : weights)
      samples.weights.push_back(static_cast<float>(weight / total));
  }
  return samples;
}

}  // namespace kerf::ops
