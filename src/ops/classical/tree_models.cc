#include <algorithm>

#include "base/fail.h"
#include "ops/classical/forest_attributes.h"
#include "ops/classical/scores.h"
#include "ops/classical/tables.h"
#include "ops/registry.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// Enough rows to repay fetching a tree, and few enough to stay in the cache beside it.
constexpr size_t kBlockRows = 256;

Dim count_forest_rows(const Operands& inputs, const Forest& forest) {
  Dim rows = count_rows(inputs);
  const Dim& width = inputs.dims(0).back();
  if (width.is_number() && static_cast<size_t>(width.number()) < forest.features()) {
    fail(ErrorCode::InvalidModel, "its trees read {} features, but it gets {}; give it as many",
         forest.features(), width.number());
  }
  return rows;
}

std::vector<double> read_base_values(const Attributes& attributes) {
  return find_reals(attributes, {"base_values", "base_values_as_tensor"});
}

class TreeRegressor final : public Operator {
 public:
  TreeRegressor(ForestDescription forest, std::vector<double> base, PostTransform transform)
      : forest_(std::move(forest)), base_(std::move(base)), transform_(transform) {
    if (!base_.empty()) require_length("base_values", base_.size(), forest_.targets());
  }

  void infer(Inference& inference) const override {
    inference.output().dims =
        Dims{count_forest_rows(inference, forest_), static_cast<int64_t>(forest_.targets())};
  }

  Kernel prepare(Preparation& preparation) const override {
    const size_t targets = forest_.targets();
    const RowBlocks blocks(preparation, kBlockRows, targets);
    return [=, this, type = preparation.output().type](const Buffers& buffers) {
      blocks.for_each(buffers, [&](const RowBlocks::Block& block) {
        forest_.score(block.features, block.rows, block.width, block.work);
        for (size_t row = 0; row < block.rows; ++row) {
          const std::span scores(block.work + row * targets, targets);
          for (size_t i = 0; i < base_.size(); ++i) scores[i] += base_[i];
          transform_scores(transform_, scores);
        }
        convert_elements(ElementType::Float64, block.work, type,
                         buffers.out() + block.first * targets * element_size(type),
                         block.rows * targets);
      });
    };
  }

 private:
  Forest forest_;
  std::vector<double> base_;
  PostTransform transform_;
};

OperatorPtr make_tree_ensemble(const Node& node) {
  const int64_t transform = node.attributes.integer("post_transform", 0);
  if (transform < 0 || transform > static_cast<int64_t>(PostTransform::Probit)) {
    fail(ErrorCode::InvalidModel, "post_transform is {}, but must be 0 to 4", transform);
  }
  return std::make_shared<TreeRegressor>(read_indexed_forest(node.attributes),
                                         std::vector<double>(),
                                         static_cast<PostTransform>(transform));
}

OperatorPtr make_tree_regressor(const Node& node) {
  const Attributes& attributes = node.attributes;
  return std::make_shared<TreeRegressor>(
      read_labelled_forest(attributes, "target", attributes.required<int64_t>("n_targets")),
      read_base_values(attributes), read_post_transform(attributes));
}

/// With two classes, converters give all votes to one, and mean them for the second. As in ONNX
/// Runtime, it wins above 0.5 if no vote is negative, whatever the transform, and else above 0.
class TreeClassifier final : public Operator {
 public:
  explicit TreeClassifier(const Node& node)
      : labels_(required_list(node.attributes, {"classlabels_int64s", "classlabels_strings"})),
        forest_(read_labelled_forest(node.attributes, "class", labels_.shape()[0])),
        base_(read_base_values(node.attributes)),
        transform_(read_post_transform(node.attributes)) {
    const bool shares_base = labels_.size() == 2 && base_.size() == 1;
    if (!base_.empty() && !shares_base) require_length("base_values", base_.size(), labels_.size());
    const Shape classes = node.attributes.integers("class_ids");
    if (labels_.size() != 2 || classes.empty() ||
        std::ranges::count(classes, classes[0]) != std::ssize(classes)) {
      return;
    }
    if (base_.size() == 2) {
      fail(ErrorCode::Unsupported,
           "ONNX gives no meaning to two base_values for one score; export it with one");
    }
    lone_class_ = classes[0];
    const std::vector<double> weights =
        find_reals(node.attributes, {"class_weights", "class_weights_as_tensor"});
    boundary_ = std::ranges::min(weights) >= 0 ? 0.5 : 0;
  }

  void infer(Inference& inference) const override {
    inference.output(0).type = labels_.type();
    const Dim rows = count_forest_rows(inference, forest_);
    inference.output(0).dims = Dims{rows};
    inference.output(1).dims = Dims{rows, labels_.shape()[0]};
  }

  Kernel prepare(Preparation& preparation) const override {
    const size_t classes = labels_.size();
    const RowBlocks blocks(preparation, kBlockRows, classes);
    return [=, this](const Buffers& buffers) {
      blocks.for_each(buffers, [&](const RowBlocks::Block& block) {
        forest_.score(block.features, block.rows, block.width, block.work);
        for (size_t row = 0; row < block.rows; ++row) {
          const size_t winner = decide({block.work + row * classes, classes});
          copy_element(labels_, winner, buffers.out(0), block.first + row);
        }
        std::copy_n(block.work, block.rows * classes,
                    buffers.out<float>(1) + block.first * classes);
      });
    };
  }

 private:
  /// Turns summed votes into results, and returns the class.
  size_t decide(std::span<double> scores) const {
    for (size_t i = 0; i < base_.size(); ++i) scores[i] += base_[i];
    // The weights were rounded to float32, and their errors must not break a tie.
    for (double& score : scores) score = static_cast<float>(score);
    const size_t winner =
        lone_class_ ? size_t{scores[*lone_class_] > boundary_} : best_class(scores);
    if (lone_class_ == 0) {
      transform_lone_score(transform_, 2 * boundary_, scores);
    } else {
      transform_scores(transform_, scores);
    }
    return winner;
  }

  Tensor labels_;
  Forest forest_;
  std::vector<double> base_;
  PostTransform transform_;
  /// The one of two classes that has all the votes, and the score above which the second wins.
  std::optional<int64_t> lone_class_;
  double boundary_ = 0;
};

}  // namespace

void register_tree_models(Registry& registry) {
  registry.add({kMachineLearningDomain, "TreeEnsemble"}, make_tree_ensemble);
  registry.add({kMachineLearningDomain, "TreeEnsembleRegressor"}, make_tree_regressor);
  registry.add<TreeClassifier>({kMachineLearningDomain, "TreeEnsembleClassifier"});
}

}  // namespace kerf::ops
