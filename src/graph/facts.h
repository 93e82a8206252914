#pragma once

#include <optional>
#include <string>

#include "graph/dim.h"
#include "graph/weight.h"

namespace kerf {

/// Tensors of at most this many integers have their contents traced. Shapes are such tensors.
inline constexpr size_t kMostTracedElements = 64;

/// What is known about a tensor before it is computed.
struct Facts {
  /// Undefined if unknown, as it is for an optional.
  ElementType type = ElementType::Undefined;
  /// Absent if the rank is unknown.
  std::optional<Dims> dims = {};
  /// The elements of a small integer or bool tensor, in row-major order.
  std::optional<Dims> contents = {};
  /// The elements, if they are the same in every run.
  WeightPtr constant = nullptr;
  /// For a sequence, what holds for each of its items.
  std::shared_ptr<const Facts> item = nullptr;

  static Facts of(WeightPtr weight);
  static Facts of(const TensorInfo& info);
  static Facts of(ElementType type, const Shape& shape) {
    return {.type = type, .dims = to_dims(shape)};
  }

  /// The shape, if every size is a number.
  std::optional<Shape> shape() const { return dims ? to_shape(*dims) : std::nullopt; }
  bool has_rank(size_t rank) const { return dims && dims->size() == rank; }

  TensorInfo to_info(std::string name) const;
  /// Such as "float32[batch, 3]".
  std::string describe() const { return kerf::describe(to_info("")); }
};

/// Whether Facts::contents can hold the elements of this type.
bool is_traced(ElementType type);

}  // namespace kerf
