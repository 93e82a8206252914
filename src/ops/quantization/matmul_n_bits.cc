#include <algorithm>
#include <array>
#include <bit>

#include "base/arithmetic.h"
#include "ops/quantization/tiled_product.h"
#include "ops/registry.h"
#include "tensor/blockwise.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

using Tile = TiledProduct::Tile;

constexpr size_t kLeft = 0;
constexpr size_t kCodes = 1;
constexpr size_t kScales = 2;
constexpr size_t kZeroPoints = 3;
constexpr size_t kGroupIndices = 4;
constexpr size_t kBias = 5;

/// Codes are unpacked this many at a time. Every block is a multiple of it.
constexpr size_t kRun = 16;

/// A transposed matrix, each row of which is blocks of packed codes with a scale and a zero point.
struct BlockedMatrix {
  int64_t bits;
  int64_t block_size;
  /// In each row.
  int64_t blocks = 0;
  bool packs_zero_points = false;

  int64_t zero_point_bytes() const { return ceil_divide(blocks, 8 / bits); }

  float zero_point(const Buffers& buffers, size_t row, size_t block) const {
    if (!buffers.in(kZeroPoints)) return static_cast<float>(1 << (bits - 1));
    if (!packs_zero_points) return buffers.in<float>(kZeroPoints)[row * blocks + block];
    const int byte = buffers.in<uint8_t>(kZeroPoints)[row * zero_point_bytes() + block * bits / 8];
    return static_cast<float>(byte >> (block * bits % 8) & ((1 << bits) - 1));
  }

  template <size_t Bits>
  void read(const Buffers& buffers, const Tile& tile, float* out) const {
    constexpr size_t kPerByte = 8 / Bits;
    const int block_shift = std::countr_zero(static_cast<uint64_t>(block_size));
    for (size_t row = tile.first_row; row < tile.first_row + tile.rows; ++row) {
      const uint8_t* bytes =
          buffers.in<uint8_t>(kCodes) + (row * blocks * block_size + tile.first_column) / kPerByte;
      std::array<uint8_t, TiledProduct::kTileDepth> codes;
      for (size_t done = 0; done < tile.columns; done += kRun, bytes += kRun / kPerByte) {
        for (size_t i = 0; i < kRun / kPerByte; ++i) {
#pragma GCC unroll 4
          for (size_t part = 0; part < kPerByte; ++part)
            codes[done + i * kPerByte + part] = bytes[i] >> (part * Bits) & ((1 << Bits) - 1);
        }
      }
      for (size_t done = 0; done < tile.columns; done += block_size) {
        const size_t block = (tile.first_column + done) >> block_shift;
        const float scale = buffers.in<float>(kScales)[row * blocks + block];
        const float zero = zero_point(buffers, row, block);
        fill_blockwise(out + done, std::min<size_t>(block_size, tile.columns - done),
                       [&](size_t i) { return (codes[done + i] - zero) * scale; });
      }
      out += tile.columns;
    }
  }
};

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
    if (matrix_.block_size < int64_t{kRun} ||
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
    BlockedMatrix matrix = matrix_;
    matrix.packs_zero_points = packs_zero_points(preparation);
    const auto read = matrix.bits == 2   ? &BlockedMatrix::read<2>
                      : matrix.bits == 4 ? &BlockedMatrix::read<4>
                                         : &BlockedMatrix::read<8>;
    const TiledProduct::Sizes sizes{
        .rows = element_count(preparation.shape(kLeft), 0, preparation.rank(kLeft) - 1),
        .columns = static_cast<size_t>(columns_),
        .depth = static_cast<size_t>(depth_),
        .right_is_transposed = true};
    return [=, product = TiledProduct(preparation, sizes)](const Buffers& buffers) {
      product.run(
          buffers,
          [&](const Tile& tile, float* out) {
            const float* in = buffers.in<float>(kLeft) + tile.first_column;
            for (size_t row = 0; row < tile.rows; ++row) {
              std::copy_n(in + (tile.first_row + row) * sizes.depth, tile.columns,
                          out + row * tile.columns);
            }
          },
          [&](const Tile& tile, float* out) { (matrix.*read)(buffers, tile, out); },
          buffers.out<float>());
      const auto* bias = buffers.in<float>(kBias);
      for (size_t row = 0; bias && row < sizes.rows; ++row) {
        float* out = buffers.out<float>() + row * sizes.columns;
        fill_blockwise(out, sizes.columns, [=](size_t i) { return out[i] + bias[i]; });
      }
    };
  }

 private:
  static bool packs_zero_points(const Operands& inputs) {
    return inputs.has(kZeroPoints) && !is_floating(inputs.type(kZeroPoints));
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
