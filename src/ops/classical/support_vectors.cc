#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "ops/classical/scores.h"
#include "ops/classical/tables.h"
#include "ops/registry.h"

namespace kerf::ops {
namespace {

constexpr size_t kScoredRows = 8;
/// The vectors whose sums stay in registers together.
constexpr size_t kPanelWidth = 16;

double dot(const double* a, const double* b, size_t count) {
  return std::transform_reduce(a, a + count, b, 0.0);
}

/// Support vectors, and the kernel function that compares a row with them.
class SupportVectors {
 public:
  SupportVectors(const Attributes& attributes, size_t count)
      : count_(count),
        function_(attributes.choice<Function>("kernel_type", {{"LINEAR", Function::Linear},
                                                              {"POLY", Function::Polynomial},
                                                              {"RBF", Function::Radial},
                                                              {"SIGMOID", Function::Sigmoid}})) {
    const std::vector<double> vectors = find_reals(attributes, {"support_vectors"});
    if (count == 0 && vectors.empty()) {
      fail(ErrorCode::Unsupported,
           "it has no support vectors; export it as a LinearClassifier or LinearRegressor");
    }
    if (count == 0 || vectors.empty() || vectors.size() % count != 0) {
      fail(ErrorCode::InvalidModel,
           "its {} values do not make {} support vectors; export the model again", vectors.size(),
           count);
    }
    features_ = vectors.size() / count;
    panels_.resize(round_up(count, kPanelWidth) * features_);
    for (size_t vector = 0; vector < count; ++vector) {
      float* first =
          &panels_[vector / kPanelWidth * kPanelWidth * features_ + vector % kPanelWidth];
      for (size_t i = 0; i < features_; ++i)
        first[i * kPanelWidth] = vectors[vector * features_ + i];
    }
    const std::vector<double> parameters = find_reals(attributes, {"kernel_params"});
    if (parameters.empty()) return;
    require_length("kernel_params", parameters.size(), 3);
    gamma_ = parameters[0];
    offset_ = parameters[1];
    degree_ = parameters[2];
  }

  size_t count() const { return count_; }
  size_t features() const { return features_; }

  /// Writes the kernel function of `row` and each vector.
  void compare(const double* row, double* out) const {
    if (function_ == Function::Radial) {
      sum_over_features(row, out, [](float a, float b) { return (a - b) * (a - b); });
    } else {
      sum_over_features(row, out, std::multiplies());
    }
    for (double& value : std::span(out, count_)) {
      switch (function_) {
        case Function::Linear: return;
        case Function::Polynomial: value = std::pow(gamma_ * value + offset_, degree_); break;
        case Function::Radial: value = std::exp(static_cast<float>(-gamma_ * value)); break;
        case Function::Sigmoid: value = std::tanh(gamma_ * value + offset_); break;
      }
    }
  }

 private:
  enum class Function { Linear, Polynomial, Radial, Sigmoid };

  template <typename Term>
  void sum_over_features(const double* row, double* out, Term term) const {
    const float* line = panels_.data();
    for (size_t first = 0; first < count_; first += kPanelWidth) {
      std::array<float, kPanelWidth> sums{};
      for (size_t feature = 0; feature < features_; ++feature, line += kPanelWidth) {
        const auto value = static_cast<float>(row[feature]);
#pragma GCC unroll 16
        for (size_t i = 0; i < kPanelWidth; ++i) sums[i] += term(value, line[i]);
      }
      std::copy_n(sums.begin(), std::min(kPanelWidth, count_ - first), out + first);
    }
  }

  size_t count_;
  size_t features_ = 0;
  Function function_;
  double gamma_ = 0;
  double offset_ = 0;
  double degree_ = 0;
  /// Panels of kPanelWidth vectors, each laid out feature by feature.
  std::vector<float> panels_;
};

class SupportVectorRegressor final : public Operator {
 public:
  explicit SupportVectorRegressor(const Node& node)
      : vectors_(node.attributes, node.attributes.integer("n_supports", 0)),
        coefficients_(find_reals(node.attributes, {"coefficients"})),
        intercept_(find_reals(node.attributes, {"rho"})),
        gives_sign_(node.attributes.flag("one_class")),
        transform_(read_post_transform(node.attributes)) {
    require_length("coefficients", coefficients_.size(), vectors_.count());
    require_length("rho", intercept_.size(), 1);
  }

