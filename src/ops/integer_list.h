#pragma once

#include <optional>
#include <string_view>

#include "graph/graph.h"
#include "ops/operands.h"

namespace kerf::ops {

/// A list of integers, such as axes, that older opsets have as an attribute and newer ones as an
/// input.
class IntegerList {
 public:
  IntegerList(const Node& node, std::string_view attribute, size_t input)
      : attribute_(node.attributes.find<Shape>(attribute)), input_(input) {}

  bool is_given(const Operands& inputs) const { return attribute_ || inputs.has(input_); }
  bool is_known(const Operands& inputs) const {
    return !inputs.has(input_) || inputs.knows_values(input_);
  }

  /// Empty if not given.
  Shape numbers(const Operands& inputs) const {
    return inputs.has(input_) ? inputs.integers(input_) : attribute_.value_or(Shape());
  }

  /// The same as expressions, if they are traced.
  std::optional<Dims> traced(const Operands& inputs) const {
    return is_known(inputs) ? to_dims(numbers(inputs)) : inputs[input_].contents;
  }

 private:
  std::optional<Shape> attribute_;
  size_t input_;
};

}  // namespace kerf::ops
