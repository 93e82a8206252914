#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "kernels/window.h"

/// Loops over tensors of 8-bit codes. Here an int8 is a byte whose highest bit is flipped, which
/// adds 128 to it and to its zero point alike.
namespace kerf::kernels {

inline constexpr uint8_t kSignBit = 0x80;

/// A byte stands for `((byte ^ flip) - zero) * scale`.
struct Coding {
  float scale = 1;
  uint8_t zero = 0;
  /// kSignBit for int8, and else 0.
  uint8_t flip = 0;
};

/// What becomes of each byte.
using CodeTable = std::array<uint8_t, 256>;

/// The size of a part of a matrix.
struct Extent {
  size_t rows;
  size_t columns;
};

/// The numbers that a result is clamped to before it gets its code.
struct Bounds {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

/// Rounds to the nearest even, and saturates. NaN gets the lowest code.
void quantize(Pixels<const float> in, const Coding& coding, Pixels<uint8_t> out, Extent extent);

void dequantize(Pixels<const uint8_t> in, const Coding& coding, Pixels<float> out, Extent extent);

/// The least and the greatest of the values and 0, without regard to NaN.
std::pair<float, float> range_with_zero(const float* values, size_t count);

/// `out` may be `in`.
void look_up(Pixels<const uint8_t> in, const CodeTable& table, Pixels<uint8_t> out, Extent extent);

struct CodeSum {
  Coding left;
  Coding right;
  /// Its scale is positive.
  Coding result;
  Bounds bounds = {};
};

/// `out` may be either input.
void add_codes(const CodeSum& sum, Pixels<const uint8_t> left, Pixels<const uint8_t> right,
               Pixels<uint8_t> out, Extent extent);

/// Whole numbers that a layer has summed, and that stand for `sum * scale + bias`. Each row, and
/// the scales and the biases, may be read up to a whole number of vectors.
struct Sums {
  /// int32, or float32 if `are_floats`. The stride counts those.
  const void* data;
  size_t stride;
  bool are_floats;
  /// One per column.
  const float* scales;
  const float* biases;
};

/// `out` may be where the sums are.
void scale_sums(const Sums& sums, Pixels<float> out, Extent extent);

/// The scales, the biases and the bounds must count steps of the coding, whose scale is not used.
void requantize(const Sums& sums, const Coding& coding, Bounds bounds, Pixels<uint8_t> out,
                Extent extent);

/// Computes one row of output pixels of a channels-last maximum pooling.
void pool_code_row(const Window& window, size_t channels, uint8_t flip, Pixels<const uint8_t> in,
                   Pixels<uint8_t> out, size_t row);

struct CodeMean {
  Coding input;
  /// Its scale is positive.
  Coding result;
  /// As Pooling::AverageWithPadding does.
  bool counts_padding = false;
};

/// The same for an average.
void average_code_row(const Window& window, size_t channels, const CodeMean& mean,
                      Pixels<const uint8_t> in, Pixels<uint8_t> out, size_t row);

}  // namespace kerf::kernels
