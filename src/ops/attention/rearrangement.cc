#include "ops/attention/rearrangement.h"

#include <algorithm>

#include "base/fail.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/transpose.h"
#include "ops/shape_rules.h"
#include "tensor/shape.h"

namespace kerf::ops {
namespace {

Dims dims_after(const Rearrangement::Reshape& step, const Dims& dims, ShapeList& shapes) {
  return shapes.take_reshaped(dims, step.rank);
}

Dims dims_after(const Rearrangement::Expand& step, const Dims& dims, ShapeList& shapes) {
  Dims expanded = shapes.take(step.rank);
  require_broadcastable(dims, expanded);
  return expanded;
}

Dims dims_after(const Rearrangement::Transpose& step, const Dims& dims, ShapeList& /*shapes*/) {
  return permuted(dims, step.permutation);
}

Dims dims_after(const Rearrangement::Slice& step, Dims dims, ShapeList& /*shapes*/) {
  if (dims[step.axis].is_number() && dims[step.axis].number() < step.start + step.length) {
    fail(ErrorCode::InvalidModel, "axis {} of the shape {} must have at least {} elements",
         step.axis, format_dims(dims), step.start + step.length);
  }
  dims[step.axis] = step.length;
  return dims;
}

}  // namespace

Dims ShapeList::take(size_t rank) {
  const auto first = sizes_.begin() + static_cast<ptrdiff_t>(taken_);
  taken_ += rank;
  return {first, first + static_cast<ptrdiff_t>(rank)};
}

Dims ShapeList::take_reshaped(const Dims& source, size_t rank) {
  Dims dims = take(rank);
  if (std::ranges::any_of(dims, is_negative) || differ(product(source), product(dims))) {
    fail(ErrorCode::InvalidModel, "cannot reshape {} to {}: the number of elements differs",
         format_dims(source), format_dims(dims));
  }
  return dims;
}

std::vector<Dims> Rearrangement::trace(Dims source, ShapeList shapes) const {
  std::vector<Dims> all = {std::move(source)};
  for (const Step& step : steps) {
    all.push_back(
        std::visit([&](const auto& kind) { return dims_after(kind, all.back(), shapes); }, step));
  }
  return all;
}

std::vector<size_t> offsets_of(const Shape& shape, const Shape& strides, size_t first) {
  const StridedWalk<1> walk(shape, {strides});
  std::vector<size_t> offsets(walk.size());
  walk.for_runs(0, walk.size(), [&](size_t index, const auto& starts, size_t count) {
    for (size_t i = 0; i < count; ++i) offsets[index + i] = first + starts[0] + i * walk.steps()[0];
  });
  return offsets;
}

MatrixStack::MatrixStack(Preparation& preparation, size_t input, const Rearrangement& rearrangement,
                         size_t shapes_input)
    : input_(input), shape_(preparation.shape(input)) {
  const std::vector<Dims> dims =
      rearrangement.trace(preparation.dims(input), {preparation, shapes_input});
  if (product(dims.back()) == 0) {
    shape_ = *to_shape(dims.back());
    start_densely();
    return;
  }
  start_densely();
  for (size_t i = 0; i < rearrangement.steps.size(); ++i) {
    const Shape shape = *to_shape(dims[i + 1]);
    const auto take = [&](const auto& step) {
      // Every step can be followed from a dense tensor.
      while (!follow(step, shape)) copy_to_scratch(preparation);
    };
    std::visit(take, rearrangement.steps[i]);
    shape_ = shape;
  }
  const Runs& rows = axes_[axes_.size() - 2];
  const Runs& columns = axes_.back();
  if (rows.size() > 1 || columns.size() > 1 || (columns.size() == 1 && columns[0].stride != 1))
    copy_to_scratch(preparation);
}

const float* MatrixStack::data(const Buffers& buffers) const {
  const auto* source = buffers.in<float>(input_);
  for (const Copy& step : copies_) {
    step.copy.run(buffers.team(), source + step.source_offset, buffers.scratch(step.scratch));
    source = buffers.scratch<float>(step.scratch);
  }
  return source;
}

std::vector<size_t> MatrixStack::offsets() const {
  const auto [sizes, strides] = runs_of(shape_.size() - 2);
  return offsets_of(sizes, strides, offset_);
}

std::pair<Shape, Shape> MatrixStack::runs_of(size_t axes) const {
  Shape sizes;
  Shape strides;
  for (const Runs& runs : std::span(axes_).first(axes)) {
    for (const Run& run : runs) {
      sizes.push_back(run.size);
      strides.push_back(run.stride);
    }
  }
  return {sizes, strides};
}

void MatrixStack::start_densely() {
  const Shape strides = dense_strides(shape_);
  axes_.assign(shape_.size(), {});
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] != 1) axes_[axis].push_back({shape_[axis], strides[axis]});
  }
  offset_ = 0;
}

void MatrixStack::copy_to_scratch(Preparation& preparation) {
  const auto [sizes, strides] = runs_of(shape_.size());
  copies_.push_back({{sizes, strides, dense_strides(sizes), sizeof(float)},
                     offset_,
                     preparation.reserve_scratch(byte_count(ElementType::Float32, shape_))});
  start_densely();
}

bool MatrixStack::follow(const Rearrangement::Reshape& /*step*/, const Shape& shape) {
  const auto [sizes, strides] = runs_of(shape_.size());
  const StridedWalk<1> merged(sizes, {strides});
  auto next = merged.axes().begin();
  Run rest{1, 0};
  // From the innermost on, each axis takes whole runs, or the inner part of one.
  std::vector<Runs> axes(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    for (int64_t wanted = shape[axis]; wanted > 1;) {
      if (rest.size == 1) {
        rest = {next->size, next->strides[0]};
        ++next;
      }
      const int64_t size = std::min(wanted, rest.size);
      if (wanted % size != 0 || rest.size % size != 0) return false;
      axes[axis].insert(axes[axis].begin(), {size, rest.stride});
      rest = {rest.size / size, rest.stride * size};
      wanted /= size;
    }
  }
  axes_ = std::move(axes);
  return true;
}

bool MatrixStack::follow(const Rearrangement::Expand& /*step*/, const Shape& shape) {
  axes_.insert(axes_.begin(), shape.size() - axes_.size(), {});
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (axes_[axis].empty() && shape[axis] != 1) axes_[axis].push_back({shape[axis], 0});
  }
  return true;
}

bool MatrixStack::follow(const Rearrangement::Transpose& step, const Shape& /*shape*/) {
  axes_ = permuted(axes_, step.permutation);
  return true;
}

bool MatrixStack::follow(const Rearrangement::Slice& step, const Shape& /*shape*/) {
  Runs& runs = axes_[step.axis];
  if (runs.size() > 1) return false;
  offset_ += step.start * stride_of(step.axis);
  if (step.length == 1) {
    runs.clear();
  } else {
    runs[0].size = step.length;
  }
  return true;
}

}  // namespace kerf::ops
