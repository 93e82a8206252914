#pragma once

#include <cstddef>

namespace kerf::kernels {

/// Rows of floats that are read where they lie.
struct Rows {
  const float* data;
  size_t stride;
  size_t count;
  size_t columns;
};

}  // namespace kerf::kernels
