#pragma once

#include <span>

#include "base/function_ref.h"
#include "graph/attributes.h"
#include "ops/operands.h"

namespace kerf::ops {

/// What turns a row's raw scores into results. Numbered as in TreeEnsemble.
enum class PostTransform { None, Softmax, Logistic, SoftmaxZero, Probit };

PostTransform read_post_transform(const Attributes& attributes);
void transform_scores(PostTransform transform, std::span<double> scores);

/// Makes the results of two classes from one raw score in `scores[0]`, which speaks for the second.
/// Untransformed, the first class gets `total` minus that score.
void transform_lone_score(PostTransform transform, double total, std::span<double> scores);

/// The position of the first of the highest scores.
size_t best_class(std::span<const double> scores);

/// The number of rows of an input that is [rows, features], or [features] for one row.
Dim count_rows(const Operands& inputs);

/// Throws if the last axis of the first input is certain not to have this size.
void require_features(const Operands& inputs, size_t features);

/// Shares the rows of a model's input among threads, in blocks that are converted to float64.
class RowBlocks {
 public:
  struct Block {
    size_t first;
    size_t rows;
    size_t width;
    const double* features;
    /// The scratch of all its rows.
    double* work;
  };

  /// A block has at most `most_rows`, and each row gets `work` numbers of scratch.
  RowBlocks(Preparation& preparation, size_t most_rows, size_t work);

  void for_each(const Buffers& buffers, FunctionRef<void(const Block&)> task) const;

 private:
  ElementType type_;
  size_t width_;
  size_t rows_;
  size_t block_rows_;
  size_t member_bytes_;
  size_t scratch_;
};

}  // namespace kerf::ops
