#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "kernels/strided_copy.h"
#include "ops/operands.h"

namespace kerf::ops {

/// Hands out, in turn, the shapes that an int64 input has joined.
class ShapeList {
 public:
  /// The input may be omitted, if no shape is taken.
  ShapeList(const Operands& inputs, size_t input)
      : sizes_(inputs.has(input) ? inputs.sizes(input) : Dims()) {}

  Dims take(size_t rank);
  /// The same, for a shape that must have as many elements as `source`.
  Dims take_reshaped(const Dims& source, size_t rank);

 private:
  Dims sizes_;
  size_t taken_ = 0;
};

/// Steps that only choose and reorder a tensor's elements, so that strides can stand for them.
struct Rearrangement {
  /// These two take their shapes from a ShapeList.
  struct Reshape {
    size_t rank;
  };
  struct Expand {
    size_t rank;
  };
  struct Transpose {
    Shape permutation;
  };
  struct Slice {
    size_t axis;
    int64_t start;
    int64_t length;
  };
  using Step = std::variant<Reshape, Expand, Transpose, Slice>;

  std::vector<Step> steps;

  /// The shape before the first step, and after each. Throws if a step does not suit its input.
  std::vector<Dims> trace(Dims source, ShapeList shapes) const;
};

/// A rearranged float32 input, as a stack of matrices whose rows are contiguous. It is read in
/// place where strides can describe it, and otherwise copied to scratch.
class MatrixStack {
 public:
  MatrixStack(Preparation& preparation, size_t input, const Rearrangement& rearrangement,
              size_t shapes_input);

  const Shape& shape() const { return shape_; }
  /// Makes the copies, if any, and returns what offsets() count from.
  const float* data(const Buffers& buffers) const;
  /// Where each matrix starts, in row-major order.
  std::vector<size_t> offsets() const;
  size_t row_stride() const { return stride_of(shape_.size() - 2); }

 private:
  /// Each axis is one or more runs, outermost first. An axis of size 1 has none.
  struct Run {
    int64_t size;
    int64_t stride;
  };
  using Runs = std::vector<Run>;

  struct Copy {
    kernels::StridedCopy copy;
    size_t source_offset;
    size_t scratch;
  };

  void start_densely();
  void copy_to_scratch(Preparation& preparation);
  /// Each returns false, and changes nothing, if strides cannot describe the result.
  bool follow(const Rearrangement::Reshape& step, const Shape& shape);
  bool follow(const Rearrangement::Expand& step, const Shape& shape);
  bool follow(const Rearrangement::Transpose& step, const Shape& shape);
  bool follow(const Rearrangement::Slice& step, const Shape& shape);

  /// The sizes and the strides of the runs of the first `axes` axes.
  std::pair<Shape, Shape> runs_of(size_t axes) const;
  size_t stride_of(size_t axis) const { return axes_[axis].empty() ? 0 : axes_[axis][0].stride; }

  size_t input_;
  Shape shape_;
  std::vector<Runs> axes_;
  size_t offset_ = 0;
  std::vector<Copy> copies_;
};

/// The offsets of a strided tensor's elements, in row-major order.
std::vector<size_t> offsets_of(const Shape& shape, const Shape& strides, size_t first = 0);

}  // namespace kerf::ops
