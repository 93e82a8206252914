#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "base/fail.h"
#include "graph/graph.h"

// ONNX Runtime adds options to its operators without a new version, and they have no schema here.
// So each one refuses what it does not implement, lest its result be silently wrong.

namespace kerf::ops {

[[noreturn]] inline void refuse(std::string_view kind, std::string_view name) {
  fail(ErrorCode::Unsupported,
       "its {} {} is not supported; use the model as it was before ONNX Runtime optimized it", kind,
       quote(name));
}

/// Throws if the node has an attribute that is not `known`.
inline void accept_attributes(const Node& node, std::initializer_list<std::string_view> known) {
  for (const Attribute& attribute : node.attributes) {
    if (std::ranges::count(known, attribute.name) == 0) refuse("attribute", attribute.name);
  }
}

inline void refuse_flag(const Node& node, std::string_view name) {
  if (node.attributes.flag(name)) refuse("attribute", name);
}

inline void refuse_input(const Node& node, size_t input, std::string_view name) {
  if (node.input(input)) refuse("input", name);
}

}  // namespace kerf::ops
