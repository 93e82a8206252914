#include "kernels/strided_copy.h"

#include <cstring>

#include "base/arithmetic.h"
#include "kernels/arithmetic.h"
#include "kernels/transpose.h"

namespace kerf::kernels {
namespace {

/// With the size known to the compiler, each memcpy is one move.
template <size_t kSize>
void copy_each(const char* in, int64_t in_step, char* out, int64_t out_step, size_t count) {
  for (size_t i = 0; i < count; ++i, in += in_step, out += out_step) std::memcpy(out, in, kSize);
}

/// Steps count bytes.
void copy_run(const char* in, int64_t in_step, char* out, int64_t out_step, size_t count,
              size_t size) {
  if (in_step == out_step && in_step == static_cast<int64_t>(size) && count > 4) {
    std::memcpy(out, in, count * size);
    return;
  }
  switch (size) {
    case 1: copy_each<1>(in, in_step, out, out_step, count); break;
    case 2: copy_each<2>(in, in_step, out, out_step, count); break;
    case 4: copy_each<4>(in, in_step, out, out_step, count); break;
    case 8: copy_each<8>(in, in_step, out, out_step, count); break;
    default: copy_each<16>(in, in_step, out, out_step, count);
  }
}

/// The walk over all axes but the innermost, and but `left_out` if that is one of them.
StridedWalk<2> outer_walk(std::span<const StridedWalk<2>::Axis> axes,
                          const StridedWalk<2>::Axis* left_out) {
  Shape sizes;
  std::array<Shape, 2> strides;
  for (auto axis = axes.end() - 1; axis != axes.begin(); --axis) {
    if (&*axis == left_out) continue;
    sizes.push_back(axis->size);
    for (size_t side = 0; side < 2; ++side) strides[side].push_back(axis->strides[side]);
  }
  return {sizes, strides};
}

}  // namespace

StridedCopy::StridedCopy(const Shape& shape, const Shape& source_strides,
                         const Shape& destination_strides, size_t element_size)
    : walk_(shape, {source_strides, destination_strides}), element_size_(element_size) {
  const auto axes = walk_.axes();
  if (element_size != sizeof(float) || walk_.size() == 0 || axes.size() == 1 ||
      axes[0].strides[1] != 1) {
    return;
  }
  const auto across =
      std::ranges::find_if(axes, [](const auto& axis) { return axis.strides[0] == 1; });
  if (across != axes.end() && across->strides[1] > 1 && axes[0].strides[0] > 1) {
    transposition_ = {.rows = static_cast<size_t>(axes[0].size),
                      .columns = static_cast<size_t>(across->size),
                      .source_stride = static_cast<size_t>(axes[0].strides[0]),
                      .destination_stride = static_cast<size_t>(across->strides[1])};
    walk_ = outer_walk(axes, &*across);
    return;
  }
  constexpr int64_t kLeastLongRun = 1024;
  const int64_t step = axes[0].strides[0];
  if (axes[1].strides[0] >= 0 && (step == 0 || (step == 1 && axes[0].size < kLeastLongRun)))
    run_starts_ = outer_walk(axes, nullptr);
}

StridedCopy StridedCopy::transposing(const Shape& source_shape, const Shape& permutation,
                                     size_t element_size) {
  const Shape source_strides = dense_strides(source_shape);
  Shape shape;
  Shape strides;
  for (const int64_t axis : permutation) {
    shape.push_back(source_shape[axis]);
    strides.push_back(source_strides[axis]);
  }
  return {shape, strides, dense_strides(shape), element_size};
}

void StridedCopy::run(Team& team, const void* source, void* destination) const {
  const auto* in = static_cast<const char*>(source);
  auto* out = static_cast<char*>(destination);
  if (transposition_) {
    transpose(team, in, out);
    return;
  }
  const auto addresses = reinterpret_cast<uintptr_t>(in) | reinterpret_cast<uintptr_t>(out);
  if (run_starts_ && addresses % sizeof(float) == 0) {
    copy_tiles(team, static_cast<const float*>(source), static_cast<float*>(destination));
    return;
  }
  const auto size = static_cast<int64_t>(element_size_);
  const int64_t in_step = walk_.steps()[0] * size;
  const int64_t out_step = walk_.steps()[1] * size;
  team.for_ranges(walk_.size(), 1, [&](size_t begin, size_t end) {
    walk_.for_runs(begin, end, [&](size_t, const auto& offsets, size_t count) {
      copy_run(in + offsets[0] * size, in_step, out + offsets[1] * size, out_step, count,
               element_size_);
    });
  });
}

void StridedCopy::copy_tiles(Team& team, const float* source, float* destination) const {
  const auto& inner = walk_.axes()[0];
  const auto& outer = walk_.axes()[1];
  const auto columns = static_cast<size_t>(inner.size);
  team.for_ranges(run_starts_->size(), columns, [&](size_t begin, size_t end) {
    run_starts_->for_runs(begin, end, [&](size_t, const auto& offsets, size_t rows) {
      copy({source + offsets[0], inner.strides[0] == 0, static_cast<size_t>(outer.strides[0])},
           {destination + offsets[1], static_cast<size_t>(outer.strides[1]), rows, columns});
    });
  });
}

void StridedCopy::transpose(Team& team, const char* source, char* destination) const {
  // Square blocks keep both sides in the first-level cache; a thin matrix gets longer ones.
  constexpr size_t kSide = 64;
  const Transposition& matrix = *transposition_;
  const size_t block_rows = kSide * (kSide / std::min(matrix.columns, kSide));
  const size_t block_columns = kSide * (kSide / std::min(matrix.rows, kSide));
  const size_t column_blocks = ceil_divide(matrix.columns, block_columns);
  const size_t blocks = ceil_divide(matrix.rows, block_rows) * column_blocks;
  const size_t cost = matrix.rows * matrix.columns / blocks;
  team.for_ranges(walk_.size() * blocks, cost, [&](size_t begin, size_t end) {
    if (blocks == 1) {
      walk_.for_runs(begin, end, [&](size_t, const auto& offsets, size_t count) {
        transpose_words(source + 4 * offsets[0], matrix.source_stride, destination + 4 * offsets[1],
                        matrix.destination_stride, matrix.rows, matrix.columns,
                        {count, walk_.steps()[0], walk_.steps()[1]});
      });
      return;
    }
    for (size_t index = begin; index < end; ++index) {
      const auto offsets = walk_.offsets_at(index / blocks);
      const size_t row = index % blocks / column_blocks * block_rows;
      const size_t column = index % column_blocks * block_columns;
      transpose_words(source + 4 * offsets[0] + 4 * (row * matrix.source_stride + column),
                      matrix.source_stride,
                      destination + 4 * offsets[1] + 4 * (column * matrix.destination_stride + row),
                      matrix.destination_stride, std::min(block_rows, matrix.rows - row),
                      std::min(block_columns, matrix.columns - column));
    }
  });
}

}  // namespace kerf::kernels
