#pragma once

#include "ops/movement/indices.h"
#include "ops/operands.h"
#include "tensor/shape.h"

namespace kerf::ops {

/// The indices of GatherND and ScatterND, which are their second input. Each run along its last
/// axis is a tuple that addresses a slice of the first input. The two share `batch_axes` axes.
class IndexTuples {
 public:
  /// The shape of all the addressed slices together. Throws if the indices do not suit the data.
  static Dims addressed_dims(const Operands& inputs, size_t batch_axes) {
    const Dims& data = inputs.dims(0);
    Dims dims = inputs.dims(1);
    if (dims.size() <= batch_axes) {
      fail(ErrorCode::InvalidModel, "the indices must have a rank above {}", batch_axes);
    }
    if (!dims.back().is_number()) throw Undecided();
    const size_t addressed = batch_axes + dims.back().number();
    if (addressed > data.size()) {
      fail(ErrorCode::InvalidModel, "the indices address {} axes, but the data has only {}",
           addressed, data.size());
    }
    for (size_t axis = 0; axis < batch_axes; ++axis) {
      if (differ(dims[axis], data[axis])) {
        fail(ErrorCode::InvalidModel, "the indices and the data differ on batch axis {}", axis);
      }
    }
    dims.pop_back();
    dims.insert(dims.end(), data.begin() + static_cast<ptrdiff_t>(addressed), data.end());
    return dims;
  }

  IndexTuples(const Operands& inputs, size_t batch_axes) : type_(inputs.type(1)) {
    const Shape data = inputs.shape(0);
    const Shape indices = inputs.shape(1);
    const auto first = data.begin() + static_cast<ptrdiff_t>(batch_axes);
    sizes_.assign(first, first + indices.back());
    slice_length_ = element_count(data, batch_axes + sizes_.size(), data.size());
    tuples_per_item_ = element_count(indices, batch_axes, indices.size() - 1);
  }

  size_t slice_length() const { return slice_length_; }

  /// The element of the data at which a tuple's slice starts. Throws if it lies outside.
  size_t offset(const void* indices, size_t tuple) const {
    size_t slice = tuple / tuples_per_item_;
    size_t position = tuple * sizes_.size();
    for (const int64_t size : sizes_) {
      slice = slice * size + resolve_index(read_index(indices, type_, position++), size);
    }
    return slice * slice_length_;
  }

 private:
  ElementType type_;
  /// Of the axes that a tuple indexes.
  Shape sizes_;
  size_t slice_length_;
  size_t tuples_per_item_;
};

}  // namespace kerf::ops
