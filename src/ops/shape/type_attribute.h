#pragma once

#include <string_view>

#include "base/fail.h"
#include "graph/attributes.h"
#include "tensor/convert.h"

namespace kerf::ops {

/// The numeric type that an attribute such as `dtype` names, or `fallback` if the node lacks it.
inline ElementType type_attribute(const Attributes& attributes, std::string_view name,
                                  ElementType fallback = ElementType::Undefined) {
  const std::optional<int64_t> number = attributes.find<int64_t>(name);
  if (!number) return fallback;
  const auto type = static_cast<ElementType>(*number);
  if (static_cast<int64_t>(type) != *number || bit_width(type) == 0 || !is_convertible(type)) {
    fail(ErrorCode::InvalidModel, "its {} is {}, which is no type of real numbers", name, *number);
  }
  return type;
}

}  // namespace kerf::ops
