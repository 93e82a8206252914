#pragma once

#include <cstddef>

#include "kernels/integer_convolution.h"

namespace kerf::kernels {

/// The value for one output channel.
template <typename T>
T value_at(IntegerConvolution::PerChannel<T> values, size_t channel, T otherwise) {
  return values.empty() ? otherwise : values[values.size() == 1 ? 0 : channel];
}

/// One output channel's zero point, as an int8.
inline int32_t filter_zero(const IntegerConvolution::Operands& operands, size_t channel,
                           const IntegerConvolution::Filter& filter) {
  return filter.signed_code(value_at<uint8_t>(operands.filter_zeros, channel, 0));
}

/// The bytes of an array of four for each channel, which vectors may read past its end.
size_t channel_array_bytes(size_t channels);

/// Turns the sums of one run of an IntegerConvolution into its results.
class SumFinisher {
 public:
  static size_t scratch_bytes(size_t channels) { return 2 * channel_array_bytes(channels); }

  /// It keeps the operands and the scratch.
  SumFinisher(const IntegerConvolution::Operands& operands, size_t channels, std::byte* scratch);

  /// Writes the results from this pixel and channel on. It may overwrite the sums, which have had
  /// their offsets added, and are otherwise as in Sums.
  void finish(void* sums, size_t stride, bool are_floats, size_t pixel, size_t channel,
              Extent extent) const;

 private:
  const IntegerConvolution::Operands& operands_;
  float* scales_;
  float* biases_;
  /// Present if the sums become codes in one pass. All then counts steps of the result.
  std::optional<Bounds> bounds_;
};

}  // namespace kerf::kernels
