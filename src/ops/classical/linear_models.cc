#include <algorithm>

#include "base/arithmetic.h"
#include "kernels/gemm.h"
#include "kernels/packing.h"
#include "ops/classical/scores.h"
#include "ops/classical/tables.h"
#include "ops/registry.h"
#include "tensor/convert.h"

namespace kerf::ops {
namespace {

/// A row of coefficients and an intercept for each score.
class LinearScores {
 public:
  LinearScores(const Attributes& attributes, int64_t count)
      : count_(count),
        intercepts_(
            attributes.find<std::vector<float>>("intercepts").value_or(std::vector<float>())) {
    const auto coefficients = attributes.required<std::vector<float>>("coefficients");
    if (count < 1 || coefficients.empty() || coefficients.size() % count_ != 0) {
      fail(ErrorCode::InvalidModel,
           "its {} coefficients do not make {} equal rows; export the model again",
           coefficients.size(), count);
    }
    if (!intercepts_.empty()) require_length("intercepts", intercepts_.size(), count_);
    features_ = coefficients.size() / count_;
    const auto matrix = kernels::MatrixView::dense(features_, count_, true);
    packed_ = Tensor(ElementType::Float32, {static_cast<int64_t>(kernels::packed_size(matrix))});
    kernels::pack(matrix, coefficients.data(), packed_.mutable_values<float>().data());
  }

  size_t count() const { return count_; }
  size_t features() const { return features_; }

  /// The kernel that writes raw scores at the start of each row of the last output, and calls
  /// `finish(buffers, row, scores)`, which turns them into the whole row.
  template <typename Finish>
  Kernel prepare(Preparation& preparation, Finish finish) const {
    const size_t output = preparation.outputs().size() - 1;
    const size_t rows = preparation.output(output).shape[0];
    const size_t width = preparation.output(output).shape[1];
    const ElementType type = preparation.type(0);
    const kernels::Gemm gemm({.rows = rows, .columns = count_, .run = features_},
                             preparation.threads());
    const size_t gemm_scratch =
        preparation.reserve_scratch(gemm.scratch_bytes() * preparation.threads());
    const size_t converted = type == ElementType::Float32
                                 ? 0
                                 : preparation.reserve_scratch(rows * features_ * sizeof(float));
    const size_t wide = preparation.reserve_scratch(checked_multiply(rows * width, sizeof(double)));
    return [=, this](const Buffers& buffers) {
      const auto* input = buffers.in<float>(0);
      if (type != ElementType::Float32) {
        convert_elements(type, buffers.in(0), ElementType::Float32, buffers.scratch(converted),
                         rows * features_);
        input = buffers.scratch<float>(converted);
      }
      auto* out = buffers.out<float>(output);
      gemm.run(buffers.team(), input, features_,
               {.packed = packed_.values<float>().data(),
                .out = out,
                .out_stride = width,
                .epilogue = {.bias = intercepts_.empty() ? nullptr : intercepts_.data()}},
               buffers.scratch(gemm_scratch));
      buffers.team().for_ranges(rows, 16 * width, [&](size_t begin, size_t end) {
        const std::span scores(buffers.scratch<double>(wide) + begin * width, width);
        for (size_t row = begin; row < end; ++row) {
          std::copy_n(out + row * width, count_, scores.begin());
          finish(buffers, row, scores);
          std::ranges::copy(scores, out + row * width);
        }
      });
    };
  }

 private:
  size_t count_;
  size_t features_ = 0;
  std::vector<float> intercepts_;
  Tensor packed_;
};

class LinearRegressor final : public Operator {
 public:
  explicit LinearRegressor(const Node& node)
      : scores_(node.attributes, node.attributes.integer("targets", 1)),
        transform_(read_post_transform(node.attributes)) {}

  void infer(Inference& inference) const override {
    inference.output().dims = Dims{count_rows(inference), static_cast<int64_t>(scores_.count())};
    require_features(inference, scores_.features());
  }

  Kernel prepare(Preparation& preparation) const override {
    return scores_.prepare(preparation, [this](const Buffers&, size_t, std::span<double> scores) {
      transform_scores(transform_, scores);
    });
  }

 private:
  LinearScores scores_;
  PostTransform transform_;
};

/// Two classes may share one score. The attribute multi_class tells only how it was fitted.
class LinearClassifier final : public Operator {
 public:
  explicit LinearClassifier(const Node& node)
      : labels_(required_list(node.attributes, {"classlabels_ints", "classlabels_strings"})),
        has_lone_score_(labels_.size() == 2 &&
                        find_list(node.attributes, {"intercepts"}).size() == 1),
        scores_(node.attributes, has_lone_score_ ? 1 : labels_.shape()[0]),
        transform_(read_post_transform(node.attributes)) {}

  void infer(Inference& inference) const override {
    inference.output(0).type = labels_.type();
    const Dim rows = count_rows(inference);
    require_features(inference, scores_.features());
    inference.output(0).dims = Dims{rows};
    inference.output(1).dims = Dims{rows, labels_.shape()[0]};
  }

  Kernel prepare(Preparation& preparation) const override {
    return scores_.prepare(
        preparation, [this](const Buffers& buffers, size_t row, std::span<double> scores) {
          copy_element(labels_, has_lone_score_ ? size_t{scores[0] > 0} : best_class(scores),
                       buffers.out(0), row);
          if (has_lone_score_) {
            transform_lone_score(transform_, 1, scores);
          } else {
            transform_scores(transform_, scores);
          }
        });
  }

 private:
  Tensor labels_;
  bool has_lone_score_;
  LinearScores scores_;
  PostTransform transform_;
};

}  // namespace

void register_linear_models(Registry& registry) {
  registry.add<LinearRegressor>({kMachineLearningDomain, "LinearRegressor"});
  registry.add<LinearClassifier>({kMachineLearningDomain, "LinearClassifier"});
}

}  // namespace kerf::ops
