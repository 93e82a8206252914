#pragma once

#include <optional>

#include "graph/graph.h"
#include "ops/quantization/code_operators.h"

/// What rules ask about QuantizeLinear and DequantizeLinear. Each function takes null, and then
/// says no.
namespace kerf::cpu {

/// The inputs of both operators.
inline constexpr size_t kCodeScale = 1;
inline constexpr size_t kCodeZero = 2;

bool has_one_element(const Value* value);

/// The DequantizeLinear that makes this float32 value from 8-bit codes, with one scale.
Node* dequantizer_of(const Value* value);

/// The codes that the node gives or takes, if it is a QuantizeLinear or a DequantizeLinear between
/// float32 and 8 bits, with one scale that is constant and positive.
std::optional<ops::CodeResult> fixed_codes(const Node* node);

}  // namespace kerf::cpu
