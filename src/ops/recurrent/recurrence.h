#pragma once

#include <optional>
#include <vector>

#include "ops/operator.h"
#include "ops/recurrent/gate_function.h"

namespace kerf::ops::recurrent {

enum class Cell { Rnn, Gru, Lstm };
enum class Direction { Forward, Reverse, Both };

/// The positions of the inputs, and of the outputs.
enum Input : size_t { X, W, R, Bias, Lengths, InitialHidden, InitialCell, Peepholes };
enum Output : size_t { AllHidden, LastHidden, LastCell };

/// What a node's attributes say.
struct Settings {
  Settings(const Attributes& attributes, Cell kind);

  Cell cell;
  Direction direction;
  int64_t directions;
  int64_t gates;
  bool batch_leads;
  /// LSTM: the forget gate is one minus the input gate.
  bool couples_gates;
  /// GRU: the reset gate scales the hidden state's product, and not the state itself.
  bool resets_product;
  std::optional<int64_t> hidden_size;
  std::optional<float> clip;
  std::vector<GateFunction> functions;
};

/// The kernel for float32. The inputs of all steps are projected by one matrix product. Each step
/// then adds the product of the hidden state, and applies the gates.
Kernel make_kernel(const Settings& settings, Preparation& preparation);

}  // namespace kerf::ops::recurrent
