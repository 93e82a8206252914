#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "graph/graph.h"

/// Small questions that rules ask about a graph. Each takes null, and then says no.
namespace kerf::match {

/// The node that computes `value`, if it is this operator.
Node* producer(const Value* value, std::string_view op_type);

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

/// Whether `number` is `expected`, as nearly as float32 and a printed constant allow.
bool is_about(std::optional<double> number, double expected);

/// Whether the value is a constant with one element for each position on `other`'s last axis.
bool is_row_constant(const Value* value, const Value* other);

/// Calls `try_order(first, second)` with a node's two inputs in both orders, until one succeeds.
template <typename Try>
bool either_order(const Node* node, const Try& try_order) {
  return node && node->inputs().size() == 2 &&
         (try_order(node->input(0), node->input(1)) || try_order(node->input(1), node->input(0)));
}

}  // namespace kerf::match
