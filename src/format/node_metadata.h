#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "graph/graph.h"

namespace kerf {

/// The value of one of a node's `metadata_props`, which stay among its other fields.
std::optional<std::string> find_metadata(const Operation& node, std::string_view key);

}  // namespace kerf
