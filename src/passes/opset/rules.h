#pragma once

#include <span>
#include <string_view>

#include "passes/opset/draft.h"

namespace kerf::opset {

/// Every version up to this opset has been compared with the one before it, in the text of the
/// specification. One that changed more than the schema table shows has a Step. Newer versions are
/// refused until they have been read too.
inline constexpr int64_t kNewestExaminedOpset = 29;

/// A change of form or meaning between an operator's version and the one before.
///
/// After `down`, attributes that the older version lacks are dropped if they have their defaults.
/// A null rule leaves the node as it is.
struct Step {
  /// Separated by spaces.
  std::string_view op_types;
  int64_t version;
  Rule up;
  Rule down;
};

/// How to spell out an operator in opsets before `since`, and where a step refuses it.
struct Decomposition {
  std::string_view op_type;
  int64_t since;
  Rule rule;
};

/// Where axes and other lists moved to inputs, or began to count from the end.
std::span<const Step> axis_steps();
/// Resizing, pooling, padding and sampling.
std::span<const Step> spatial_steps();
/// Arithmetic, normalization, quantization and control flow.
std::span<const Step> numeric_steps();
std::span<const Step> attention_steps();

std::span<const Decomposition> layer_decompositions();
std::span<const Decomposition> attention_decompositions();

/// A Loop's iterations one after the other, if there are few, and the same number in every run.
/// PyTorch writes as_strided as such a loop over a sequence, which no Loop carries before opset 13.
std::optional<Graph> unrolled(const Node& loop);

/// Why the operator's version in `opset` does not take the node's types or subgraphs, or nothing if
/// it does.
std::optional<std::string> type_fault(const Node& node, int64_t opset);

/// Computes the same with types that the target takes, where that loses nothing.
Values change_types(Draft& draft);

}  // namespace kerf::opset
