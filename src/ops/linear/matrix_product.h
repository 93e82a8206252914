#pragma once

#include "kernels/gemm.h"
#include "kernels/packing.h"
#include "ops/linear/packed_input.h"

namespace kerf::ops {

/// The product of float32 rows with the second input, which is one matrix, into the first output.
class MatrixProduct {
 public:
  /// The strides count the floats between the starts of two rows.
  MatrixProduct(Preparation& preparation, size_t rows, const kernels::MatrixView& matrix,
                size_t left_stride, size_t out_stride);
  MatrixProduct(Preparation& preparation, size_t rows, const kernels::MatrixView& matrix)
      : MatrixProduct(preparation, rows, matrix, matrix.run, matrix.columns) {}

  void run(const Buffers& buffers, const float* left, const kernels::Epilogue& epilogue = {}) const;

 private:
  MatrixProduct(Preparation& preparation, const kernels::GemmShape& shape,
                const kernels::MatrixView& matrix, size_t left_stride, size_t out_stride);

  kernels::Gemm gemm_;
  PackedInput packed_;
  size_t scratch_;
  size_t left_stride_;
  size_t out_stride_;
};

}  // namespace kerf::ops
