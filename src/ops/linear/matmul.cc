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
#include "ops/linear/packed_input.h"
#include "ops/linear/product_shape.h"
#include "ops/movement/indices.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "tensor/convert.h"
#include "tensor/strided_walk.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

using kernels::MatrixView;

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

/// Multiplies each row with the matrices that it selects, as a mixture of experts does.
class GroupedMatMul final : public Operator {
 public:
  explicit GroupedMatMul(const Node& node)
      : Operator({.widens = true}), transposes_(node.attributes.flag("transB")) {}

  void infer(Inference& inference) const override {
    inference.output().dims = unknown_dims(3);
    const Dims& rows = inference.dims(0);
    const Dims& weights = inference.dims(1);
    const Dims& choices = inference.dims(2);
    if (rows.size() != 2 || weights.size() != 3 || choices.size() != 2 ||
        differ(rows[0], choices[0])) {
      fail(ErrorCode::InvalidModel,
           "it needs an input of [M, K], weights of three axes, and indices of [M, S]");
    }
    require_same_depth(rows[1], weights[transposes_ ? 2 : 1]);
    const Dims bias = {weights[0], weights[transposes_ ? 1 : 2]};
    inference.output().dims = Dims{rows[0], choices[1], bias[1]};
    require_dims(inference, 3, "bias", bias);
  }

  double flops_per_output(const Operands& inputs) const override {
    return 2 * static_cast<double>(inputs.shape(0).back());
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape& shape = preparation.output().shape;
    const Routes routes{.type = preparation.type(2),
                        .count = preparation.count(2),
                        .per_row = static_cast<size_t>(shape[1]),
                        .groups = static_cast<size_t>(preparation.shape(1)[0])};
    const auto matrix = MatrixView::dense(preparation.shape(0)[1], shape[2], transposes_);
    if (preparation.type(0) == ElementType::Float32)
      return packed_kernel(preparation, routes, matrix);
    return [=](const Buffers& buffers) {
      for (size_t route = 0; route < routes.count; ++route) {
        const size_t group = routes.group(buffers, route);
        double* out = buffers.out<double>() + route * matrix.columns;
        multiply_plainly(buffers.in<double>(0) + route / routes.per_row * matrix.run, 1, false,
                         buffers.in<double>(1) + group * matrix.run * matrix.columns, matrix, out);
        for (size_t i = 0; buffers.in(3) && i < matrix.columns; ++i)
          out[i] += buffers.in<double>(3)[group * matrix.columns + i];
      }
    };
  }

 private:
  /// The pairs of an input row and a group. Each gives one row of the output.
  struct Routes {
    ElementType type;
    size_t count;
    size_t per_row;
    size_t groups;

    size_t group(const Buffers& buffers, size_t route) const {
      const int64_t index = read_index(buffers.in(2), type, route);
      if (static_cast<size_t>(index) >= groups)
        fail(ErrorCode::InvalidInput, "the index {} names none of the {} groups", index, groups);
      return static_cast<size_t>(index);
    }
  };

  /// Gathers the rows of one group into batches, so that its matrix is read once for each batch.
  static Kernel packed_kernel(Preparation& preparation, const Routes& routes,
                              const MatrixView& matrix) {
    const size_t most_rows = std::min<size_t>(routes.count, 96);
    std::vector<kernels::Gemm> gemms;
    size_t gemm_bytes = 0;
    for (size_t rows = 1; rows <= most_rows; ++rows) {
      gemms.emplace_back(
          kernels::GemmShape{.rows = rows, .columns = matrix.columns, .run = matrix.run},
          preparation.threads());
      gemm_bytes = std::max(gemm_bytes, gemms.back().scratch_bytes());
    }
    const size_t group_floats = kernels::packed_size(matrix);
    const PackedInput weights(
        preparation, 1,
        fmt::format("stacked matrix panels {} column stride {} depth {}",
                    kernels::vector_unit().panel_width, matrix.column_stride, matrix.run),
        checked_multiply(group_floats, routes.groups), [=](const void* source, float* packed) {
          const size_t bytes = matrix.run * matrix.columns * sizeof(float);
          for (size_t i = 0; i < routes.groups; ++i) {
            kernels::pack(matrix, static_cast<const std::byte*>(source) + i * bytes,
                          packed + i * group_floats);
          }
        });
    using Route = std::pair<size_t, size_t>;  // Its group, and its number.
    const size_t order_offset = preparation.reserve_scratch(routes.count * sizeof(Route));
    const size_t left_offset = preparation.reserve_scratch(most_rows * matrix.run * sizeof(float));
    const size_t sums_offset =
        preparation.reserve_scratch(most_rows * matrix.columns * sizeof(float));
    const size_t scratch = preparation.reserve_scratch(gemm_bytes * preparation.threads());
    return [=](const Buffers& buffers) {
      auto* order = buffers.scratch<Route>(order_offset);
      auto* left = buffers.scratch<float>(left_offset);
      auto* sums = buffers.scratch<float>(sums_offset);
      for (size_t i = 0; i < routes.count; ++i) order[i] = {routes.group(buffers, i), i};
      const Route* end = order + routes.count;
      std::sort(order, order + routes.count);
      const float* packed = weights.get(buffers);
      const auto* bias = buffers.in<float>(3);
      while (order != end) {
        const size_t group = order->first;
        size_t rows = 0;
        for (; rows < most_rows && order + rows != end && order[rows].first == group; ++rows) {
          std::copy_n(buffers.in<float>(0) + order[rows].second / routes.per_row * matrix.run,
                      matrix.run, left + rows * matrix.run);
        }
        gemms[rows - 1].run(buffers.team(), left, matrix.run,
                            {.packed = packed + group * group_floats,
                             .out = sums,
                             .out_stride = matrix.columns,
                             .epilogue = {.bias = bias ? bias + group * matrix.columns : nullptr}},
                            buffers.scratch(scratch));
        for (size_t row = 0; row < rows; ++row, ++order) {
          std::copy_n(sums + row * matrix.columns, matrix.columns,
                      buffers.out<float>() + order->second * matrix.columns);
        }
      }
    };
  }

  bool transposes_;
};

}  // namespace

void register_matmul(Registry& registry) {
  registry.add<MatMul>("MatMul");
  registry.add<Gemm>("Gemm");
  registry.add<GroupedMatMul>("GroupedMatMul");
}

}  // namespace kerf::ops
