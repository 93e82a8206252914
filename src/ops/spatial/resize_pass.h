#pragma once

#include <optional>

#include "base/thread_pool.h"
#include "kernels/resample.h"
#include "ops/spatial/resampling.h"

namespace kerf::ops {

/// The resizing of one axis of a tensor. Only float32 may have more than one tap.
class ResizePass {
 public:
  /// The elements between the starts of two rows.
  struct RowStrides {
    size_t in;
    size_t out;
  };

  /// `filler` is one element with the extrapolation value.
  ResizePass(const Shape& input, size_t axis, Samples samples, RowStrides strides, Tensor filler);

  void run(Team& team, const std::byte* in, std::byte* out) const;

 private:
  /// Computes `count` positions from `first` on, for one index of the axes before.
  void sample(const std::byte* in, size_t first, size_t count, std::byte* out) const;
  void extrapolate(std::byte* out) const;

  /// In elements.
  struct Steps {
    size_t outer;
    size_t position;
    size_t row;
  };

  Samples samples_;
  Tensor filler_;
  size_t outer_;
  size_t positions_;
  /// What lies at each position.
  size_t rows_ = 1;
  size_t columns_ = 1;
  Steps in_;
  Steps out_;
  /// For the last axis of float32.
  std::optional<kernels::RowSampler> row_sampler_;
};

}  // namespace kerf::ops
