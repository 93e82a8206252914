#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace kerf::kernels {

/// Changes a matrix of scores before their softmax.
struct ScoreMask {
  enum class Kind {
    Bias,     ///< Adds the bias.
    Fill,     ///< Replaces the scores that the flags hide by `fill`.
    AddFill,  ///< Adds `fill` to them.
  };

  Kind kind = Kind::Bias;
  float fill = 0;
  /// The truth value of the flags that hide.
  bool hiding_flag = false;

  /// The kind tells which of the two is set.
  const float* bias = nullptr;
  const uint8_t* flags = nullptr;
  size_t row_stride = 0;
  /// Whether one element stands for a whole row.
  bool repeats = false;

  /// The mask of the scores that start here.
  ScoreMask at(size_t row, size_t column) const {
    ScoreMask part = *this;
    const size_t offset = row * row_stride + (repeats ? 0 : column);
    if (bias) part.bias += offset;
    if (flags) part.flags += offset;
    return part;
  }
};

/// Masks one row in place.
void apply_mask(const ScoreMask& mask, float* scores, size_t count);

/// The rows that have no softmax: those with NaN or infinity, and those that are all -infinity.
enum class UndefinedRows {
  AreNan,
  /// Those that are all -infinity are zero, and the others NaN.
  AreZeroIfHidden,
  AreZero,
};

struct Softmax {
  size_t rows;
  size_t columns;
  /// Of both the input and the output.
  size_t row_stride;
  /// The scores are scaled first, and then masked in order.
  float scale = 1;
  std::span<const ScoreMask> masks = {};
  UndefinedRows undefined_rows = UndefinedRows::AreNan;
  /// If set, each row still lacks a factor, which is written here. It is cheaper to apply that to
  /// a shorter row that is computed from this one.
  float* factors = nullptr;
};

/// The softmax of each row. `out` may be `in`.
void softmax(const Softmax& task, const float* in, float* out);

/// Multiplies each row by its factor, in place.
void scale_rows(const float* factors, float* data, size_t stride, size_t rows, size_t columns);

/// The logarithm of the softmax of one row. `out` may be `in`.
void log_softmax(const float* in, float* out, size_t count);

}  // namespace kerf::kernels
