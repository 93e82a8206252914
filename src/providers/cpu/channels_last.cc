#include "providers/cpu/channels_last.h"

#include <algorithm>
#include <array>

#include "ops/bound_operator.h"
#include "ops/integer_list.h"
#include "ops/movement/transpose.h"
#include "ops/spatial/channels_last.h"
#include "passes/match.h"
#include "passes/rewrite.h"
#include "passes/simplify.h"
#include "providers/cpu/lowered.h"

namespace kerf::cpu {
namespace {

/// The version in which the nodes that are added here take their axes as attributes.
constexpr int64_t kOpset = 12;
/// An attribute that marks the Transposes back to ONNX's order. Their permutation cannot tell them:
/// for three axes it is the same in both directions.
constexpr const char* kRestoresOrder = "__restores_order";

/// Builds the channels-last form of one node.
class Mover {
 public:
  Mover(const Node& node, Patch& patch, size_t rank) : node_(node), patch_(patch), rank_(rank) {}

  bool move() {
    const std::vector<Value*> inputs(node_.inputs().begin(), node_.inputs().end());
    if (match::is_float32(node_.input(0)) && node_.input(0)->facts.has_rank(rank_)) {
      if (node_.is("Conv"))
        return replace_image_operator(ops::channels_last_convolution(node_), inputs);
      if (node_.is("MaxPool") || node_.is("AveragePool"))
        return replace_image_operator(ops::channels_last_pooling(node_), inputs);
    }
    // The others work in either order, and follow their inputs.
    if (std::ranges::none_of(inputs,
                             [&](const Value* input) { return last_form(input) != nullptr; }))
      return false;
    if (node_.is("Resize") || node_.is("Upsample")) {
      // If the result must be transposed anyway, that is cheaper before it is enlarged.
      return !node_.output()->is_output() &&
             replace_image_operator(ops::channels_last_resize(node_), inputs);
    }
    if (node_.is("Concat")) return move_concat(inputs);
    if (node_.is("GlobalAveragePool") || node_.is("ReduceMean")) return move_mean();
    return BoundOperator(node_)->traits().elementwise && move_elementwise(inputs);
  }

 private:
  /// The channels-last tensor that `value` is the transpose of, if there is one.
  Value* last_form(const Value* value) const {
    const Node* producer = match::producer(value, "Transpose");
    return producer && producer->attributes.has(kRestoresOrder) && value->facts.has_rank(rank_)
               ? producer->input(0)
               : nullptr;
  }

  Value* to_last(Value* value) {
    if (Value* known = last_form(value)) return known;
    return patch_.add({.op_type = "Transpose",
                       .attributes = {{"perm", ops::to_channels_last(rank_)}},
                       .opset = kOpset},
                      {value});
  }

  bool replace_with_first_form(Value* result) {
    const Attributes attributes = {{"perm", ops::to_channels_first(rank_)},
                                   {kRestoresOrder, int64_t{1}}};
    return patch_.replace_with(
        patch_.add({.op_type = "Transpose", .attributes = attributes, .opset = kOpset}, {result}));
  }

  bool replace_image_operator(OperatorPtr op, std::vector<Value*> inputs) {
    inputs[0] = to_last(inputs[0]);
    return replace_with_first_form(patch_.add(lowered(node_.op_type, std::move(op)), inputs));
  }

  int64_t moved_axis(int64_t axis) const {
    return ops::to_channels_first(rank_)[resolve_axis(axis, rank_)];
  }

  bool move_concat(std::vector<Value*> inputs) {
    for (Value*& input : inputs) input = to_last(input);
    const int64_t axis = moved_axis(node_.attributes.required<int64_t>("axis"));
    return replace_with_first_form(
        patch_.add({.op_type = "Concat", .attributes = {{"axis", axis}}}, inputs));
  }

  bool move_mean() {
    Shape axes = ops::to_channels_last(rank_);
    axes = {axes.begin() + 1, axes.end() - 1};  // The spatial ones.
    if (node_.is("ReduceMean")) {
      const std::optional<Dims> named =
          ops::IntegerList(node_, "axes", 1).traced(Operands(input_facts(node_)));
      axes = to_shape(named.value_or(Dims())).value_or(Shape());
      if (axes.empty()) return false;
    }
    for (int64_t& axis : axes) axis = moved_axis(axis);
    return replace_with_first_form(
        patch_.add({.op_type = "ReduceMean", .attributes = {{"axes", axes}}, .opset = kOpset},
                   {to_last(node_.input(0))}));
  }

  bool move_elementwise(std::vector<Value*> inputs) {
    for (Value*& input : inputs) {
      if (!input) continue;
      const Facts& facts = input->facts;
      if (facts.dims && product(*facts.dims) == 1) continue;
      if (facts.constant) {
        // It gets the axes that broadcasting would give it. Both new nodes are folded.
        Shape shape = facts.constant->shape();
        shape.insert(shape.begin(), rank_ - shape.size(), 1);
        if (facts.constant->size() == 0) return false;
        input = patch_.add(
            {.op_type = "Reshape", .opset = kOpset},
            {input, patch_.constant(Weight::of(Tensor::of({std::ssize(shape)}, shape)))});
      } else if (!facts.has_rank(rank_)) {
        return false;
      }
      input = to_last(input);
    }
    return replace_with_first_form(patch_.add(node_, inputs));
  }

  const Node& node_;
  Patch& patch_;
  size_t rank_;
};

bool move_node(const Node& node, Patch& patch) {
  if (node.outputs().size() != 1 || !node.output() || !node.captures().empty()) return false;
  const std::optional<Dims>& dims = node.output()->facts.dims;
  return dims && dims->size() >= 3 && dims->size() <= 5 && Mover(node, patch, dims->size()).move();
}

}  // namespace

void move_channels_last(Graph& graph) {
  constexpr std::array kRules = {remove_no_op, fold_constants, merge_transposes, move_node};
  rewrite(graph, kRules);
}

}  // namespace kerf::cpu
