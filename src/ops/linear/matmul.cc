#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "kernels/gemm.h"
#include "kernels/gemm_tile.h"
#include "kernels/packing.h"
#include "kernels/row_products.h"
#include "kernels/transpose.h"
#include "ops/elementwise/broadcast.h"
#include "ops/linear/matrix_product.h"
#include "ops/linear/plain_product.h"
#include "ops/linear/product_shape.h"
#include "ops/registry.h"
#include "tensor/convert.h"
#include "tensor/strided_walk.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

using kernels::MatrixView;

template <typename Visitor>
Kernel visit_product_type(ElementType type, const Visitor& visit) {
  return visit_among<float, double, int32_t, int64_t, uint32_t, uint64_t>(type, visit);
}

class MatMul final : public Operator {
 public:
  explicit MatMul(const Node& /*node*/) : Operator({.widens = true}) {}

  void infer(Inference& inference) const override {
    inference.output().dims = matmul_dims(inference.dims(0), inference.dims(1));
  }

  double flops_per_output(const Operands& inputs) const override {
    return 2 * static_cast<double>(inputs.shape(0).back());
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape a = preparation.shape(0);
    const Shape b = preparation.shape(1);
    const auto matrix = MatrixView::dense(a.back(), b.size() == 1 ? 1 : b.back());
    if (preparation.type(0) == ElementType::Float32 && element_count(stack_of(b)) == 1) {
      const MatrixProduct product(preparation, element_count(a, 0, a.size() - 1), matrix);
      return [product](const Buffers& buffers) { product.run(buffers, buffers.in<float>(0)); };
    }
    Shape batch = preparation.output().shape;
    batch.resize(std::max(stack_of(a).size(), stack_of(b).size()));
    const StridedWalk<2> walk(
        batch, {broadcast_strides(stack_of(a), batch), broadcast_strides(stack_of(b), batch)});
    const size_t rows = a.size() == 1 ? 1 : a[a.size() - 2];
    return visit_product_type(preparation.type(0), [&]<typename T>(T) -> Kernel {
      if constexpr (std::is_same_v<T, float>)
        return batched_kernel(preparation, walk, rows, matrix);
      return [=](const Buffers& buffers) {
        buffers.team().for_each(walk.size(), [&](size_t index, size_t /*member*/) {
          const auto [left, right] = walk.offsets_at(index);
          multiply_plainly(buffers.in<T>(0) + left * rows * matrix.run, rows, false,
                           buffers.in<T>(1) + right * matrix.run * matrix.columns, matrix,
                           buffers.out<T>() + index * rows * matrix.columns);
        });
      };
    });
  }

 private:
  static Kernel batched_kernel(Preparation& preparation, const StridedWalk<2>& walk, size_t rows,
                               const MatrixView& matrix) {
    if (rows == 1 || matrix.columns == 1) return vector_kernel(walk, rows, matrix);
    // Each thread packs the right-hand matrices that it needs, so few products are shared out.
    const size_t threads = preparation.threads();
    const kernels::Gemm gemm({.rows = rows, .columns = matrix.columns, .run = matrix.run},
                             walk.size() < 2 * threads && walk.size() != threads ? threads : 1);
    const size_t member_bytes = kAlignment + gemm.scratch_bytes() +
                                round_up(kernels::packed_size(matrix) * sizeof(float), kAlignment);
    const size_t scratch = preparation.reserve_scratch(checked_multiply(member_bytes, threads));
    return [=](const Buffers& buffers) {
      const auto packed_index = [&](size_t member) -> int64_t& {
        return *buffers.scratch<int64_t>(scratch + member * member_bytes);
      };
      for (size_t member = 0; member < threads; ++member) packed_index(member) = -1;
      buffers.team().for_each(walk.size() * gemm.task_count(), [&](size_t task, size_t member) {
        const size_t index = task / gemm.task_count();
        const auto [left, right] = walk.offsets_at(index);
        const size_t own = scratch + member * member_bytes + kAlignment;
        auto* packed = buffers.scratch<float>(own + gemm.scratch_bytes());
        if (std::exchange(packed_index(member), right) != right)
          kernels::pack(matrix, buffers.in<float>(1) + right * matrix.run * matrix.columns, packed);
        const float* const data = buffers.in<float>(0) + left * rows * matrix.run;
        const auto find_rows = [&](size_t first, size_t count, const float** pointers) {
          for (size_t row = 0; row < count; ++row)
            pointers[row] = data + (first + row) * matrix.run;
        };
        gemm.run_task(task % gemm.task_count(), find_rows,
                      {.packed = packed,
                       .out = buffers.out<float>() + index * rows * matrix.columns,
                       .out_stride = matrix.columns},
                      buffers.scratch(own));
      });
    };
  }

