#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "ops/registry.h"

namespace kerf::ops {
namespace {

struct Interval {
  float low;
  float high;

  float length() const { return high - low; }
  float shared_with(const Interval& other) const {
    return std::min(high, other.high) - std::max(low, other.low);
  }
};

struct Box {
  Interval first;
  Interval second;

  static Box of(const float* numbers, bool is_centred) {
    const auto axis = [&](float a, float b) {
      return is_centred ? Interval{a - b / 2, a + b / 2} : Interval{std::min(a, b), std::max(a, b)};
    };
    return {axis(numbers[0], numbers[2]), axis(numbers[1], numbers[3])};
  }

  float area() const { return first.length() * second.length(); }

  /// The intersection over the union.
  float overlap(const Box& other) const {
    const float height = first.shared_with(other.first);
    const float width = second.shared_with(other.second);
    if (height <= 0 || width <= 0) return 0;
    return height * width / (area() + other.area() - height * width);
  }
};

enum Input : size_t { Boxes, Scores, MostBoxes, OverlapThreshold, ScoreThreshold };

/// An empty tensor counts as omitted.
template <typename T>
std::optional<T> scalar(std::span<const Tensor> inputs, Input input) {
  if (input >= inputs.size() || inputs[input].size() == 0) return {};
  return inputs[input].values<T>()[0];
}

struct Selection {
  bool is_centred;
  int64_t most;
  float overlap_threshold;
  std::optional<float> score_threshold;

  /// The boxes of one class that survive, best first. One whose score is NaN never does.
  Shape select(const float* boxes, std::span<const float> scores) const {
    Shape heap;
    for (int64_t i = 0; i < std::ssize(scores); ++i) {
      if (score_threshold ? scores[i] > *score_threshold : !std::isnan(scores[i]))
        heap.push_back(i);
    }
    const auto is_worse = [&](int64_t a, int64_t b) {
      return scores[a] < scores[b] || (scores[a] == scores[b] && a > b);
    };
    std::ranges::make_heap(heap, is_worse);
    Shape indices;
    std::vector<Box> kept;
    for (; !heap.empty() && std::ssize(kept) < most; heap.pop_back()) {
      std::ranges::pop_heap(heap, is_worse);
      const Box box = Box::of(boxes + 4 * heap.back(), is_centred);
      const auto suppresses = [&](const Box& better) {
        return box.overlap(better) > overlap_threshold;
      };
      if (std::ranges::any_of(kept, suppresses)) continue;
      kept.push_back(box);
      indices.push_back(heap.back());
    }
    return indices;
  }
};

class NonMaxSuppression final : public Operator {
 public:
  explicit NonMaxSuppression(const Node& node)
      : Operator({.data_dependent = true}), is_centred_(node.attributes.flag("center_point_box")) {}

  void infer(Inference& inference) const override {
    inference.output().dims = Dims{Dim::unknown(), 3};
    const Dims& boxes = inference.dims(Boxes);
    const Dims& scores = inference.dims(Scores);
    if (boxes.size() != 3 || scores.size() != 3 || differ(boxes[2], 4) ||
        differ(boxes[0], scores[0]) || differ(boxes[1], scores[2])) {
      fail(ErrorCode::InvalidModel,
           "its inputs must have the shapes [batch, boxes, 4] and [batch, classes, boxes]");
    }
    for (const Input input : {MostBoxes, OverlapThreshold, ScoreThreshold}) {
      if (inference.has(input) && product(inference.dims(input)) != 0)
        inference.require_count(input, 1);
    }
  }

  std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const override {
    const Selection selection{
        .is_centred = is_centred_,
        .most = scalar<int64_t>(inputs, MostBoxes).value_or(0),
        .overlap_threshold = scalar<float>(inputs, OverlapThreshold).value_or(0),
        .score_threshold = scalar<float>(inputs, ScoreThreshold)};
    if (!(selection.overlap_threshold >= 0 && selection.overlap_threshold <= 1)) {
      fail(ErrorCode::InvalidInput, "its iou_threshold is {}, but must be from 0 to 1",
           selection.overlap_threshold);
    }
    const int64_t classes = inputs[Scores].shape()[1];
    const int64_t count = inputs[Scores].shape()[2];
    const std::span scores = inputs[Scores].values<float>();
    Shape triples;
    for (int64_t row = 0; row * count < std::ssize(scores); ++row) {
      const float* boxes = inputs[Boxes].values<float>().data() + row / classes * count * 4;
      for (const int64_t box : selection.select(boxes, scores.subspan(row * count, count)))
        triples.insert(triples.end(), {row / classes, row % classes, box});
    }
    return {Tensor::of({std::ssize(triples) / 3, 3}, triples)};
  }

 private:
  bool is_centred_;
};

}  // namespace

void register_non_max_suppression(Registry& registry) {
  registry.add<NonMaxSuppression>("NonMaxSuppression");
}

}  // namespace kerf::ops
