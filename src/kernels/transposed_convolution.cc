#include "kernels/transposed_convolution.h"

#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "kernels/arithmetic.h"
#include "kernels/transpose.h"

namespace kerf::kernels {
namespace {

/// Calls `visit(position, tap)` for the windows along an axis that reach `target` of the result.
template <typename Visitor>
void for_each_window(const WindowAxis& axis, int64_t target, const Visitor& visit) {
  for (int64_t tap = 0; tap < axis.kernel; ++tap) {
    const int64_t distance = target - axis.source(0, tap);
    if (distance >= 0 && distance % axis.stride == 0 && distance / axis.stride < axis.output)
      visit(distance / axis.stride, tap);
  }
}

}  // namespace

TransposedConvolution::TransposedConvolution(const Spreading& shape, size_t in_stride,
                                             size_t threads)
    : shape_(shape),
      in_stride_(in_stride),
      threads_(threads),
      is_depthwise_(shape.groups > 1 && shape.in_channels == 1 && shape.out_channels == 1),
      matrix_(MatrixView::dense(shape.in_channels,
                                checked_multiply(shape.window.taps(), shape.out_channels))),
      patch_size_(checked_multiply(shape.groups, matrix_.columns)),
      gemm_({shape.window.output_pixels(), matrix_.columns, shape.in_channels}, threads) {}

std::string TransposedConvolution::filter_layout() const {
  return fmt::format("transposed convolution in {} groups", shape_.groups);
}

size_t TransposedConvolution::packed_filter_size() const {
  return is_depthwise_ ? patch_size_ : shape_.groups * packed_size(matrix_);
}

void TransposedConvolution::pack_filter(const void* filter, float* packed) const {
  const size_t taps = shape_.window.taps();
  if (is_depthwise_) {
    transpose_words(filter, taps, packed, channels(), channels(), taps);
    return;
  }
  const auto* source = static_cast<const std::byte*>(filter);
  std::vector<float> by_taps(shape_.in_channels * matrix_.columns);
  for (size_t group = 0; group < shape_.groups; ++group) {
    for (size_t i = 0; i < shape_.in_channels; ++i, source += matrix_.columns * sizeof(float)) {
      transpose_words(source, taps, by_taps.data() + i * matrix_.columns, shape_.out_channels,
                      shape_.out_channels, taps);
    }
    pack(matrix_, by_taps.data(), packed + group * packed_size(matrix_));
  }
}

size_t TransposedConvolution::scratch_bytes() const {
  if (is_depthwise_) return 0;
  return checked_add(threads_ * gemm_.scratch_bytes(),
                     checked_multiply(shape_.window.output_pixels() * sizeof(float), patch_size_));
}

float* TransposedConvolution::patches(const Operands& operands) const {
  return reinterpret_cast<float*>(operands.scratch + threads_ * gemm_.scratch_bytes());
}

void TransposedConvolution::run(Team& team, const Operands& operands) const {
  if (!is_depthwise_) multiply(team, operands);
  // A piece stays in the first-level cache, unless it would then have few pixels for each tap.
  constexpr int64_t kPieceFloats = 4096;
  constexpr int64_t kLeastWindows = 4;
  const auto& [batch, depth, height, width] = shape_.window;
  const int64_t line = width.input;
  const int64_t length =
      std::max(kPieceFloats / static_cast<int64_t>(channels()), kLeastWindows * width.stride);
  const int64_t pieces = ceil_divide(line, length);
  team.for_ranges(batch * depth.input * height.input * pieces,
                  2 * std::min(length, line) * channels(), [&](size_t begin, size_t end) {
                    for (auto i = static_cast<int64_t>(begin); std::cmp_less(i, end); ++i) {
                      const int64_t first = i % pieces * length;
                      sum_piece(operands, {i / pieces, first, std::min(first + length, line)});
                    }
                  });
}

void TransposedConvolution::multiply(Team& team, const Operands& operands) const {
  team.for_each(gemm_.task_count() * shape_.groups, [&](size_t index, size_t member) {
    const size_t group = index % shape_.groups;
    const float* in = operands.in + group * shape_.in_channels;
    const auto find_rows = [&](size_t first, size_t count, const float** pointers) {
      for (size_t i = 0; i < count; ++i) pointers[i] = in + (first + i) * in_stride_;
    };
    gemm_.run_task(index / shape_.groups, find_rows,
                   {.packed = operands.filter + group * packed_size(matrix_),
                    .out = patches(operands) + group * matrix_.columns,
                    .out_stride = patch_size_},
                   operands.scratch + member * gemm_.scratch_bytes());
  });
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
               (z_tap * window.height.kernel + y_tap) * window.width.kernel);
    });
  });
  finish_rows(operands.epilogue.at(first, 0), out.data, out.row_stride, out.rows, out.columns);
}

void TransposedConvolution::add_line(const Operands& operands, const Piece& piece,
                                     int64_t first_pixel, int64_t first_tap) const {
  const WindowAxis& width = shape_.window.width;
  for (int64_t tap = 0; tap < width.kernel; ++tap) {
    const auto first_at_or_after = [&](int64_t target) {
      const int64_t distance = std::max<int64_t>(target - width.source(0, tap), 0);
      return std::min(ceil_divide(distance, width.stride), width.output);
    };
    const int64_t x = first_at_or_after(piece.begin);
    const auto count = static_cast<size_t>(first_at_or_after(piece.end) - x);
    if (count == 0) continue;
    Tile out{operands.out.at(piece.line * width.input + width.source(x, tap)),
             width.stride * operands.out.stride, count, channels()};
    if (is_depthwise_) {
      multiply_add({.data = operands.in + (first_pixel + x) * in_stride_, .row_stride = in_stride_},
                   {operands.filter + (first_tap + tap) * channels()}, out.operand(), out);
      continue;
    }
    out.columns = shape_.out_channels;
    Operand part{.data = patches(operands) + (first_pixel + x) * patch_size_ +
                         (first_tap + tap) * out.columns,
                 .row_stride = patch_size_};
    for (size_t group = 0; group < shape_.groups; ++group) {
      combine(Arithmetic::Add, out.operand(), part, out);
      out.data += out.columns;
      part.data += matrix_.columns;
    }
  }
}

}  // namespace kerf::kernels
