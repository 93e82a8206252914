#include "ops/linear/matrix_product.h"

#include "base/fail.h"
#include "kernels/gemm_tile.h"
#include "ops/widening.h"
#include "tensor/types.h"

namespace kerf::ops {

void require_same_depth(const Dim& left, const Dim& right) {
  if (differ(left, right)) {
    fail(ErrorCode::InvalidModel, "rows of {} elements cannot be multiplied with columns of {}",
         left.number(), right.number());
  }
}

MatrixProduct::MatrixProduct(Preparation& preparation, size_t rows,
                             const kernels::MatrixView& matrix, size_t left_stride,
                             size_t out_stride)
    : type_(PackedInput::narrowest_type(preparation, 1)),
      gemm_({.rows = rows, .columns = matrix.columns, .run = matrix.run, .format = {type_}},
            preparation.threads()),
      packed_(preparation, 1,
              fmt::format("matrix panels {} column stride {}", kernels::vector_unit().panel_width,
                          matrix.column_stride),
              type_, kernels::packed_size(matrix),
              [matrix, size = element_size(type_), weight = narrowest(preparation[1].constant)](
                  const void* source, void* packed) {
                // Or a large matrix would be in memory twice.
                kernels::pack(matrix, size, source, packed, [&] {
                  if (weight) weight->release_pages();
                });
              }),
      scratch_(preparation.reserve_scratch(gemm_.scratch_bytes() * preparation.threads())),
      left_stride_(left_stride),
      out_stride_(out_stride) {}

void MatrixProduct::run(const Buffers& buffers, const float* left,
                        const kernels::Epilogue& epilogue) const {
  gemm_.run(buffers.team(), left, left_stride_,
            {.packed = packed_.get<void>(buffers),
             .out = buffers.out<float>(),
             .out_stride = out_stride_,
             .epilogue = epilogue},
            buffers.scratch(scratch_));
}

}  // namespace kerf::ops
