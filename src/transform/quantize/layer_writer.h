#pragma once

#include <map>
#include <unordered_map>

#include "transform/quantize/node_writer.h"
#include "transform/quantize/placement.h"
#include "transform/quantize/weight_codes.h"

namespace kerf::quantizer {

/// Writes the quantized forms of one graph's layers, in the graph's order. Layers that share an
/// input or weights share their codes.
class LayerWriter {
 public:
  /// Without a placement, activations are quantized dynamically.
  LayerWriter(NodeWriter& writer, WeightScales& scales, const Placement* placement)
      : writer_(writer), scales_(scales), placement_(placement) {}

  /// Adds nodes that compute what this one does, under this name, and returns their result.
  Value* write(const Node& node, const Layer& layer, const std::string& name);

  /// Adds a QuantizeLinear and a DequantizeLinear with the grid of `tensor`.
  Value* round(Value* floats, const Value* tensor, Value* output = nullptr);

  /// An activation as the layers and the followers read it.
  Value* rounded(Value* activation);

 private:
  Value* write_table(const Operation& gather, Value* indices, const Layer& layer);
  Value* write_static(const Operation& operation, Value* bias, const Layer& layer);
  Value* write_dynamic(Operation operation, Value* bias, const Layer& layer);
  /// The weights' codes, with a row for each channel or else with a column.
  Value* codes_of(const Layer& layer, const WeightPtr& scales, ElementType type, bool has_columns);
  Value* dequantize(Value* codes, const WeightPtr& scales, int64_t axis, bool has_zero_points);

  NodeWriter& writer_;
  WeightScales& scales_;
  const Placement* placement_;
  /// By activation: its rounded twin, or else its codes, scale and zero point.
  std::unordered_map<const Value*, std::vector<Value*>> activations_;
  /// By the weights' name and all that decides their codes.
  std::map<std::string, Value*> codes_;
};

}  // namespace kerf::quantizer
