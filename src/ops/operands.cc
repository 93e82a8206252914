#include "ops/operands.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "kerf/text.h"
#include "tensor/convert.h"
#include "tensor/shape.h"

namespace kerf {

const Dims& Operands::dims(size_t input) const {
  const std::optional<Dims>& dims = inputs_[input]->dims;
  if (!dims) throw Undecided();
  return *dims;
}

Shape Operands::shape(size_t input) const {
  std::optional<Shape> shape = inputs_[input]->shape();
  if (!shape) throw Undecided();
  return *std::move(shape);
}

Shape Operands::integers(size_t input) const {
  if (!knows_values(input)) throw Undecided();
  return to_vector<int64_t>(inputs_[input]->constant->values());
}

std::vector<double> Operands::reals(size_t input) const {
  if (!knows_values(input)) throw Undecided();
  return to_vector<double>(inputs_[input]->constant->values());
}

int64_t Operands::integer(size_t input) const {
  require_count(input, 1);
  return integers(input)[0];
}

double Operands::real(size_t input) const {
  require_count(input, 1);
  return reals(input)[0];
}

Dims Operands::sizes(size_t input) const {
  if (const std::optional<Dims>& contents = inputs_[input]->contents) return *contents;
  const size_t count = element_count(shape(input));
  if (count > kMaxRank) {
    fail(ErrorCode::Unsupported, "a shape of {} axes is asked for, and the limit is {}", count,
         kMaxRank);
  }
  return unknown_dims(count);
}

void Operands::require_count(size_t input, const Dim& count) const {
  const std::optional<Dims>& dims = inputs_[input]->dims;
  if (dims && differ(product(*dims), count)) {
    fail(ErrorCode::InvalidModel,
         "its input number {} must have {} element{}, but has the shape {}", input + 1,
         count.to_string(), count == 1 ? "" : "s", format_dims(*dims));
  }
}

size_t Preparation::count(size_t input) const { return element_count(shape(input)); }

size_t Preparation::row_stride(size_t input) const {
  if (input < row_strides_.size()) return row_strides_[input];
  return rank(input) == 0 ? 1 : static_cast<size_t>(dims(input).back().number());
}

bool Preparation::has_output(size_t index) const {
  return index < outputs_.size() && outputs_[index].type != ElementType::Undefined;
}

size_t Preparation::reserve_scratch(size_t bytes) {
  const size_t offset = scratch_bytes_;
  scratch_bytes_ =
      checked_add(checked_add(offset, bytes), kAlignment - 1) / kAlignment * kAlignment;
  return offset;
}

WeightHandle Preparation::take_packed(size_t input, const Layout& layout) {
  return take_packed(input, (*this)[input].constant, layout);
}

WeightHandle Preparation::take_packed(size_t input, const WeightPtr& weight, const Layout& layout) {
  mark_taken(input);
  return weights_.packed(weight, layout);
}

size_t resolve_axis(int64_t axis, size_t rank) {
  const auto signed_rank = static_cast<int64_t>(rank);
  if (axis < -signed_rank || axis >= signed_rank) {
    fail(ErrorCode::InvalidModel, "there is no axis {} in a tensor of rank {}", axis, rank);
  }
  return static_cast<size_t>(axis < 0 ? axis + signed_rank : axis);
}

std::vector<bool> mark_axes(const Shape& axes, size_t rank) {
  std::vector<bool> marked(rank);
  for (const int64_t axis : axes) {
    const size_t index = resolve_axis(axis, rank);
    if (marked[index]) fail(ErrorCode::InvalidModel, "the axes {} repeat one", format_shape(axes));
    marked[index] = true;
  }
  return marked;
}

}  // namespace kerf
