#pragma once

#include "runtime/partition.h"

namespace kerf {

/// Computes each value once: nodes that repeat an operation on the same inputs are removed.
///
/// Exporters spell out a mask or an index again wherever it is used, and each new input shape would
/// pay for planning all of them. This comes after lowering, since rules do not fuse shared values.
void remove_repeats(LoweredGraph& lowered);

}  // namespace kerf
