#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include "base/arithmetic.h"
#include "kernels/gemm.h"
#include "kernels/gemm_tile.h"
#include "kernels/packing.h"
#include "ops/linear/packed_input.h"
#include "ops/registry.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

constexpr size_t kLeft = 0;
constexpr size_t kCodes = 1;
constexpr size_t kScales = 2;
constexpr size_t kZeroPoints = 3;
constexpr size_t kGroupIndices = 4;
constexpr size_t kBias = 5;

constexpr int64_t kLeastBlock = 16;

/// A transposed matrix, each row of which is blocks of packed codes with a scale and a zero point.
struct BlockedMatrix {
  int64_t bits;
  int64_t block_size;
  /// In each row.
  int64_t blocks = 0;

  int64_t zero_point_bytes() const { return ceil_divide(blocks, 8 / bits); }

  kernels::PanelFormat format() const {
    return {.type = bits == 2   ? ElementType::UInt2
                    : bits == 4 ? ElementType::UInt4
                                : ElementType::UInt8,
            .block = static_cast<size_t>(block_size)};
  }

  std::vector<float> unpack_zero_points(const uint8_t* bytes, size_t rows) const {
    std::vector<float> zeros;
    for (size_t row = 0; row < rows; ++row, bytes += zero_point_bytes()) {
      for (int64_t bit = 0; bit < blocks * bits; bit += bits)
        zeros.push_back(static_cast<float>(bytes[bit / 8] >> (bit % 8) & ((1 << bits) - 1)));
    }
    return zeros;
  }
};

/// Packs an input that has `words` of 4 bytes for each output column.
PackedInput pack_column_words(Preparation& preparation, size_t input, size_t words,
                              size_t columns) {
  const auto matrix = kernels::MatrixView::dense(words, columns, true);
  return {preparation, input,
          fmt::format("word panels {} of {} columns", kernels::vector_unit().panel_width, columns),
          kernels::packed_size(matrix),
          [matrix, weight = preparation[input].constant](const void* source, float* packed) {
            kernels::pack(matrix, sizeof(float), source, packed, [&] {
              if (weight) weight->release_pages();
            });
          }};
}

/// It computes in float32, which satisfies every accuracy_level.
class MatMulNBits final : public Operator {
 public:
  explicit MatMulNBits(const Node& node)
      : Operator({.widens = true}),
        depth_(node.attributes.required<int64_t>("K")),
        columns_(node.attributes.required<int64_t>("N")),
        matrix_{.bits = node.attributes.integer("bits", 4),
                .block_size = node.attributes.required<int64_t>("block_size")} {
    if (depth_ < 0 || columns_ < 0) fail(ErrorCode::InvalidModel, "its K or N is negative");
    if (matrix_.block_size < kLeastBlock ||
        !std::has_single_bit(static_cast<uint64_t>(matrix_.block_size))) {
      fail(ErrorCode::InvalidModel, "its block_size is {}, but must be a power of two from 16 on",
           matrix_.block_size);
    }
    if (matrix_.bits != 2 && matrix_.bits != 4 && matrix_.bits != 8)
      fail(ErrorCode::Unsupported, "its codes have {} bits; quantize to 2, 4 or 8", matrix_.bits);
    if (node.input(kGroupIndices) || node.attributes.flag("weight_prepacked")) {
      fail(ErrorCode::Unsupported,
           "g_idx and weight_prepacked are not supported; quantize without reordering the weights");
    }
    matrix_.blocks = ceil_divide(depth_, matrix_.block_size);
  }

  void infer(Inference& inference) const override {
    const ElementType type = inference.output().type = inference.type(kLeft);
    if (type == ElementType::Undefined) return;
    if (type != ElementType::Float32 && !is_narrow_float(type)) fail_on_type(type);
    Dims dims = inference.dims(kLeft);
    if (dims.empty() || differ(dims.back(), depth_))
      fail(ErrorCode::InvalidModel, "the last axis of its input must have K = {} elements", depth_);
    dims.back() = columns_;
    inference.output().dims = dims;

    const auto require = [&](size_t input, ElementType wanted, const Dim& per_column) {
      if (!inference.has(input)) return;
      if (inference.type(input) != wanted && inference.type(input) != ElementType::Undefined) {
        fail(ErrorCode::InvalidModel, "its input number {} is {}, but must be {}", input + 1,
             to_string(inference.type(input)), to_string(wanted));
      }
      inference.require_count(input, per_column * columns_);
    };
    require(kCodes, ElementType::UInt8,
            Dim(matrix_.blocks) * (matrix_.block_size / 8 * matrix_.bits));
    require(kScales, type, matrix_.blocks);
    require(kBias, type, 1);
    if (packs_zero_points(inference)) {
      require(kZeroPoints, ElementType::UInt8, matrix_.zero_point_bytes());
    } else {
      require(kZeroPoints, type, matrix_.blocks);
    }
  }

  double flops_per_output(const Operands& /*inputs*/) const override {
    return 2 * static_cast<double>(depth_);
  }

  Kernel prepare(Preparation& preparation) const override {
    const auto columns = static_cast<size_t>(columns_);
    const auto depth = static_cast<size_t>(depth_);
    const auto blocks = static_cast<size_t>(matrix_.blocks);
    const kernels::Gemm gemm(
        {.rows = element_count(preparation.shape(kLeft), 0, preparation.rank(kLeft) - 1),
         .columns = columns,
         .run = depth,
         .format = matrix_.format()},
        preparation.threads());
    const PackedInput codes = pack_column_words(
        preparation, kCodes, preparation.count(kCodes) / columns / sizeof(uint32_t), columns);
    const PackedInput scales = pack_column_words(preparation, kScales, blocks, columns);
    const std::optional<PackedInput> zeros = pack_zero_points(preparation);
    const size_t scratch =
        preparation.reserve_scratch(gemm.scratch_bytes() * preparation.threads());
    return [=](const Buffers& buffers) {
      gemm.run(buffers.team(), buffers.in<float>(kLeft), depth,
               {.packed = codes.get(buffers),
                .out = buffers.out<float>(),
                .out_stride = columns,
                .epilogue = {.bias = buffers.in<float>(kBias)},
                .scales = scales.get(buffers),
                .zeros = zeros ? zeros->get(buffers) : nullptr},
               buffers.scratch(scratch));
    };
  }

 private:
  static bool packs_zero_points(const Operands& inputs) {
    return inputs.has(kZeroPoints) && !is_floating(inputs.type(kZeroPoints));
  }

  std::optional<PackedInput> pack_zero_points(Preparation& preparation) const {
    if (!preparation.has(kZeroPoints)) return {};
    const auto view = kernels::MatrixView::dense(matrix_.blocks, columns_, true);
    if (!packs_zero_points(preparation))
      return pack_column_words(preparation, kZeroPoints, view.run, view.columns);
    return PackedInput(
        preparation, kZeroPoints,
        fmt::format("zero point panels {} of {} by {} in {} bits",
                    kernels::vector_unit().panel_width, view.run, view.columns, matrix_.bits),
        kernels::packed_size(view), [view, matrix = matrix_](const void* source, float* packed) {
          const std::vector<float> zeros =
              matrix.unpack_zero_points(static_cast<const uint8_t*>(source), view.columns);
          kernels::pack(view, zeros.data(), packed);
        });
  }

  int64_t depth_;
  int64_t columns_;
  BlockedMatrix matrix_;
};

}  // namespace

void register_matmul_n_bits(Registry& registry) {
  registry.add<MatMulNBits>({kMicrosoftDomain, "MatMulNBits", 3, 6});
}

}  // namespace kerf::ops