  void infer(Inference& inference) const override {
    inference.output().dims = Dims{count_rows(inference), 1};
    require_features(inference, vectors_.features());
  }

  Kernel prepare(Preparation& preparation) const override {
    const RowBlocks blocks(preparation, kScoredRows, vectors_.count());
    return [=, this](const Buffers& buffers) {
      blocks.for_each(buffers, [&](const RowBlocks::Block& block) {
        for (size_t row = 0; row < block.rows; ++row) {
          vectors_.compare(block.features + row * block.width, block.work);
          double score = dot(block.work, coefficients_.data(), vectors_.count()) + intercept_[0];
          if (gives_sign_) score = score > 0 ? 1 : -1;
          transform_scores(transform_, {&score, 1});
          buffers.out<float>()[block.first + row] = static_cast<float>(score);
        }
      });
    };
  }

 private:
  SupportVectors vectors_;
  std::vector<double> coefficients_;
  std::vector<double> intercept_;
  bool gives_sign_;
  PostTransform transform_;
};

/// Finds the probabilities p that minimise p'Qp and sum to 1, one coordinate at a time: the second
/// method of Wu, Lin and Weng (2004). It stops where LIBSVM does, so that the results agree.
void couple_probabilities(const double* q, std::span<double> p, double* gradient) {
  constexpr int kMostRounds = 100;
  const size_t classes = p.size();
  const double tolerance = 0.005 / static_cast<double>(classes);
  std::ranges::fill(p, 1 / static_cast<double>(classes));
  for (int round = 0; round < kMostRounds; ++round) {
    for (size_t i = 0; i < classes; ++i) gradient[i] = dot(q + i * classes, p.data(), classes);
    double objective = dot(gradient, p.data(), classes);
    const auto has_settled = [&](double slope) { return std::abs(slope - objective) < tolerance; };
    if (std::all_of(gradient, gradient + classes, has_settled)) return;
    for (size_t i = 0; i < classes; ++i) {
      const double* row = q + i * classes;
      const double step = (objective - gradient[i]) / row[i];
      const double sum = 1 + step;
      p[i] += step;
      objective = (objective + step * (step * row[i] + 2 * gradient[i])) / (sum * sum);
      for (size_t j = 0; j < classes; ++j) {
        gradient[j] = (gradient[j] + step * row[j]) / sum;
        p[j] /= sum;
      }
    }
  }
}

/// Where each class's vectors start, and then their number.
std::vector<size_t> read_class_starts(const Attributes& attributes) {
  std::vector<size_t> starts = {0};
  for (const int64_t count : attributes.integers("vectors_per_class")) {
    if (count < 0)
      fail(ErrorCode::InvalidModel, "vectors_per_class has the negative count {}", count);
    starts.push_back(checked_add(starts.back(), count));
  }
  return starts;
}

/// Each pair of classes has a margin, and votes by its sign. The scores are probabilities if the
/// model has Platt's parameters, and else the margins.
class SupportVectorClassifier final : public Operator {
 public:
  explicit SupportVectorClassifier(const Node& node)
      : labels_(required_list(node.attributes, {"classlabels_ints", "classlabels_strings"})),
        classes_(labels_.size()),
        pairs_(classes_ * (classes_ - 1) / 2),
        starts_(read_class_starts(node.attributes)),
        vectors_(node.attributes, starts_.back()),
        coefficients_(find_reals(node.attributes, {"coefficients"})),
        intercepts_(find_reals(node.attributes, {"rho"})),
        platt_slopes_(find_reals(node.attributes, {"prob_a"})),
        platt_offsets_(find_reals(node.attributes, {"prob_b"})),
        width_(platt_slopes_.empty() ? std::max(pairs_, classes_) : classes_),
        transform_(read_post_transform(node.attributes)) {
    if (classes_ < 2) fail(ErrorCode::InvalidModel, "it needs two classes; export the model again");
    require_length("vectors_per_class", starts_.size() - 1, classes_);
    require_length("coefficients", coefficients_.size(), (classes_ - 1) * vectors_.count());
    require_length("rho", intercepts_.size(), pairs_);
    if (!platt_slopes_.empty()) require_length("prob_a", platt_slopes_.size(), pairs_);
    require_length("prob_b", platt_offsets_.size(), platt_slopes_.size());
  }

