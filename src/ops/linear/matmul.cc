#include "ops/linear/matmul.h"

#include "base/arithmetic.h"
#include "kernels/gemm.h"
#include "kernels/gemm_tile.h"
#include "kernels/packing.h"
#include "kernels/transpose.h"
#include "ops/elementwise/broadcast.h"
#include "ops/linear/packed_input.h"
#include "ops/registry.h"
#include "tensor/convert.h"
#include "tensor/strided_walk.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

using kernels::MatrixView;

void require_same_depth(const Dim& left, const Dim& right) {
  if (differ(left, right)) {
    fail(ErrorCode::InvalidModel, "rows of {} elements cannot be multiplied with columns of {}",
         left.number(), right.number());
  }
}

/// The product of float32 rows with the second input, which is one matrix.
class MatrixProduct {
 public:
  MatrixProduct(Preparation& preparation, size_t rows, const MatrixView& matrix)
      : gemm_({.rows = rows, .columns = matrix.columns, .run = matrix.run}, preparation.threads()),
        packed_(
            preparation, 1,
            fmt::format("matrix panels {} column stride {}", kernels::vector_unit().panel_width,
                        matrix.column_stride),
            kernels::packed_size(matrix),
            [matrix](const void* source, float* packed) { kernels::pack(matrix, source, packed); }),
        scratch_(preparation.reserve_scratch(gemm_.scratch_bytes() * preparation.threads())),
        matrix_(matrix) {}

  void run(const Buffers& buffers, const float* left,
           const kernels::Epilogue& epilogue = {}) const {
    gemm_.run(buffers.team(), left, matrix_.run,
              {.packed = packed_.get(buffers),
               .out = buffers.out<float>(),
               .out_stride = matrix_.columns,
               .epilogue = epilogue},
              buffers.scratch(scratch_));
  }

 private:
  kernels::Gemm gemm_;
  PackedInput packed_;
  size_t scratch_;
  MatrixView matrix_;
};

/// The product for the types that have no vector kernel. Integers wrap around.
template <typename T>
void multiply_plainly(const T* left, size_t rows, bool left_is_transposed, const T* right,
                      const MatrixView& matrix, T* out) {
  using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < matrix.columns; ++column) {
      Sum sum = 0;
      for (size_t k = 0; k < matrix.run; ++k) {
        sum += static_cast<Sum>(left[left_is_transposed ? k * rows + row : row * matrix.run + k]) *
               static_cast<Sum>(right[k * matrix.run_stride + column * matrix.column_stride]);
      }
      *out++ = static_cast<T>(sum);
    }
  }
}

template <typename Visitor>
Kernel visit_product_type(ElementType type, const Visitor& visit) {
  return visit_among<float, double, int32_t, int64_t, uint32_t, uint64_t>(type, visit);
}

class MatMul final : public Operator {
 public:
  explicit MatMul(const Node& /*node*/) : Operator({.widens = true}) {}

  void infer(Inference& inference) const override {
    const Dims& a = inference.dims(0);
    const Dims& b = inference.dims(1);
    if (a.empty() || b.empty())
      fail(ErrorCode::InvalidModel, "a scalar cannot be multiplied as a matrix");
    require_same_depth(a.back(), b[b.size() == 1 ? 0 : b.size() - 2]);
    Dims dims = broadcast_dims(batch_of(a), batch_of(b));
    if (a.size() > 1) dims.push_back(a[a.size() - 2]);
    if (b.size() > 1) dims.push_back(b.back());
    inference.output().dims = dims;
  }

