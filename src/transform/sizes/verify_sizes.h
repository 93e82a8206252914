#pragma once

#include "transform/sizes/change_sizes.h"

namespace kerf::sizes {

/// The original cannot run on the new sizes, so this proves what can be proven without that:
///
/// - where every changed axis is open, the result agrees with the original on the old sizes;
/// - each item of a new batch gets what the model with the old batch gives it;
/// - the result runs on the new sizes, and gives the shapes that it declares.
///
/// Adds a sentence to `checks` for each. Throws a Mismatch where one fails. A new fixed size other
/// than a batch has no reference, and is unverified.
Verification verify_sizes(const ModelPtr& original, const SizePlan& plan, const SizeChange& change,
                          const VerifyOptions& options, std::vector<std::string>& checks);

/// The verification of two steps in a row.
Verification combined(const Verification& first, const Verification& second);

}  // namespace kerf::sizes
