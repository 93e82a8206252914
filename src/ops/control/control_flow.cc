#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "graph/model.h"
#include "ops/control/subgraph.h"
#include "ops/registry.h"
#include "ops/tensor_parts.h"

namespace kerf::ops {
namespace {

using Inputs = std::span<const Tensor>;

class If final : public Operator {
 public:
  explicit If(const Node& node) : Operator({.data_dependent = true}) {
    for (const bool condition : {true, false})
      subgraph_with(node, branch(condition), 0, node.outputs().size());
  }

  void infer(Inference& inference) const override {
    inference.require_count(0, 1);
    const bool is_decided = inference.knows_values(0);
    const std::vector<Facts> first =
        inference.subgraph(branch(!is_decided || inference.integer(0) != 0), {});
    const std::vector<Facts> second = is_decided ? first : inference.subgraph(branch(false), {});
    for (size_t i = 0; i < first.size(); ++i) inference.output(i) = either(first[i], second[i]);
  }

  std::vector<Tensor> evaluate_with(Inputs inputs, SubgraphRunner run) const override {
    return run(branch(only_integer(inputs[0], "condition") != 0), {});
  }

 private:
  static std::string_view branch(bool condition) {
    return condition ? "then_branch" : "else_branch";
  }
};

/// The node takes a trip count, a condition and the carried values. The body takes the iteration's
/// number, the condition and the carried values, and gives the last two and then what is collected.
class Loop final : public Operator {
 public:
  explicit Loop(const Node& node)
      : Operator({.data_dependent = true}),
        carried_(std::max<size_t>(node.inputs().size(), 2) - 2),
        body_(subgraph_with(node, "body", 2 + carried_,
                            1 + std::max(node.outputs().size(), carried_))) {
    if (std::ranges::count(node.inputs().last(carried_), nullptr) > 0) {
      fail(ErrorCode::InvalidModel, "a carried value is omitted; export the model again");
    }
  }

  void infer(Inference& inference) const override {
    std::vector<Facts> inputs = {Facts::of(ElementType::Int64, counter_shape(0)),
                                 Facts::of(ElementType::Bool, counter_shape(1))};
    for (size_t i = 0; i < carried_; ++i) inputs.push_back(without_values(inference[2 + i]));
    const std::vector<Facts> outputs = infer_body(inference, inputs, 2, 1, carried_);
    const Dim iterations = Dim::unknown();
    for (size_t i = 0; i < inference.output_count(); ++i) {
      if (i < carried_) {
        inference.output(i) = either(inference[2 + i], outputs[1 + i]);
        continue;
      }
      // After no iteration the other sizes are the declared ones, so only those can be relied on.
      const Facts& item = outputs[1 + i];
      const Facts declared = Facts::of(declared_info(*body_->outputs()[1 + i]));
      inference.output(i) =
          stacked(either(item, {.type = item.type, .dims = declared.dims}), 0, iterations);
    }
  }

  std::vector<Tensor> evaluate_with(Inputs inputs, SubgraphRunner run) const override {
    const auto given = [&](size_t input, std::string_view role, int64_t fallback) {
      return is_given(inputs, input) ? only_integer(inputs[input], role) : fallback;
    };
    const int64_t trips = given(0, "trip count", std::numeric_limits<int64_t>::max());
    bool goes_on = given(1, "condition", 1) != 0;
    std::vector<Tensor> carried(inputs.end() - static_cast<ptrdiff_t>(carried_), inputs.end());
    std::vector<std::vector<Tensor>> collected(body_->outputs().size() - 1 - carried_);
    const Tensor condition = Tensor::of<bool>(counter_shape(1), {true});
    const Shape number_shape = counter_shape(0);
    for (int64_t iteration = 0; iteration < trips && goes_on; ++iteration) {
      carried.insert(carried.begin(), {Tensor::of<int64_t>(number_shape, {iteration}), condition});
      const std::vector<Tensor> results = run("body", std::move(carried));
      goes_on = only_integer(results[0], "body's condition") != 0;
      carried = {results.begin() + 1, results.begin() + 1 + static_cast<ptrdiff_t>(carried_)};
      for (size_t i = 0; i < collected.size(); ++i)
        collected[i].push_back(results[1 + carried_ + i]);
    }
    for (const std::vector<Tensor>& items : collected) {
      carried.push_back(stack_iterations(items, 0, *body_->outputs()[1 + carried.size()]));
    }
    return carried;
  }

 private:
  /// Some exporters give the iteration's number and the condition one axis.
  Shape counter_shape(size_t input) const {
    return Facts::of(declared_info(*body_->inputs()[input])).has_rank(1) ? Shape{1} : Shape();
  }

  size_t carried_;
  GraphPtr body_;
};

class SequenceMap final : public Operator {
 public:
  explicit SequenceMap(const Node& node)
      : Operator({.data_dependent = true}),
        body_(subgraph_with(node, "body", node.inputs().size(), node.outputs().size())) {}

  void infer(Inference& inference) const override {
    for (size_t i = 0; i < inference.output_count(); ++i) {
      inference.output(i) = Facts::of(TensorInfo{.name = "",
                                                 .type = ElementType::Sequence,
                                                 .shape = {},
                                                 .parts = {declared_info(*body_->outputs()[i])}});
    }
  }

  std::vector<Tensor> evaluate_with(Inputs inputs, SubgraphRunner run) const override {
    const size_t length = inputs[0].items().size();
    std::vector<std::vector<Tensor>> collected(body_->outputs().size());
    for (size_t position = 0; position < length; ++position) {
      std::vector<Tensor> arguments;
      for (const Tensor& input : inputs) {
        const bool is_mapped = input.type() == ElementType::Sequence;
        if (is_mapped && input.size() != length)
          fail(ErrorCode::InvalidInput, "its sequences have {} and {} items", length, input.size());
        arguments.push_back(is_mapped ? input.items()[position] : input);
      }
      const std::vector<Tensor> results = run("body", std::move(arguments));
      for (size_t i = 0; i < results.size(); ++i) collected[i].push_back(results[i]);
    }
    std::vector<Tensor> sequences;
    std::ranges::transform(collected, std::back_inserter(sequences), Tensor::sequence);
    return sequences;
  }

 private:
  GraphPtr body_;
};

}  // namespace

void register_control_flow(Registry& registry) {
  registry.add<If>("If");
  registry.add<Loop>("Loop");
  registry.add<SequenceMap>("SequenceMap");
}

}  // namespace kerf::ops