  double flops_per_output(const Operands& inputs) const override {
    return 2 * static_cast<double>(inputs.shape(0).back());
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape a = preparation.shape(0);
    const Shape b = preparation.shape(1);
    const auto matrix = MatrixView::dense(a.back(), b.size() == 1 ? 1 : b.back());
    if (preparation.type(0) == ElementType::Float32 && element_count(batch_of(b)) == 1) {
      const MatrixProduct product(preparation, element_count(a, 0, a.size() - 1), matrix);
      return [product](const Buffers& buffers) { product.run(buffers, buffers.in<float>(0)); };
    }
    Shape batch = preparation.output().shape;
    batch.resize(std::max(batch_of(a).size(), batch_of(b).size()));
    const StridedWalk<2> walk(
        batch, {broadcast_strides(batch_of(a), batch), broadcast_strides(batch_of(b), batch)});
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
  template <typename Sizes>
  static Sizes batch_of(const Sizes& sizes) {
    return {sizes.begin(), sizes.end() - std::min<ptrdiff_t>(std::ssize(sizes), 2)};
  }

  /// Each thread takes whole products, and packs the right-hand matrix of each for itself.
  static Kernel batched_kernel(Preparation& preparation, const StridedWalk<2>& walk, size_t rows,
                               const MatrixView& matrix) {
    const kernels::Gemm gemm({.rows = rows, .columns = matrix.columns, .run = matrix.run}, 1);
    const size_t member_bytes =
        gemm.scratch_bytes() + round_up(kernels::packed_size(matrix), 16) * sizeof(float);
    const size_t scratch =
        preparation.reserve_scratch(checked_multiply(member_bytes, preparation.threads()));
    return [=](const Buffers& buffers) {
      buffers.team().for_each(walk.size(), [&](size_t index, size_t member) {
        const auto [left, right] = walk.offsets_at(index);
        const size_t own = scratch + member * member_bytes;
        auto* packed = buffers.scratch<float>(own + gemm.scratch_bytes());
        kernels::pack(matrix, buffers.in<float>(1) + right * matrix.run * matrix.columns, packed);
        Team alone;
        gemm.run(alone, buffers.in<float>(0) + left * rows * matrix.run, matrix.run,
                 {.packed = packed,
                  .out = buffers.out<float>() + index * rows * matrix.columns,
                  .out_stride = matrix.columns},
                 buffers.scratch(own));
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
        transposes_a_(node.attributes.flag("transA")),
        transposes_b_(node.attributes.flag("transB")) {}

  void infer(Inference& inference) const override {
    inference.output().dims = unknown_dims(2);
    const Dims& a = inference.dims(0);
    const Dims& b = inference.dims(1);
    if (a.size() != 2 || b.size() != 2) fail(ErrorCode::InvalidModel, "A and B must have two axes");
    require_same_depth(a[transposes_a_ ? 0 : 1], b[transposes_b_ ? 1 : 0]);
    const Dims dims = {a[transposes_a_ ? 1 : 0], b[transposes_b_ ? 0 : 1]};
    inference.output().dims = dims;
    if (inference.has(2)) require_broadcastable(inference.dims(2), dims);
  }

  double flops_per_output(const Operands& inputs) const override {
    return 2 * static_cast<double>(depth(inputs));
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape& shape = preparation.output().shape;
    const Shape strides =
        broadcast_strides(preparation.has(2) ? preparation.shape(2) : Shape(), shape);
    return visit_product_type(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [=, product = product_kernel<T>(preparation), alpha = alpha_,
              beta = beta_](const Buffers& buffers) {
        product(buffers);
        const T* addend = beta == 0 ? nullptr : buffers.in<T>(2);
        if (alpha == 1 && !addend) return;
        T* out = buffers.out<T>();
        for (int64_t row = 0; row < shape[0]; ++row) {
          for (int64_t column = 0; column < shape[1]; ++column, ++out) {
            *out = scaled(*out, alpha) +
                   (addend ? scaled(addend[row * strides[0] + column * strides[1]], beta) : 0);
          }
        }
      };
    });
  }

 private:
  size_t depth(const Operands& inputs) const {
    return static_cast<size_t>(inputs.shape(0)[transposes_a_ ? 0 : 1]);
  }

  template <typename T>
  static T scaled(T value, float factor) {
    return factor == 1 ? value : convert_number<T>(static_cast<double>(value) * factor);
  }

  template <typename T>
  Kernel product_kernel(Preparation& preparation) const {
    const auto rows = static_cast<size_t>(preparation.output().shape[0]);
    const auto matrix =
        MatrixView::dense(depth(preparation), preparation.output().shape[1], transposes_b_);
    const bool transposes = transposes_a_;
    if constexpr (std::is_same_v<T, float>) {
      const size_t scratch =
          preparation.reserve_scratch(transposes ? rows * matrix.run * sizeof(float) : 0);
      return [=, product = MatrixProduct(preparation, rows, matrix)](const Buffers& buffers) {
        auto* left = buffers.scratch<float>(scratch);
        if (transposes)
          kernels::transpose_words(buffers.in(0), rows, left, matrix.run, matrix.run, rows);
        product.run(buffers, transposes ? left : buffers.in<float>(0));
      };
    } else {
      return [=](const Buffers& buffers) {
        multiply_plainly(buffers.in<T>(0), rows, transposes, buffers.in<T>(1), matrix,
                         buffers.out<T>());
      };
    }
  }

  float alpha_;
  float beta_;
  bool transposes_a_;
  bool transposes_b_;
};

class DenseLayer final : public FusableLayer {
 public:
  DenseLayer(bool is_transposed, const Fusion& fusion)
      : FusableLayer({}, fusion), is_transposed_(is_transposed) {}

  OperatorPtr with(const Fusion& fusion) const override {
    return dense_layer(is_transposed_, fusion);
  }

  void infer(Inference& inference) const override {
    inference.output().type = ElementType::Float32;
    Dims dims = inference.dims(0);
    require_same_depth(dims.back(), inference.dims(1)[is_transposed_ ? 1 : 0]);
    dims.back() = inference.dims(1)[is_transposed_ ? 0 : 1];
    inference.output().dims = dims;
    check_epilogue(inference, dims);
  }

  double flops_per_output(const Operands& inputs) const override {
    return 2 * static_cast<double>(inputs.shape(0).back());
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape shape = preparation.shape(0);
    const MatrixProduct product(
        preparation, element_count(shape, 0, shape.size() - 1),
        MatrixView::dense(shape.back(), preparation.output().shape.back(), is_transposed_));
    return [product, epilogue = plan_epilogue(preparation)](const Buffers& buffers) {
      product.run(buffers, buffers.in<float>(0), bind_epilogue(epilogue, buffers));
    };
  }

 private:
  bool is_transposed_;
};

}  // namespace

OperatorPtr dense_layer(bool weights_are_transposed, const Fusion& fusion) {
  return std::make_shared<DenseLayer>(weights_are_transposed, fusion);
}

void register_matmul(Registry& registry) {
  registry.add<MatMul>("MatMul");
  registry.add<Gemm>("Gemm");
}

}  // namespace kerf::ops
