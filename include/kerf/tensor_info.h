#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kerf/element_type.h"
#include "kerf/export.h"

namespace kerf {

/// One axis of a tensor that is not yet computed: a size, a name, or neither.
struct Dimension {
  std::optional<int64_t> size;
  /// A symbol or an expression, such as "batch" or "(height+1)/2".
  std::string name;

  bool operator==(const Dimension&) const = default;
};

/// What a model says about one of its tensors.
struct TensorInfo {
  std::string name;
  ElementType type = ElementType::Undefined;
  /// Absent if even the rank is unknown.
  std::optional<std::vector<Dimension>> shape;
  /// What a sequence holds, or a map's keys and values.
  std::vector<TensorInfo> parts = {};
  /// Whether it may be Tensor::none().
  bool is_optional = false;
};

/// The type and shape, as in "float32[batch, 3, ?, 224]".
KERF_API std::string describe(const TensorInfo& info);

}  // namespace kerf
