#include "kernels/transposed_convolution.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/system.h"
#include "kernels/arithmetic.h"
#include "kernels/transpose.h"

namespace kerf::kernels {
namespace {

/// The input pixels of a piece, if it has a product of its own.
constexpr int64_t kLeastProductRows = 24;
constexpr int64_t kMostProductRows = 72;

/// Calls `visit(position, tap)` for the windows along an axis that reach `target` of the result.
template <typename Visitor>
void for_each_window(const WindowAxis& axis, int64_t target, const Visitor& visit) {
  for (int64_t tap = 0; tap < axis.kernel; ++tap) {
    const int64_t distance = target - axis.source(0, tap);
    if (distance >= 0 && distance % axis.stride == 0 && distance / axis.stride < axis.output)
      visit(distance / axis.stride, tap);
  }
}

/// The first window whose tap falls on `target` of the result, or after it.
int64_t first_window(const WindowAxis& axis, int64_t tap, int64_t target) {
  const int64_t distance = std::max<int64_t>(target - axis.source(0, tap), 0);
  return std::min(ceil_divide(distance, axis.stride), axis.output);
}

/// The distance between a window's first tap and its last.
int64_t reach(const WindowAxis& axis) { return (axis.kernel - 1) * axis.dilation; }

}  // namespace

TransposedConvolution::TransposedConvolution(const Spreading& shape, size_t in_stride,
                                             size_t threads)
    : shape_(shape),
      in_stride_(in_stride),
      threads_(threads),
      method_(choose_method(shape)),
      piece_length_(choose_piece_length()),
      matrix_lines_(
          method_ == Method::Stored ? shape.window.depth.kernel * shape.window.height.kernel : 1),
      matrix_(MatrixView::dense(shape.in_channels,
                                matrix_lines_ * shape.window.width.kernel * shape.out_channels)),
      gemm_({product_rows(), matrix_.columns, shape.in_channels},
            method_ == Method::Stored ? threads : 1) {}

TransposedConvolution::Method TransposedConvolution::choose_method(const Spreading& shape) {
  if (shape.groups > 1 && shape.in_channels == 1 && shape.out_channels == 1)
    return Method::Depthwise;
  const WindowAxis& width = shape.window.width;
  const size_t weights =
      shape.groups * shape.in_channels * shape.out_channels * shape.window.taps();
  // Neighbouring pieces both compute the windows that reach across their border.
  const bool overlaps_little = 8 * (reach(width) / width.stride) <= kMostProductRows;
  constexpr size_t kLeastColumns = 32;
  const bool fills_vectors = width.kernel * shape.out_channels >= kLeastColumns ||
                             std::cmp_equal(width.kernel, shape.window.taps());
  const bool stays_cached = weights * sizeof(float) <= level2_cache_bytes() / 2;
  return width.output >= kLeastProductRows && overlaps_little && fills_vectors && stays_cached
             ? Method::Piecewise
             : Method::Stored;
}

int64_t TransposedConvolution::choose_piece_length() const {
  const WindowAxis& width = shape_.window.width;
  // A piece stays in the first-level cache, unless it would then have few pixels for each tap.
  constexpr int64_t kPieceFloats = 4096;
  constexpr int64_t kLeastWindows = 4;
  const int64_t most =
      method_ == Method::Piecewise
          ? kMostProductRows * width.stride - reach(width)
          : std::max<int64_t>(kPieceFloats / channels(), kLeastWindows * width.stride);
  return ceil_divide(width.input, ceil_divide(width.input, most));
}

size_t TransposedConvolution::product_rows() const {
  if (method_ != Method::Piecewise) return shape_.window.output_pixels();
  const WindowAxis& width = shape_.window.width;
  return std::min(ceil_divide(piece_length_ + reach(width), width.stride), width.output);
}

std::string TransposedConvolution::filter_layout() const {
  return fmt::format("transposed convolution in {} groups, {} lines", shape_.groups, matrix_lines_);
}

size_t TransposedConvolution::packed_filter_size() const {
  return line_sets() * shape_.groups *
         (method_ == Method::Depthwise ? matrix_.columns : packed_size(matrix_));
}

void TransposedConvolution::pack_filter(const void* filter, void* packed) const {
  const size_t taps = shape_.window.taps();
  if (method_ == Method::Depthwise) {
    transpose_words(filter, taps, packed, channels(), channels(), taps);
    return;
  }
  const auto* source = static_cast<const std::byte*>(filter);
  MatrixView matrix = matrix_;
  matrix.run_stride = taps * shape_.out_channels;
  std::vector<float> by_taps(shape_.in_channels * matrix.run_stride);
  for (size_t group = 0; group < shape_.groups; ++group) {
    for (size_t i = 0; i < shape_.in_channels; ++i, source += matrix.run_stride * sizeof(float)) {
      transpose_words(source, taps, by_taps.data() + i * matrix.run_stride, shape_.out_channels,
                      shape_.out_channels, taps);
    }
    for (size_t set = 0; set < line_sets(); ++set) {
      pack(matrix, by_taps.data() + set * matrix.columns,
           static_cast<float*>(packed) + (set * shape_.groups + group) * packed_size(matrix));
    }
  }
}

size_t TransposedConvolution::member_bytes() const {
  const size_t patches = method_ == Method::Piecewise ? product_rows() * patch_size() : 0;
  return gemm_.scratch_bytes() + round_up(patches * sizeof(float), kAlignment);
}

size_t TransposedConvolution::scratch_bytes() const {
  const size_t patches = method_ == Method::Stored ? product_rows() : 0;
  return checked_add(threads_ * member_bytes(),
                     checked_multiply(patches * sizeof(float), patch_size()));
}

float* TransposedConvolution::stored_patches(const Operands& operands) const {
  return reinterpret_cast<float*>(operands.scratch + threads_ * member_bytes());
}

void TransposedConvolution::run(Team& team, const Operands& operands) const {
  if (method_ == Method::Stored) {
    team.for_each(gemm_.task_count() * shape_.groups, [&](size_t index, size_t member) {
      multiply(operands, index, 0, 0, stored_patches(operands),
               operands.scratch + member * member_bytes());
    });
  }
  const auto& [batch, depth, height, width] = shape_.window;
  const int64_t line = width.input;
  const int64_t pieces = ceil_divide(line, piece_length_);
  team.for_each(batch * depth.input * height.input * pieces, [&](size_t index, size_t member) {
    const int64_t first = static_cast<int64_t>(index) % pieces * piece_length_;
    sum_piece(operands, {.line = static_cast<int64_t>(index) / pieces,
                         .begin = first,
                         .end = std::min(first + piece_length_, line),
                         .scratch = operands.scratch + member * member_bytes()});
  });
}

void TransposedConvolution::multiply(const Operands& operands, size_t task, int64_t first_pixel,
                                     size_t line_set, float* patches, std::byte* scratch) const {
  const size_t group = task % shape_.groups;
  const float* in = operands.in + first_pixel * in_stride_ + group * shape_.in_channels;
  const auto find_rows = [&](size_t first, size_t count, const float** pointers) {
    for (size_t i = 0; i < count; ++i) pointers[i] = in + (first + i) * in_stride_;
  };
  gemm_.run_task(task / shape_.groups, find_rows,
                 {.packed = static_cast<const float*>(operands.filter) +
                            (line_set * shape_.groups + group) * packed_size(matrix_),
                  .out = patches + group * matrix_.columns,
                  .out_stride = patch_size()},
                 scratch);
}

void TransposedConvolution::sum_piece(const Operands& operands, const Piece& piece) const {
  const Window& window = shape_.window;
  const int64_t first = piece.line * window.width.input + piece.begin;
  const Tile out{operands.out.at(first), operands.out.stride,
                 static_cast<size_t>(piece.end - piece.begin), channels()};
  constexpr float kZero = 0;
  copy(operands.epilogue.bias ? Operand{operands.epilogue.bias} : Operand{&kZero, true}, out);

  const int64_t plane = piece.line / window.height.input;
  const int64_t image = plane / window.depth.input;
  for_each_window(window.depth, plane % window.depth.input, [&](int64_t z, int64_t z_tap) {
    for_each_window(window.height, piece.line % window.height.input, [&](int64_t y, int64_t y_tap) {
      add_line(operands, piece,
               ((image * window.depth.output + z) * window.height.output + y) * window.width.output,
               z_tap * window.height.kernel + y_tap);
    });
  });
  finish_rows(operands.epilogue.at(first, 0), out.data, out.row_stride, out.rows, out.columns);
}

void TransposedConvolution::add_line(const Operands& operands, const Piece& piece,
                                     int64_t first_pixel, int64_t tap_line) const {
  const WindowAxis& width = shape_.window.width;
  Pixels<float> patches{nullptr, patch_size()};
  int64_t first_patch = 0;
  if (method_ == Method::Stored) {
    patches.data = stored_patches(operands) + first_pixel * patch_size() +
                   tap_line * width.kernel * shape_.out_channels;
  } else if (method_ == Method::Piecewise) {
    patches.data = reinterpret_cast<float*>(piece.scratch + gemm_.scratch_bytes());
    first_patch = std::min<int64_t>(first_window(width, width.kernel - 1, piece.begin),
                                    width.output - product_rows());
    for (size_t task = 0; task < gemm_.task_count() * shape_.groups; ++task)
      multiply(operands, task, first_pixel + first_patch, tap_line, patches.data, piece.scratch);
  }

  for (int64_t tap = 0; tap < width.kernel; ++tap) {
    const int64_t x = first_window(width, tap, piece.begin);
    const auto count = static_cast<size_t>(first_window(width, tap, piece.end) - x);
    if (count == 0) continue;
    Tile out{operands.out.at(piece.line * width.input + width.source(x, tap)),
             width.stride * operands.out.stride, count, channels()};
    if (method_ == Method::Depthwise) {
      multiply_add({.data = operands.in + (first_pixel + x) * in_stride_, .row_stride = in_stride_},
                   {static_cast<const float*>(operands.filter) +
                    (tap_line * width.kernel + tap) * channels()},
                   out.operand(), out);
      continue;
    }
    out.columns = shape_.out_channels;
    for (size_t group = 0; group < shape_.groups; ++group, out.data += out.columns) {
      const float* part = patches.at(x - first_patch) + group * matrix_.columns + tap * out.columns;
      combine(Arithmetic::Add, out.operand(), {.data = part, .row_stride = patches.stride}, out);
    }
  }
}

}  // namespace kerf::kernels
