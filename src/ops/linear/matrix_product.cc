#include "ops/linear/matrix_product.h"

#include "base/fail.h"
#include "kernels/gemm_tile.h"
#include "ops/widening.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

kernels::GemmShape product_shape(const Preparation& preparation, size_t rows,
                                 const kernels::MatrixView& matrix) {
  kernels::GemmShape shape{.rows = rows, .columns = matrix.columns, .run = matrix.run};
  if (preparation.is_weight(1) && shape.suits_bfloat16()) shape.precision = preparation.precision();
  if (shape.precision == Precision::Float32)
    shape.format.type = PackedInput::narrowest_type(preparation, 1);
  return shape;
}

PackedInput packed_matrix(Preparation& preparation, const kernels::GemmShape& shape,
                          const kernels::MatrixView& matrix) {
  const std::string layout = fmt::format("matrix panels {} column stride {}",
                                         kernels::vector_unit().panel_width, matrix.column_stride);
  if (shape.precision == Precision::BFloat16) {
    return {
        preparation, 1, layout + " in pairs", kernels::packed_pair_count(matrix),
        [matrix](const void* source, float* pairs) { kernels::pack_pairs(matrix, source, pairs); }};
  }
  const auto pack = [matrix, size = element_size(shape.format.type),
                     weight = narrowest(preparation[1].constant)](const void* source,
                                                                  void* packed) {
    // Or a large matrix would be in memory twice.
    kernels::pack(matrix, size, source, packed, [&] {
      if (weight) weight->release_pages();
    });
  };
  return {preparation, 1, layout, shape.format.type, kernels::packed_size(matrix), pack};
}

}  // namespace

MatrixProduct::MatrixProduct(Preparation& preparation, size_t rows,
                             const kernels::MatrixView& matrix, size_t left_stride,
                             size_t out_stride)
    : MatrixProduct(preparation, product_shape(preparation, rows, matrix), matrix, left_stride,
                    out_stride) {}

MatrixProduct::MatrixProduct(Preparation& preparation, const kernels::GemmShape& shape,
                             const kernels::MatrixView& matrix, size_t left_stride,
                             size_t out_stride)
    : gemm_(shape, preparation.threads()),
      packed_(packed_matrix(preparation, shape, matrix)),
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