  /// For products with one row or one column, which use each element of the other operand once.
  static Kernel vector_kernel(const StridedWalk<2>& walk, size_t rows, const MatrixView& matrix) {
    return [=, depth = matrix.run, columns = matrix.columns](const Buffers& buffers) {
      buffers.team().for_ranges(walk.size(), rows * depth * columns, [&](size_t begin, size_t end) {
        for (size_t index = begin; index < end; ++index) {
          const auto [left, right] = walk.offsets_at(index);
          const float* const a = buffers.in<float>(0) + left * rows * depth;
          const float* const b = buffers.in<float>(1) + right * depth * columns;
          float* const out = buffers.out<float>() + index * rows * columns;
          if (columns == 1) {
            kernels::multiply_by_column({a, depth, rows, depth}, b, out);
          } else {
            kernels::multiply_row_by(a, {b, columns, depth, columns}, out);
          }
        }
      });
    };
  }
};

class Gemm final : public Operator {
 public:
  explicit Gemm(const Node& node)
      : Operator({.widens = true}),
        alpha_(node.attributes.real("alpha", 1)),
        beta_(node.attributes.real("beta", 1)),
        takes_any_rank_(node.opset >= 29),
        transposes_a_(node.attributes.flag("transA")),
        transposes_b_(node.attributes.flag("transB")) {}

  void infer(Inference& inference) const override {
    if (!takes_any_rank_) inference.output().dims = unknown_dims(2);
    Dims dims = inference.dims(0);
    const Dims& b = inference.dims(1);
    if (b.size() != 2) fail(ErrorCode::InvalidModel, "B must have two axes");
    if (!takes_any_rank_ && dims.size() != 2)
      fail(ErrorCode::InvalidModel, "A must have two axes before opset 29");
    if (transposes_a(inference)) std::swap(dims.back(), dims[dims.size() - 2]);
    dims = dense_dims(dims, b, transposes_b_);
    inference.output().dims = dims;
    if (inference.has(2)) require_broadcastable(inference.dims(2), dims);
  }

  double flops_per_output(const Operands& inputs) const override {
    return 2 * static_cast<double>(depth(inputs));
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape& shape = preparation.output().shape;
    const StridedWalk<1> walk(
        shape, {broadcast_strides(preparation.has(2) ? preparation.shape(2) : Shape(), shape)});
    return visit_product_type(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [=, product = product_kernel<T>(preparation), alpha = alpha_,
              beta = beta_](const Buffers& buffers) {
        product(buffers);
        const T* addend = beta == 0 ? nullptr : buffers.in<T>(2);
        if (alpha == 1 && !addend) return;
        walk.for_runs(0, walk.size(), [&](size_t index, const auto& offsets, size_t count) {
          T* out = buffers.out<T>() + index;
          for (size_t i = 0; i < count; ++i) {
            out[i] = scaled(out[i], alpha) +
                     (addend ? scaled(addend[offsets[0] + i * walk.steps()[0]], beta) : 0);
          }
        });
      };
    });
  }

 private:
  bool transposes_a(const Operands& inputs) const { return transposes_a_ && inputs.rank(0) > 1; }

  size_t depth(const Operands& inputs) const {
    return static_cast<size_t>(inputs.shape(1)[transposes_b_ ? 1 : 0]);
  }

  template <typename T>
  static T scaled(T value, float factor) {
    return factor == 1 ? value : convert_number<T>(static_cast<double>(value) * factor);
  }

  template <typename T>
  Kernel product_kernel(Preparation& preparation) const {
    const Shape& shape = preparation.output().shape;
    const size_t rows = element_count(shape, 0, shape.size() - 1);
    const auto matrix = MatrixView::dense(depth(preparation), shape.back(), transposes_b_);
    const bool transposes = transposes_a(preparation);
    // A is a stack of matrices of this many rows, and each is transposed by itself.
    const size_t height = transposes ? shape[shape.size() - 2] : rows;
    if constexpr (std::is_same_v<T, float>) {
      const size_t scratch =
          preparation.reserve_scratch(transposes ? rows * matrix.run * sizeof(float) : 0);
      return [=, product = MatrixProduct(preparation, rows, matrix)](const Buffers& buffers) {
        auto* left = buffers.scratch<float>(scratch);
        for (size_t row = 0; transposes && row < rows; row += height) {
          kernels::transpose_words(buffers.in<float>(0) + row * matrix.run, height,
                                   left + row * matrix.run, matrix.run, matrix.run, height);
        }
        product.run(buffers, transposes ? left : buffers.in<float>(0));
      };
    } else {
      return [=](const Buffers& buffers) {
        for (size_t row = 0; row < rows; row += height) {
          multiply_plainly(buffers.in<T>(0) + row * matrix.run, height, transposes,
                           buffers.in<T>(1), matrix, buffers.out<T>() + row * matrix.columns);
        }
      };
    }
  }

  float alpha_;
  float beta_;
  bool takes_any_rank_;
  bool transposes_a_;
  bool transposes_b_;
};

}  // namespace

void register_matmul(Registry& registry) {
  registry.add<MatMul>("MatMul");
  registry.add<Gemm>("Gemm");
}

}  // namespace kerf::ops
