#pragma once

#include "graph/model.h"

namespace kerf {

/// A function's body for one call: with the caller's attributes in place of the references to them,
/// and with the inputs that the caller omits omitted wherever they are read.
Graph instantiate(const Function& function, const Node& call);

}  // namespace kerf
