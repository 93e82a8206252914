#pragma once

#include <array>

#include "kernels/softmax.h"
#include "ops/attention/rearrangement.h"
#include "ops/operator.h"

namespace kerf::ops {

/// Softmax(Q K^T * scale, masked) V in float32, with the nodes that a graph has around it. It
/// gives what they would, for any number of leading axes and with all their broadcasting.
struct AttentionRecipe {
  static constexpr size_t kMostMasks = 3;

  /// The inputs. Each list of shapes may be omitted if no step needs one.
  enum Input : size_t {
    Queries,
    Keys,
    Values,
    QueryShapes,
    KeyShapes,
    ValueShapes,
    ScoreShapes,
    FirstMask,
  };

  /// A Reshape of the scores or of the result, which keeps their last two axes.
  struct Regroup {
    size_t rank;
  };
  /// A mask has no pointers or strides here. Each has an input, from FirstMask on.
  using ScoreStep = std::variant<kernels::ScoreMask, Regroup>;

  /// From the first three inputs to matrices with a row for each token.
  std::array<Rearrangement, 3> operands = {};
  float scale = 1;
  std::vector<ScoreStep> score_steps = {};
  /// Whether the weights that are NaN become 0, as they do for a query that sees no key.
  bool zeroes_nan = false;
  std::optional<Regroup> result_regroup = {};
  /// Applied last, unless it is empty. It leaves the last axis in place.
  Shape result_permutation = {};
};

OperatorPtr fused_attention(AttentionRecipe recipe);

/// Null unless fused_attention() has made the operator.
const AttentionRecipe* recipe_of(const Operator* op);

}  // namespace kerf::ops
