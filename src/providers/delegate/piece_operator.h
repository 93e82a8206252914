#pragma once

#include "ops/operator.h"
#include "providers/delegate/delegate.h"

namespace kerf {

/// Runs a whole piece on a delegate, as one step. The arguments are those of Provider::compile().
OperatorPtr piece_operator(std::shared_ptr<const Delegate> delegate, Graph piece,
                           size_t size_inputs);

}  // namespace kerf
