// RNN, GRU and LSTM: their attributes and their shape rule.
#include <array>

#include "base/fail.h"
#include "ops/recurrent/recurrence.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"

namespace kerf::ops {
namespace recurrent {

Settings::Settings(const Attributes& attributes, Cell kind)
    : cell(kind),
      direction(attributes.choice<Direction>("direction", {{"forward", Direction::Forward},
                                                           {"reverse", Direction::Reverse},
                                                           {"bidirectional", Direction::Both}})),
      directions(direction == Direction::Both ? 2 : 1),
      gates(cell == Cell::Lstm ? 4 : (cell == Cell::Gru ? 3 : 1)),
      batch_leads(attributes.flag("layout")),
      couples_gates(attributes.flag("input_forget")),
      resets_product(attributes.flag("linear_before_reset")),
      hidden_size(attributes.find<int64_t>("hidden_size")),
      clip(attributes.find<float>("clip")) {
  static constexpr std::array<std::string_view, 3> kDefaults = {"Sigmoid", "Tanh", "Tanh"};
  const std::span<const std::string_view> defaults = kDefaults;
  functions = GateFunction::read(
      attributes, cell == Cell::Rnn ? defaults.last(1) : defaults.first(gates - 1), directions);
  if (clip && !(*clip > 0)) fail(ErrorCode::InvalidModel, "its clip must be positive");
}

namespace {

class Recurrent final : public Operator {
 public:
  Recurrent(const Node& node, Cell cell)
      : Operator({.widens = true}), settings_(node.attributes, cell) {}

  void infer(Inference& inference) const override {
    const auto dims_of = [&](size_t input) {
      return inference[input].dims.value_or(unknown_dims(3));
    };
    const Dims x = dims_of(X);
    const Dims r = dims_of(R);
    if (x.size() != 3 || r.size() != 3) {
      fail(ErrorCode::InvalidModel, "its inputs X and R must have 3 axes");
    }
    const bool batch_leads = settings_.batch_leads;
    const Dim& steps = x[batch_leads ? 1 : 0];
    const Dim& batch = x[batch_leads ? 0 : 1];
    const Dim hidden = settings_.hidden_size ? *settings_.hidden_size : r[2];
    const Dim directions = settings_.directions;
    const Dim width = hidden * settings_.gates;
    const Dims state =
        batch_leads ? Dims{batch, directions, hidden} : Dims{directions, batch, hidden};

    require_dims(inference, W, "input W", {directions, width, x[2]});
    require_dims(inference, R, "input R", {directions, width, hidden});
    require_dims(inference, Bias, "input B", {directions, width * 2});
    require_dims(inference, Lengths, "input sequence_lens", {batch});
    require_dims(inference, InitialHidden, "input initial_h", state);
    require_dims(inference, InitialCell, "input initial_c", state);
    require_dims(inference, Peepholes, "input P", {directions, hidden * 3});

    const Dims all_steps = batch_leads ? Dims{batch, steps, directions, hidden}
                                       : Dims{steps, directions, batch, hidden};
    for (size_t i = 0; i < inference.output_count(); ++i) {
      inference.output(i).dims = i == AllHidden ? all_steps : state;
    }
  }

  Kernel prepare(Preparation& preparation) const override {
    if (preparation.type(X) != ElementType::Float32) {
      fail(ErrorCode::Unsupported, "it has no kernel for {}; convert the model to float32",
           to_string(preparation.type(X)));
    }
    return make_kernel(settings_, preparation);
  }

  double flops_per_output(const Operands& inputs) const override {
    const double depth = static_cast<double>(inputs.shape(W)[2] + inputs.shape(R)[2]);
    return 2 * depth * static_cast<double>(settings_.gates);
  }

 private:
  Settings settings_;
};

}  // namespace
}  // namespace recurrent

void register_recurrent(Registry& registry) {
  using recurrent::Cell;
  using recurrent::Recurrent;
  registry.add<Recurrent>("GRU", Cell::Gru);
  registry.add<Recurrent>("LSTM", Cell::Lstm);
  registry.add<Recurrent>("RNN", Cell::Rnn);
}

}  // namespace kerf::ops
