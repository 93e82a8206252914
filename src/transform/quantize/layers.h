#pragma once

#include <optional>

#include "graph/graph.h"

namespace kerf::quantizer {

/// A node whose constant weights can be 8-bit codes: a Conv, a MatMul or a Gemm by a matrix, or a
/// Gather of rows from an embedding table.
struct Layer {
  /// The facts of its inputs must be inferred.
  static std::optional<Layer> of(const Node& node);

  bool is_table() const { return data == nullptr; }
  int64_t channels() const { return weights->facts.constant->shape()[axis]; }
  /// How many weights a channel has.
  size_t depth() const { return weights->facts.constant->size() / static_cast<size_t>(channels()); }

  /// What the weights multiply. Null for a table.
  Value* data = nullptr;
  /// As the model stores them.
  const Value* weights = nullptr;
  /// Their axis with the output channels, or with a table's rows.
  int64_t axis = 0;
  /// Whether runtimes may add the products of two neighbouring weights in 16 bits.
  bool sums_pairs = true;
};

/// Whether it is a Conv, a MatMul or a Gemm.
bool is_linear(const Node& node);

/// Whether it multiplies by constant floats, as a Layer or otherwise.
bool has_float_weights(const Node& node);

}  // namespace kerf::quantizer
