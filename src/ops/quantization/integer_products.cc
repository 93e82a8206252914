#include <algorithm>

#include "ops/elementwise/broadcast.h"
#include "ops/linear/product_shape.h"
#include "ops/quantization/code_operators.h"
#include "ops/quantization/tiled_product.h"
#include "ops/registry.h"
#include "ops/spatial/convolution_geometry.h"
#include "tensor/blockwise.h"
#include "tensor/strided_walk.h"

namespace kerf::ops {
namespace {

using Tile = TiledProduct::Tile;

/// The zero point of an input comes this many inputs after it.
constexpr size_t kToZeroPoint = 2;

/// An int8 or uint8 matrix and its zero points.
struct ByteMatrix {
  /// Adds 128 to an int8, which makes it a uint8 and keeps differences as they are.
  int32_t flip;
  size_t columns;
  /// Between zero points. At most one is 1, and the other is 0.
  size_t zero_row_step = 0;
  size_t zero_column_step = 0;
  const uint8_t* data = nullptr;
  const uint8_t* zeros = nullptr;

  /// The matrix that starts at these offsets into an input and into its zero points.
  ByteMatrix at(const Buffers& buffers, size_t input, size_t offset, size_t zero_offset) const {
    static constexpr uint8_t kZero = 0;
    const auto* given = buffers.in<uint8_t>(input + kToZeroPoint);
    ByteMatrix bound = *this;
    bound.data = buffers.in<uint8_t>(input) + offset;
    bound.zeros = given ? given + zero_offset : &kZero;
    return bound;
  }

  /// Writes `count` elements of a row, less their zero points.
  void read_row(size_t row, size_t column, size_t count, float* out) const {
    const uint8_t* in = data + row * columns + column;
    const uint8_t* zero = zeros + row * zero_row_step + column * zero_column_step;
    const int32_t mask = flip;
    if (zero_column_step == 0) {
      fill_blockwise(out, count,
                     [=, base = *zero ^ mask](size_t i) { return (in[i] ^ mask) - base; });
    } else {
      fill_blockwise(out, count, [=](size_t i) { return (in[i] ^ mask) - (zero[i] ^ mask); });
    }
  }

  void read(const Tile& tile, float* out) const {
    for (size_t row = 0; row < tile.rows; ++row)
      read_row(tile.first_row + row, tile.first_column, tile.columns, out + row * tile.columns);
  }
};

class MatMulInteger final : public Operator {
 public:
  explicit MatMulInteger(const Node& /*node*/) {}

  void infer(Inference& inference) const override {
    inference.output().dims = matmul_dims(inference.dims(0), inference.dims(1));
    const Matrices a = matrices(inference.dims(0), 0);
    const Matrices b = matrices(inference.dims(1), 1);
    require_broadcastable(zero_points(inference, 0).dims(), Matrices{a.batch, a.rows, 1}.dims());
    require_broadcastable(zero_points(inference, 1).dims(), Matrices{b.batch, 1, b.columns}.dims());
  }

  double flops_per_output(const Operands& inputs) const override {
    return 2 * static_cast<double>(inputs.shape(0).back());
  }

  Kernel prepare(Preparation& preparation) const override {
    Matrices a = matrices(preparation.dims(0), 0);
    const Matrices b = matrices(preparation.dims(1), 1);
    Matrices a_zeros = zero_points(preparation, 0);
    const Matrices b_zeros = zero_points(preparation, 1);
    if (product(b.batch) == 1 && product(a_zeros.dims()) == 1) {
      a = {{}, product(a.batch) * a.rows, a.columns};
      a_zeros = {};
    }
    const Shape batch = *to_shape(broadcast_dims(a.batch, b.batch));
    const StridedWalk<4> walk(batch, {a.strides(batch), a_zeros.strides(batch), b.strides(batch),
                                      b_zeros.strides(batch)});
    const auto size = [](const Dim& dim) { return static_cast<size_t>(dim.number()); };
    const ByteMatrix left{.flip = flip_of(preparation.type(0)),
                          .columns = size(a.columns),
                          .zero_row_step = size_t{a_zeros.rows != 1}};
    const ByteMatrix right{.flip = flip_of(preparation.type(1)),
                           .columns = size(b.columns),
                           .zero_column_step = size_t{b_zeros.columns != 1}};
    const TiledProduct tiled(preparation, {.batch = walk.size(),
                                           .rows = size(a.rows),
                                           .columns = right.columns,
                                           .depth = left.columns});
    return [=](const Buffers& buffers) {
      tiled.run(
          buffers,
          [&](const Tile& tile, float* out) {
            const auto offsets = walk.offsets_at(tile.index);
            left.at(buffers, 0, offsets[0], offsets[1]).read(tile, out);
          },
          [&](const Tile& tile, float* out) {
            const auto offsets = walk.offsets_at(tile.index);
            right.at(buffers, 1, offsets[2], offsets[3]).read(tile, out);
          },
          buffers.out<uint32_t>());
    };
  }

 private:
  /// A shape taken apart.
  struct Matrices {
    Dims batch = {};
    Dim rows = 1;
    Dim columns = 1;

    Dims dims() const {
      Dims all = batch;
      all.insert(all.end(), {rows, columns});
      return all;
    }

    /// The elements between the matrices, when they are broadcast to a batch.
    Shape strides(const Shape& target) const {
      Shape steps = broadcast_strides(*to_shape(batch), target);
      for (int64_t& step : steps) step *= rows.number() * columns.number();
      return steps;
    }
  };

