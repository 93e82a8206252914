#pragma once

#include "passes/rewrite.h"

/// The Transposes between ONNX's order of an image's axes and the channels-last one.
namespace kerf::cpu {

/// Whether the value has a batch, channels and one to three spatial axes.
bool is_image(const Value* value);

/// Whether the node is a Transpose that to_first_form() made.
bool restores_order(const Node& node);

/// The channels-last tensor that to_first_form() made `value` from, if there is one.
Value* last_form(const Value* value);

/// The channels-last form of a value of this rank. No value is transposed twice, so if an earlier
/// pass has called this too, the result may lie after the matched node until the graph is sorted.
Value* to_last_form(Patch& patch, Value* value, size_t rank);
Value* to_first_form(Patch& patch, Value* value, size_t rank);

/// Whether the node works only with its channels last, as a convolution does.
bool needs_channels_last(const Node& node);

/// Whether a reader near the value wants its channels last, and those between work in either order.
/// A Transpose to that order is such a reader only if `counts_transposes`.
bool is_wanted_last(const Value* value, bool counts_transposes);

}  // namespace kerf::cpu
