#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "base/fail.h"
#include "ops/composer.h"

namespace kerf::opset {

using Values = std::vector<Value*>;

/// Gives up on a node. The reason completes "node 'x' (Op): ".
template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> reason, Arguments&&... arguments) {
  fail(ErrorCode::Unsupported, reason, std::forward<Arguments>(arguments)...);
}

/// What will stand in place of one node. A rule edits the node's operation and inputs and returns
/// emit(), or adds other nodes as a composite does. Whatever it adds is converted in turn, so it
/// may use any operator.
class Draft : public Composer {
 public:
  /// The edited node will belong to `opset`, on its way to `target`.
  Draft(const Node& node, int64_t opset, int64_t target);

  int64_t target() const { return target_; }

  // What is known of the node's inputs. Each refuses the node if too little is.
  ElementType type(size_t input) const;
  int64_t rank(size_t input) const;
  int64_t size(size_t input, int64_t axis) const;
  /// The axis of the input, counted from the start.
  int64_t from_start(int64_t axis, size_t input = 0) const;
  Shape constant_integers(size_t input, std::string_view role) const;
  std::vector<double> constant_reals(size_t input, std::string_view role) const;
  /// Whether the input is omitted, or certain to have no elements.
  bool lacks(size_t input) const;
  bool needs_output(size_t index) const;

  // Edits of the node.
  void rename(std::string op_type, int64_t opset);
  void set(Attribute attribute);
  void remove(std::initializer_list<std::string_view> attribute_names);
  /// Null omits the input.
  void set_input(size_t index, Value* value);
  void keep_inputs(size_t count);
  void keep_outputs(size_t count) { output_count_ = count; }
  /// Moves a list of integers between an attribute and an input, if the node has it.
  void attribute_to_input(std::string_view name, size_t input);
  void input_to_attribute(size_t input, const std::string& name);

  /// Adds the node as edited, and returns its outputs.
  Values emit();

  /// An int64 constant of rank 0.
  Value* integer(int64_t value);
  /// The size of an axis at run time, with rank 0.
  Value* size_of(Value* value, int64_t axis);
  /// 0, 1, ... for each position on an axis.
  Value* positions_on(Value* value, int64_t axis);
  Value* unsqueeze(Value* value, const Shape& axes);
  Value* transpose(Value* value, const Shape& order);
  Value* gather(Value* value, const Shape& indices, int64_t axis);
  /// The input in float32 if it is a narrower float, and else as it is.
  Value* widened(size_t input);
  /// Undoes widened() on a result.
  Value* narrowed(Value* value, size_t input);

 private:
  int64_t target_;
  Operation operation_;
  Values arguments_;
  size_t output_count_;
};

/// Returns the values that stand for the node's outputs. It may leave out those that nothing needs.
using Rule = Values (*)(Draft& draft);

/// The integers from `first` up to `last`.
Shape count_up(int64_t first, int64_t last);

}  // namespace kerf::opset
