#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "kernels/gemm.h"
#include "kernels/gemm_tile.h"
#include "kernels/packing.h"
#include "ops/linear/packed_input.h"
#include "ops/linear/plain_product.h"
#include "ops/linear/product_shape.h"
#include "ops/movement/indices.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"

namespace kerf::ops {
namespace {

using kernels::MatrixView;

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

void register_grouped_matmul(Registry& registry) { registry.add<GroupedMatMul>("GroupedMatMul"); }

}  // namespace kerf::ops