  /// A vector is a row on the left, which is side 0, and a column on the right.
  static Matrices matrices(const Dims& dims, size_t side) {
    if (dims.empty()) return {};
    if (dims.size() == 1)
      return side == 0 ? Matrices{.columns = dims[0]} : Matrices{.rows = dims[0]};
    return {{dims.begin(), dims.end() - 2}, dims[dims.size() - 2], dims.back()};
  }

  /// A vector has one for each row on the left, and for each column on the right.
  static Matrices zero_points(const Operands& inputs, size_t side) {
    const size_t input = side + kToZeroPoint;
    return inputs.has(input) ? matrices(inputs.dims(input), 1 - side) : Matrices();
  }
};

/// Writes a tile of the matrix that has a row for each channel and tap, and a column for each
/// output pixel. `image` has a row for each channel. Padding stands for the zero point.
void read_windows(const ByteMatrix& image, const kernels::Window& window, const Tile& tile,
                  float* out) {
  const kernels::WindowAxis& width = window.width;
  const int32_t zero = *image.zeros ^ image.flip;
  for (size_t line = 0; line < tile.rows; ++line) {
    const size_t channel = (tile.first_row + line) / window.taps();
    const auto tap = static_cast<int64_t>((tile.first_row + line) % window.taps());
    const int64_t depth_tap = tap / width.kernel / window.height.kernel;
    const int64_t height_tap = tap / width.kernel % window.height.kernel;
    const int64_t shift = width.source(0, tap % width.kernel);
    // The output columns at which this tap falls on the image.
    const int64_t first = ceil_divide(-shift, width.stride);
    const int64_t last = ceil_divide(width.input - shift, width.stride);

    kernels::Window::Row row = window.output_row(tile.first_column / width.output);
    int64_t x = static_cast<int64_t>(tile.first_column) % width.output;
    std::fill_n(out, tile.columns, 0.0F);
    for (auto remaining = static_cast<int64_t>(tile.columns); remaining > 0; x = 0) {
      const int64_t count = std::min(remaining, width.output - x);
      const int64_t begin = std::max(x, first);
      const int64_t length = std::min(x + count, last) - begin;
      const int64_t source = window.source_row(row, depth_tap, height_tap);
      if (source >= 0 && length > 0) {
        const int64_t start = source + begin * width.stride + shift;
        if (width.stride == 1) {
          image.read_row(channel, start, length, out + (begin - x));
        } else {
          const uint8_t* in = image.data + channel * image.columns + start;
          for (int64_t i = 0; i < length; ++i)
            out[begin - x + i] = static_cast<float>((in[i * width.stride] ^ image.flip) - zero);
        }
      }
      out += count;
      remaining -= count;
      if (++row.y == window.height.output) row = {.image = 0, .z = row.z + 1, .y = 0};
    }
  }
}

/// Whether each output pixel reads just the input pixel at its place.
bool is_pointwise(const kernels::Window& window) {
  return std::ranges::all_of(
      std::array{window.depth, window.height, window.width}, [](const kernels::WindowAxis& axis) {
        return axis.kernel == 1 && axis.stride == 1 && axis.input == axis.output;
      });
}

/// For each image and group, the product of the filters with the windows.
class ConvInteger final : public Operator {
 public:
  explicit ConvInteger(const Node& node) : geometry_(node.attributes) {}

  void infer(Inference& inference) const override {
    const Dims dims = geometry_.output_dims(inference, ChannelOrder::First);
    inference.output().dims = dims;
    if (inference.has(kToZeroPoint)) inference.require_count(kToZeroPoint, 1);
    if (has_zero_per_filter(inference)) inference.require_count(1 + kToZeroPoint, dims[1]);
  }

  double flops_per_output(const Operands& inputs) const override {
    return ConvolutionGeometry::flops_per_output(inputs);
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape input = preparation.shape(0);
    const Shape weights = preparation.shape(1);
    const kernels::ConvolutionShape shape = geometry_.resolve(preparation, ChannelOrder::First);
    const kernels::Window window = shape.window;
    const size_t groups = shape.groups;
    const auto channels = static_cast<size_t>(weights[1]);
    const size_t rows = weights[0] / groups;
    const ByteMatrix images{.flip = flip_of(preparation.type(0)),
                            .columns = element_count(input, 2, input.size())};
    const ByteMatrix filters{.flip = flip_of(preparation.type(1)),
                             .columns = element_count(weights, 1, weights.size()),
                             .zero_row_step = size_t{has_zero_per_filter(preparation)}};
    const TiledProduct tiled(preparation,
                             {.batch = input[0] * groups,
                              .rows = rows,
                              .columns = element_count(preparation.output().shape, 2, input.size()),
                              .depth = filters.columns});
    return [=, pointwise = is_pointwise(window)](const Buffers& buffers) {
      tiled.run(
          buffers,
          [&](const Tile& tile, float* out) {
            const size_t first = tile.index % groups * rows;
            filters.at(buffers, 1, first * filters.columns, first * filters.zero_row_step)
                .read(tile, out);
          },
          [&](const Tile& tile, float* out) {
            const ByteMatrix image =
                images.at(buffers, 0, tile.index * channels * images.columns, 0);
            pointwise ? image.read(tile, out) : read_windows(image, window, tile, out);
          },
          buffers.out<uint32_t>());
    };
  }

 private:
  static bool has_zero_per_filter(const Operands& inputs) {
    return inputs.has(1 + kToZeroPoint) && differ(product(inputs.dims(1 + kToZeroPoint)), 1);
  }

  ConvolutionGeometry geometry_;
};

}  // namespace

void register_integer_products(Registry& registry) {
  registry.add<MatMulInteger>("MatMulInteger");
  registry.add<ConvInteger>("ConvInteger");
}

}  // namespace kerf::ops
