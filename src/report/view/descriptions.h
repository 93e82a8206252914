#pragma once

#include "report/view/page_data.h"

namespace kerf::viewing {

/// `shown` has facts with symbols for open sizes, and `sized` is the same value at sample sizes.
PageTensor describe_tensor(const Value& shown, const Value& sized);

/// All of a node but its edges and its bodies. `sized` is its copy with facts at sample sizes.
PageNode describe_node(const Node& source, const Node& sized);

/// The operator's name for an input, such as "W", or else its position.
std::string role_of_input(const Node& node, size_t index);

}  // namespace kerf::viewing
