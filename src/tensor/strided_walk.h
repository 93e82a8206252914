#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "tensor/shape.h"

namespace kerf {

/// Walks a shape in row-major order, and tracks the offset into each of N strided tensors.
///
/// Axes that every tensor steps through evenly are merged, so that runs are as long as can be.
template <size_t N>
class StridedWalk {
 public:
  using Offsets = std::array<int64_t, N>;

  struct Axis {
    int64_t size;
    Offsets strides;
  };

  /// `strides` has, for each tensor, one stride per axis of `shape`. They may be 0 or negative.
  StridedWalk(const Shape& shape, const std::array<Shape, N>& strides)
      : size_(element_count(shape)) {
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (shape[axis] == 1) continue;
      Axis next{.size = shape[axis], .strides = {}};
      bool continues = !axes_.empty();
      for (size_t i = 0; i < N; ++i) {
        next.strides[i] = strides[i][axis];
        continues = continues && next.strides[i] == axes_.back().strides[i] * axes_.back().size;
      }
      if (continues) {
        axes_.back().size *= next.size;
      } else {
        axes_.push_back(next);
      }
    }
    if (axes_.empty()) axes_.push_back({.size = 1, .strides = {}});
  }

  /// The number of elements walked.
  size_t size() const { return size_; }

  /// The merged axes, innermost first. There is at least one.
  std::span<const Axis> axes() const { return axes_; }

  /// Each tensor's stride within a run.
  const Offsets& steps() const { return axes_[0].strides; }

  /// Calls `visit(index, offsets, count)` for the runs that cover the elements from `begin` up to
  /// `end`. `index` is the row-major position of a run's first element.
  template <typename Visitor>
  void for_runs(size_t begin, size_t end, const Visitor& visit) const {
    if (begin >= end) return;
    std::array<int64_t, kMaxRank + 1> position;
    Offsets offsets{};
    auto rest = static_cast<int64_t>(begin);
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      position[axis] = rest % axes_[axis].size;
      rest /= axes_[axis].size;
      advance(offsets, axis, position[axis]);
    }
    while (true) {
      const size_t count = std::min(static_cast<size_t>(axes_[0].size - position[0]), end - begin);
      visit(begin, offsets, count);
      begin += count;
      if (begin == end) return;
      advance(offsets, 0, -position[0]);
      position[0] = 0;
      size_t axis = 1;
      for (; position[axis] + 1 == axes_[axis].size; ++axis) {
        advance(offsets, axis, -position[axis]);
        position[axis] = 0;
      }
      ++position[axis];
      advance(offsets, axis, 1);
    }
  }

  /// The offsets of the element at a row-major position.
  Offsets offsets_at(size_t index) const {
    Offsets found{};
    for_runs(index, index + 1, [&](size_t, const Offsets& offsets, size_t) { found = offsets; });
    return found;
  }

 private:
  void advance(Offsets& offsets, size_t axis, int64_t distance) const {
    for (size_t i = 0; i < N; ++i) offsets[i] += axes_[axis].strides[i] * distance;
  }

  size_t size_;
  std::vector<Axis> axes_;
};

}  // namespace kerf
