#include <algorithm>

#include "base/fail.h"
#include "ops/control/subgraph.h"
#include "ops/registry.h"
#include "ops/tensor_parts.h"

namespace kerf::ops {
namespace {

using Inputs = std::span<const Tensor>;

/// The node and its body both take the states and then the scanned tensors, and give the states and
/// then the collected ones. In opset 8, all have a batch axis in front, after an input of lengths.
class Scan final : public Operator {
 public:
  explicit Scan(const Node& node)
      : Operator({.data_dependent = true}), is_batched_(node.opset < 9) {
    if (is_batched_ && node.input(0))
      fail(ErrorCode::Unsupported,
           "sequence_lens is not supported; export the model with opset 9 or newer");
    const auto inputs = node.inputs().subspan(std::min<size_t>(is_batched_, node.inputs().size()));
    const auto scanned = static_cast<size_t>(node.attributes.required<int64_t>("num_scan_inputs"));
    if (scanned < 1 || scanned > inputs.size() || node.outputs().size() < inputs.size() - scanned ||
        std::ranges::count(inputs, nullptr) > 0) {
      fail(ErrorCode::InvalidModel,
           "its inputs and outputs do not suit its num_scan_inputs; export the model again");
    }
    states_ = inputs.size() - scanned;
    body_ = subgraph_with(node, "body", inputs.size(), node.outputs().size());
    const auto list = [&](std::string_view name, size_t count) {
      Shape values = node.attributes.find<Shape>(name).value_or(Shape(count));
      if (values.size() != count)
        fail(ErrorCode::InvalidModel, "its {} must have {} numbers", name, count);
      return values;
    };
    input_axes_ = list("scan_input_axes", scanned);
    input_directions_ = list(is_batched_ ? "directions" : "scan_input_directions", scanned);
    output_axes_ = list("scan_output_axes", node.outputs().size() - states_);
    output_directions_ = list("scan_output_directions", output_axes_.size());
  }

  void infer(Inference& inference) const override {
    if (is_batched_) return;
    std::vector<Facts> inputs;
    for (const Facts* input : inference.all()) inputs.push_back(without_values(*input));
    Dim length = Dim::unknown();
    for (size_t i = 0; i < input_axes_.size(); ++i) {
      std::optional<Dims>& dims = inputs[states_ + i].dims;
      if (!dims) continue;
      const auto axis =
          dims->begin() + static_cast<ptrdiff_t>(resolve_axis(input_axes_[i], dims->size()));
      length = *axis;
      dims->erase(axis);
    }
    const std::vector<Facts> outputs = infer_body(inference, inputs, 0, 0, states_);
    for (size_t i = 0; i < outputs.size(); ++i) {
      inference.output(i) = i < states_ ? either(inference[i], outputs[i])
                                        : stacked(outputs[i], output_axes_[i - states_], length);
    }
  }

  std::vector<Tensor> evaluate_with(Inputs inputs, SubgraphRunner run) const override {
    if (!is_batched_) return scan(inputs, run);
    inputs = inputs.subspan(1);
    const int64_t batch = common_size(inputs, Shape(inputs.size()));
    std::vector<std::vector<Tensor>> collected(body_->outputs().size());
    for (int64_t position = 0; position < batch; ++position) {
      std::vector<Tensor> items;
      for (const Tensor& input : inputs) items.push_back(item_along(input, 0, position));
      const std::vector<Tensor> results = scan(items, run);
      for (size_t i = 0; i < results.size(); ++i) collected[i].push_back(results[i]);
    }
    std::vector<Tensor> results;
    for (const std::vector<Tensor>& items : collected)
      results.push_back(stack_iterations(items, 0, *body_->outputs()[results.size()]));
    return results;
  }

 private:
  static int64_t common_size(Inputs tensors, const Shape& axes) {
    const auto size_of = [&](size_t i) {
      return tensors[i].shape()[resolve_axis(axes[i], tensors[i].shape().size())];
    };
    for (size_t i = 1; i < tensors.size(); ++i) {
      if (size_of(i) != size_of(0))
        fail(ErrorCode::InvalidInput, "it scans axes of {} and of {} together", size_of(0),
             size_of(i));
    }
    return size_of(0);
  }

  std::vector<Tensor> scan(Inputs inputs, SubgraphRunner run) const {
    const Inputs scanned = inputs.subspan(states_);
    const int64_t length = common_size(scanned, input_axes_);
    std::vector<Tensor> states(inputs.begin(), scanned.begin());
    std::vector<std::vector<Tensor>> collected(output_axes_.size());
    for (int64_t step = 0; step < length; ++step) {
      for (size_t i = 0; i < scanned.size(); ++i) {
        states.push_back(item_along(scanned[i],
                                    resolve_axis(input_axes_[i], scanned[i].shape().size()),
                                    input_directions_[i] == 0 ? step : length - 1 - step));
      }
      states = run("body", std::move(states));
      for (size_t i = 0; i < collected.size(); ++i) collected[i].push_back(states[states_ + i]);
      states.resize(states_);
    }
    for (size_t i = 0; i < collected.size(); ++i) {
      if (output_directions_[i] != 0) std::ranges::reverse(collected[i]);
      states.push_back(
          stack_iterations(collected[i], output_axes_[i], *body_->outputs()[states_ + i]));
    }
    return states;
  }

  bool is_batched_;
  size_t states_ = 0;
  GraphPtr body_;
  Shape input_axes_;
  Shape input_directions_;
  Shape output_axes_;
  Shape output_directions_;
};

}  // namespace

void register_scan(Registry& registry) { registry.add<Scan>("Scan"); }

}  // namespace kerf::ops
