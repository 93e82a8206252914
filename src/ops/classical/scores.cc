#include "ops/classical/scores.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/arithmetic.h"
#include "tensor/convert.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// Members' scratch lies this far apart, so that they share no cache line.
constexpr size_t kScratchSpacing = 64;
/// Fewer rows are not worth a thread.
constexpr size_t kLeastSharedRows = 8;

void softmax(std::span<double> scores, bool keeps_zeros) {
  const double highest = scores[best_class(scores)];
  double sum = 0;
  for (double& score : scores) {
    score = keeps_zeros && std::abs(score) <= 1e-7 ? 0 : std::exp(score - highest);
    sum += score;
  }
  if (sum == 0) return;
  for (double& score : scores) score /= sum;
}

/// The normal distribution's quantile, by Winitzki's approximation of the inverse error function,
/// as ONNX's reference computes it.
double probit(double probability) {
  constexpr double kShape = 0.147;
  const double x = 2 * probability - 1;
  const double logarithm = std::log((1 - x) * (1 + x));
  const double middle = 2 / (std::numbers::pi * kShape) + logarithm / 2;
  return std::copysign(std::sqrt(2 * (std::sqrt(middle * middle - logarithm / kShape) - middle)),
                       x);
}

}  // namespace

PostTransform read_post_transform(const Attributes& attributes) {
  return attributes.choice<PostTransform>("post_transform",
                                          {{"NONE", PostTransform::None},
                                           {"SOFTMAX", PostTransform::Softmax},
                                           {"LOGISTIC", PostTransform::Logistic},
                                           {"SOFTMAX_ZERO", PostTransform::SoftmaxZero},
                                           {"PROBIT", PostTransform::Probit}});
}

void transform_scores(PostTransform transform, std::span<double> scores) {
  switch (transform) {
    case PostTransform::None: break;
    case PostTransform::Softmax: softmax(scores, false); break;
    case PostTransform::SoftmaxZero: softmax(scores, true); break;
    case PostTransform::Logistic:
      for (double& score : scores) score = 1 / (1 + std::exp(-score));
      break;
    case PostTransform::Probit:
      for (double& score : scores) score = probit(score);
      break;
  }
}

void transform_lone_score(PostTransform transform, double total, std::span<double> scores) {
  if (transform != PostTransform::None) total = transform == PostTransform::Probit ? 1 : 0;
  scores[1] = scores[0];
  scores[0] = total - scores[1];
  transform_scores(transform, scores);
}

size_t best_class(std::span<const double> scores) {
  return std::ranges::max_element(scores) - scores.begin();
}

Dim count_rows(const Operands& inputs) {
  const Dims& dims = inputs.dims(0);
  if (dims.empty() || dims.size() > 2) {
    fail(ErrorCode::InvalidModel, "its input must be [rows, features] or [features]; reshape it");
  }
  return dims.size() == 1 ? 1 : dims[0];
}

void require_features(const Operands& inputs, size_t features) {
  const Dim width = inputs.rank(0) == 0 ? 1 : inputs.dims(0).back();
  if (differ(width, static_cast<int64_t>(features))) {
    fail(ErrorCode::InvalidModel, "it was fitted to {} features, but gets {}; give it as many",
         features, width.number());
  }
}

RowBlocks::RowBlocks(Preparation& preparation, size_t most_rows, size_t work)
    : type_(preparation.type(0)),
      width_(preparation.rank(0) == 0 ? 1 : preparation.shape(0).back()),
      rows_(preparation.count(0) / width_),
      block_rows_(
          std::min({most_rows, rows_,
                    std::max(kLeastSharedRows, ceil_divide(rows_, preparation.threads()))})),
      member_bytes_(
          checked_add(checked_multiply(checked_add(width_, work), block_rows_ * sizeof(double)),
                      kScratchSpacing)),
      scratch_(
          preparation.reserve_scratch(checked_multiply(member_bytes_, preparation.threads()))) {}

void RowBlocks::for_each(const Buffers& buffers, FunctionRef<void(const Block&)> task) const {
  buffers.team().for_each(ceil_divide(rows_, block_rows_), [&](size_t block, size_t member) {
    const size_t first = block * block_rows_;
    const size_t rows = std::min(block_rows_, rows_ - first);
    auto* features = buffers.scratch<double>(scratch_ + member * member_bytes_);
    convert_elements(type_, buffers.in(0) + first * width_ * element_size(type_),
                     ElementType::Float64, features, rows * width_);
    task({.first = first,
          .rows = rows,
          .width = width_,
          .features = features,
          .work = features + rows * width_});
  });
}

}  // namespace kerf::ops
