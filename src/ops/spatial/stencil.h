#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace kerf::ops {

/// A point of an image of up to three axes, as a weighted sum of pixels. It is built axis by axis,
/// from the outermost, and then serves every channel.
template <typename T>
class Stencil {
 public:
  struct Tap {
    int64_t pixel;
    T weight;
  };

  static constexpr size_t kMostAxisTaps = 4;

  /// Makes it the one point of an image without axes.
  void reset(T weight = 1) {
    taps_[0] = {0, weight};
    count_ = 1;
  }

  /// Adds an axis of `size` pixels. Taps that lie outside it read zeros.
  void add_axis(int64_t size, std::span<const Tap> taps) {
    std::array<Tap, kMostAxisTaps> inside;
    size_t count = 0;
    for (const Tap& tap : taps) {
      if (tap.pixel >= 0 && tap.pixel < size) inside[count++] = tap;
    }
    for (size_t i = count_; i-- > 0;) {
      const Tap outer = taps_[i];
      for (size_t j = 0; j < count; ++j)
        taps_[i * count + j] = {outer.pixel * size + inside[j].pixel,
                                outer.weight * inside[j].weight};
    }
    count_ *= count;
  }

  T sample(const T* plane) const {
    T sum = 0;
    for (size_t i = 0; i < count_; ++i) sum += plane[taps_[i].pixel] * taps_[i].weight;
    return sum;
  }

 private:
  std::array<Tap, kMostAxisTaps * kMostAxisTaps * kMostAxisTaps> taps_;
  size_t count_ = 0;
};

/// Brings a coordinate from data into a range whose integers cannot overflow. NaN counts as far
/// before the image.
template <typename T>
T bounded_coordinate(T coordinate) {
  constexpr T kFar = 0x1p52;
  if (coordinate > kFar) return kFar;
  return coordinate >= -kFar ? coordinate : -kFar;
}

}  // namespace kerf::ops
