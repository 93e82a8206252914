#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/graph.h"

/// Small questions that rules ask about a graph. Each that takes a pointer takes null, and then
/// says no.
namespace kerf::match {

/// The node that computes `value`, if it is this operator.
Node* producer(const Value* value, std::string_view op_type);

/// Null unless one node reads the value, once, and it does not leave the graph.
const Node* only_reader(const Value* value);

/// Whether it is one of these operators of the default domain, which are separated by spaces.
bool is_among(const Node& node, std::string_view op_types);

/// Whether it gives its input's elements another shape, in the same order.
bool reshapes(const Node* node);

/// Whether a MatMul, a Gemm or the like neither transposes its data nor scales its terms.
bool is_plain_product(const Node& product);

/// Whether its results have only elements of its first input, chosen by their positions alone. A
/// function of each element may then come before it as well as after it.
bool picks_elements(const Node& node);

bool is_float32(const Value* value);

/// The number in a constant of one element, if broadcasting it against `other` changes no shape.
std::optional<double> scalar(const Value* value, const Value* other);

struct Scaled {
  Value* value;
  double factor;
};

/// The tensor and the number, if `value` is their product or, by a Div, their quotient.
std::optional<Scaled> scaled(const Value* value);

/// A run of one axis, which is not empty, and all of the others.
struct Part {
  Value* whole;
  size_t axis;
  int64_t start;
  int64_t length;
};

/// What a Split, a Slice or a Gather takes as `value`, if that is the same in every run. A Gather's
/// result lacks the axis.
std::optional<Part> part(const Value* value);

struct Padding {
  /// Before each axis, and then after each. Negative ones crop.
  Shape amounts;
  double filler;
};

/// What a Pad adds, if it fills with a number, names no axes, and is the same in every run.
std::optional<Padding> constant_padding(const Node* pad);

/// Whether `number` is `expected`, as nearly as float32 and a printed constant allow.
bool is_about(std::optional<double> number, double expected);

/// Whether the value is a constant with one element for each position on `other`'s last axis.
bool is_row_constant(const Value* value, const Value* other);

/// One number for each of `channels`, if broadcasting the constant along the `axis` of a tensor of
/// this rank gives them, and if they are finite float32.
std::optional<std::vector<float>> channel_numbers(const Value* constant, size_t rank, size_t axis,
                                                  int64_t channels);

/// Calls `try_order(first, second)` with a node's two inputs in both orders, until one succeeds.
template <typename Try>
bool either_order(const Node* node, const Try& try_order) {
  return node && node->inputs().size() == 2 &&
         (try_order(node->input(0), node->input(1)) || try_order(node->input(1), node->input(0)));
}

}  // namespace kerf::match
