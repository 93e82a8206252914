#include "providers/cpu/linear_codes.h"

#include <cmath>

#include "passes/match.h"

namespace kerf::cpu {
namespace {

bool converts_per_tensor(const Node& node, const Value* floats, const Value* codes) {
  return match::is_float32(floats) && ops::is_byte_code(codes->facts.type) &&
         match::is_float32(node.input(kCodeScale)) && has_one_element(node.input(kCodeScale));
}

}  // namespace

bool has_one_element(const Value* value) {
  return value && value->facts.dims && product(*value->facts.dims) == 1;
}

Node* dequantizer_of(const Value* value) {
  Node* node = match::producer(value, "DequantizeLinear");
  return node && converts_per_tensor(*node, value, node->input(0)) ? node : nullptr;
}

std::optional<ops::CodeResult> fixed_codes(const Node* node) {
  if (!node || !node->output()) return {};
  const bool quantizes = node->is("QuantizeLinear") && !node->attributes.has("precision") &&
                         converts_per_tensor(*node, node->input(0), node->output());
  if (!quantizes && !dequantizer_of(node->output())) return {};
  const WeightPtr& scale = node->input(kCodeScale)->facts.constant;
  const Value* zero = node->input(kCodeZero);
  if (!scale || (zero && !zero->facts.constant)) return {};
  const float step = scale->values().values<float>()[0];
  if (!std::isnormal(step) || step < 0) return {};
  const ElementType type = (quantizes ? node->output() : node->input(0))->facts.type;
  const Tensor byte = zero ? zero->facts.constant->values() : Tensor();
  return ops::CodeResult{type,
                         ops::coding_of(type, step, static_cast<const uint8_t*>(byte.data()))};
}

}  // namespace kerf::cpu