  void infer(Inference& inference) const override {
    inference.output(0).type = labels_.type();
    const Dim rows = count_rows(inference);
    require_features(inference, vectors_.features());
    inference.output(0).dims = Dims{rows};
    inference.output(1).dims = Dims{rows, static_cast<int64_t>(width_)};
  }

  Kernel prepare(Preparation& preparation) const override {
    const size_t margin_count = std::max(pairs_, classes_);
    const RowBlocks blocks(preparation, kScoredRows,
                           vectors_.count() + margin_count + classes_ * (classes_ + 1));
    return [=, this](const Buffers& buffers) {
      blocks.for_each(buffers, [&](const RowBlocks::Block& block) {
        const std::span scores(block.work + vectors_.count(), width_);
        double* spare = scores.data() + margin_count;
        for (size_t row = 0; row < block.rows; ++row) {
          vectors_.compare(block.features + row * block.width, block.work);
          const size_t winner = vote(block.work, scores.data(), {spare, classes_});
          copy_element(labels_, winner, buffers.out(0), block.first + row);
          if (platt_slopes_.empty() && classes_ == 2) {
            transform_lone_score(transform_, 0, scores);
          } else {
            if (!platt_slopes_.empty()) estimate_probabilities(scores.data(), spare);
            transform_scores(transform_, scores);
          }
          std::ranges::copy(scores, buffers.out<float>(1) + (block.first + row) * width_);
        }
      });
    };
  }

 private:
  /// Writes each pair's margin, and returns the class that wins the most pairs.
  size_t vote(const double* similarities, double* margins, std::span<double> wins) const {
    const auto share = [&](size_t of_class, size_t coefficient_row) {
      const size_t start = starts_[of_class];
      return dot(similarities + start,
                 coefficients_.data() + coefficient_row * vectors_.count() + start,
                 starts_[of_class + 1] - start);
    };
    std::ranges::fill(wins, 0);
    for (size_t i = 0, pair = 0; i < classes_; ++i) {
      for (size_t j = i + 1; j < classes_; ++j, ++pair) {
        margins[pair] = share(i, j - 1) + share(j, i) + intercepts_[pair];
        ++wins[margins[pair] > 0 ? i : j];
      }
    }
    return best_class(wins);
  }

  /// Replaces the pairs' margins by the classes' probabilities.
  void estimate_probabilities(double* scores, double* spare) const {
    constexpr double kLeast = 1e-7;
    double* q = spare + classes_;
    std::fill_n(q, classes_ * classes_, 0);
    for (size_t i = 0, pair = 0; i < classes_; ++i) {
      for (size_t j = i + 1; j < classes_; ++j, ++pair) {
        const double odds = std::exp(scores[pair] * platt_slopes_[pair] + platt_offsets_[pair]);
        const double first = std::clamp(1 / (1 + odds), kLeast, 1 - kLeast);
        const double second = 1 - first;
        q[i * classes_ + i] += second * second;
        q[j * classes_ + j] += first * first;
        q[i * classes_ + j] = q[j * classes_ + i] = -first * second;
      }
    }
    couple_probabilities(q, {scores, classes_}, spare);
  }

  Tensor labels_;
  size_t classes_;
  size_t pairs_;
  std::vector<size_t> starts_;
  SupportVectors vectors_;
  std::vector<double> coefficients_;
  std::vector<double> intercepts_;
  std::vector<double> platt_slopes_;
  std::vector<double> platt_offsets_;
  /// The scores of a row.
  size_t width_;
  PostTransform transform_;
};

}  // namespace

void register_support_vectors(Registry& registry) {
  registry.add<SupportVectorRegressor>({kMachineLearningDomain, "SVMRegressor"});
  registry.add<SupportVectorClassifier>({kMachineLearningDomain, "SVMClassifier"});
}

}  // namespace kerf::ops
