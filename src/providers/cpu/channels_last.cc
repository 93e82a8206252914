#include "providers/cpu/channels_last.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "ops/bound_operator.h"
#include "ops/integer_list.h"
#include "ops/movement/transpose.h"
#include "ops/normalization/group_statistics.h"
#include "ops/quantization/code_operators.h"
#include "ops/spatial/channels_last.h"
#include "passes/match.h"
#include "passes/rewrite.h"
#include "passes/simplify.h"
#include "providers/cpu/chains.h"
#include "providers/cpu/channel_order.h"
#include "providers/cpu/lowered.h"
#include "providers/cpu/relayouts.h"
#include "tensor/convert.h"

namespace kerf::cpu {
namespace {

/// The version in which the nodes that are added here take their axes as attributes.
constexpr int64_t kOpset = 12;
/// The version in which Pad has all its modes, and takes axes.
constexpr int64_t kPadOpset = 19;

Shape axes_between(size_t begin, size_t end) {
  Shape axes(end - begin);
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

/// Normalizes an image in two nodes, so that the second can join the element-wise ones after it.
/// `inputs` are the image, the scale and the bias.
bool replace_normalization(Patch& patch, const Node& normalization, std::vector<Value*> inputs,
                           const ops::Grouping& grouping) {
  const size_t rank = inputs[0]->facts.dims.value().size();
  inputs[0] = to_last_form(patch, inputs[0], rank);
  const float epsilon = normalization.attributes.real("epsilon", 1e-5F);
  const std::vector<Value*> affine = patch.add_several(
      lowered(normalization.op_type, ops::group_statistics(grouping, epsilon)), inputs, 2);
  Value* normalized = patch.add(multiply_add("Elementwise"), {inputs[0], affine[0], affine[1]});
  return patch.replace_with(to_first_form(patch, normalized, rank));
}

/// Builds the channels-last form of one node, whose images have `rank` axes.
class Mover {
 public:
  Mover(const Node& node, Patch& patch, size_t rank)
      : node_(node),
        patch_(patch),
        rank_(rank),
        inputs_(node.inputs().begin(), node.inputs().end()),
        facts_(input_facts(node)) {}

  bool move_layer() {
    if (node_.is("Conv")) return replace_by(ops::channels_last_convolution(node_));
    if (node_.is("ConvTranspose"))
      return replace_by(ops::channels_last_transposed_convolution(node_));
    return replace_by(ops::channels_last_pooling(node_));
  }

  /// For an operator that works on its first input, in either order.
  bool follow_first_input() {
    if (node_.is("Split")) return move_split();
    if (node_.is("Slice")) return move_slice();
    const bool has_codes = ops::is_byte_code(node_.input(0)->facts.type);
    if (!has_codes && !match::is_float32(node_.input(0))) return false;
    if (node_.is("Pad")) return move_pad();
    if (node_.is("Resize") || node_.is("Upsample")) {
      // If the result must be transposed anyway, that is cheaper before it is enlarged.
      return is_wanted_last(node_.output(), true) && replace_by(ops::channels_last_resize(node_));
    }
    if (has_codes) return false;
    if (node_.is("InstanceNormalization") || node_.is("GroupNormalization"))
      return replace_normalization(patch_, node_, inputs_, ops::Grouping::of(node_));
    if (node_.is("LayerNormalization")) return move_layer_normalization();
    if (node_.is("GlobalAveragePool")) return move_reduction("ReduceMean", axes_between(2, rank_));
    if (node_.is("GlobalMaxPool")) return move_reduction("ReduceMax", axes_between(2, rank_));
    if (node_.domain.empty() && node_.op_type.starts_with("Reduce")) {
      const ops::IntegerList axes(node_, "axes", 1);
      return axes.is_known(operands()) && move_reduction(node_.op_type, axes.numbers(operands()));
    }
    if ((node_.is("Softmax") || node_.is("LogSoftmax")) && node_.opset >= 13)
      return resolve_axis(node_.attributes.integer("axis", -1), rank_) == 1 &&
             replace_by(with_moved_axis(1));
    return false;
  }

  bool move_concat() {
    for (Value*& input : inputs_) input = to_last(input);
    return replace_with_first_form(
        patch_.add(with_moved_axis(node_.attributes.required<int64_t>("axis")), inputs_));
  }

  bool move_elementwise() {
    for (Value*& input : inputs_) {
      if (!input) continue;
      const std::optional<Dims>& dims = input->facts.dims;
      if (!dims) return false;
      if (product(*dims) == 1) continue;
      if (dims->size() < rank_) {  // It gets the axes that broadcasting would give it.
        const Attributes axes = {{"axes", axes_between(0, rank_ - dims->size())}};
        input = patch_.add({.op_type = "Unsqueeze", .attributes = axes, .opset = kOpset}, {input});
      }
      input = to_last(input);
    }
    return replace_with_first_form(patch_.add(node_, inputs_));
  }

 private:
  Operands operands() const { return Operands(facts_); }
  Value* to_last(Value* value) { return to_last_form(patch_, value, rank_); }

  bool replace_with_first_form(Value* result) {
    return patch_.replace_with(to_first_form(patch_, result, rank_));
  }

  /// Applies an operation to the first input's last form, and to the other inputs as they are.
  bool replace_by(Operation operation) {
    inputs_[0] = to_last(inputs_[0]);
    return replace_with_first_form(patch_.add(std::move(operation), inputs_));
  }

  bool replace_by(OperatorPtr op) { return replace_by(lowered(node_.op_type, std::move(op))); }

  int64_t moved_axis(int64_t axis) const {
    return ops::to_channels_first(rank_)[resolve_axis(axis, rank_)];
  }

  Shape moved_axes(Shape axes) const {
    for (int64_t& axis : axes) axis = moved_axis(axis);
    return axes;
  }

  Operation with_moved_axis(int64_t axis) const {
    return with_attribute(node_, {"axis", moved_axis(axis)});
  }

  Value* list(const Shape& numbers, ElementType type = ElementType::Int64) {
    return patch_.constant(Weight::of(convert(Tensor::of({std::ssize(numbers)}, numbers), type)));
  }

  /// An input, or the attribute that older opsets have in its place.
  Value* list(std::string_view attribute, size_t input) {
    return node_.input(input) ? node_.input(input) : list(node_.attributes.integers(attribute));
  }

  bool move_split() {
    inputs_[0] = to_last(inputs_[0]);
    std::vector<Value*> parts = patch_.add_several(
        with_moved_axis(node_.attributes.integer("axis", 0)), inputs_, node_.outputs().size());
    for (Value*& part : parts) part = to_first_form(patch_, part, rank_);
    return patch_.replace_with(parts);
  }

  bool move_slice() {
    Value* starts = list("starts", 1);
    const ops::IntegerList named(node_, "axes", 3);
    const std::optional<Shape> count = starts->facts.shape();
    if (!named.is_known(operands()) || !count || count->size() != 1) return false;
    const Shape axes = named.is_given(operands())
                           ? named.numbers(operands())
                           : axes_between(0, std::min<size_t>(count->front(), rank_));
    inputs_ = {inputs_[0], starts, list("ends", 2), list(moved_axes(axes), starts->facts.type),
               node_.input(4)};
    return replace_by({.op_type = "Slice", .opset = kOpset});
  }

  bool move_pad() {
    const ops::IntegerList named(node_, "axes", 3);
    if (!named.is_known(operands())) return false;
    const Shape axes =
        named.is_given(operands()) ? named.numbers(operands()) : axes_between(0, rank_);
    Value* filler = node_.input(2);
    if (const std::optional<float> value = node_.attributes.find<float>("value"))
      filler = patch_.constant(Weight::of(Tensor::of<float>({}, {*value})));
    inputs_ = {inputs_[0], list("pads", 1), filler, list(moved_axes(axes))};
    const Attributes mode = {{"mode", node_.attributes.text("mode", "constant")}};
    return replace_by({.op_type = "Pad", .attributes = mode, .opset = kPadOpset});
  }

  /// One over all spatial axes is an instance normalization, as style networks spell it.
  bool move_layer_normalization() {
    const Dim& channels = operands().dims(0)[1];
    const std::optional<double> scale = match::scalar(node_.input(1), node_.input(0));
    if (resolve_axis(node_.attributes.integer("axis", -1), rank_) != 2 || !channels.is_number() ||
        !scale || node_.input(2) || node_.outputs().size() > 1) {
      return false;
    }
    const auto filled = [&](double number) {
      const std::vector numbers(channels.number(), static_cast<float>(number));
      return patch_.constant(Weight::of(Tensor::of({channels.number()}, numbers)));
    };
    return replace_normalization(patch_, node_, {inputs_[0], filled(*scale), filled(0)}, {});
  }

  bool move_reduction(const std::string& op_type, const Shape& axes) {
    if (axes.empty()) return false;
    Value* result = patch_.add(
        {.op_type = op_type, .attributes = {{"axes", moved_axes(axes)}}, .opset = kOpset},
        {to_last(inputs_[0])});
    result = to_first_form(patch_, result, rank_);
    if (!node_.attributes.flag("keepdims", true)) {
      result = patch_.add({.op_type = "Squeeze", .attributes = {{"axes", axes}}, .opset = kOpset},
                          {result});
    }
    return patch_.replace_with(result);
  }

  const Node& node_;
  Patch& patch_;
  size_t rank_;
  std::vector<Value*> inputs_;
  std::vector<const Facts*> facts_;
};

bool move_node(const Node& node, Patch& patch) {
  if (!node.output() || !node.captures().empty()) return false;
  const auto mover = [&](const Value* image) {
    return Mover(node, patch, image->facts.dims.value().size());
  };
  if (needs_channels_last(node)) return mover(node.input(0)).move_layer();
  const auto is_last = [](const Value* input) { return last_form(input) && is_image(input); };
  if (std::ranges::none_of(node.inputs(), is_last)) return false;
  if (!node.is("Concat") && !BoundOperator(node)->traits().elementwise)
    return is_last(node.input(0)) && mover(node.input(0)).follow_first_input();

  const auto leads = [&](const Value* input) {
    return is_last(input) && node.output()->facts.has_rank(input->facts.dims->size());
  };
  if (node.outputs().size() != 1 || std::ranges::none_of(node.inputs(), leads)) return false;
  return node.is("Concat") ? mover(node.output()).move_concat()
                           : mover(node.output()).move_elementwise();
}

/// PyTorch spells a GroupNorm as an InstanceNormalization of [batch, groups, rest].
bool move_reshaped_normalization(const Node& node, Patch& patch) {
  Node* normalization =
      node.is("Reshape") ? match::producer(node.input(0), "InstanceNormalization") : nullptr;
  Node* grouping = normalization ? match::producer(normalization->input(0), "Reshape") : nullptr;
  Value* image = grouping ? grouping->input(0) : nullptr;
  if (!last_form(image) || !is_image(image) || !match::is_float32(image) ||
      !is_image(grouping->output()) || image->facts.dims != node.output()->facts.dims) {
    return false;
  }
  const Dims& dims = *image->facts.dims;
  const Dims& grouped = *grouping->output()->facts.dims;
  if (grouped[0] != dims[0] || !dims[1].is_number() || !grouped[1].is_number() || grouped[1] == 0 ||
      dims[1].number() % grouped[1].number() != 0) {
    return false;
  }
  patch.absorb(normalization);
  return replace_normalization(patch, *normalization,
                               {image, normalization->input(1), normalization->input(2)},
                               {.groups = grouped[1].number(), .scales_groups = true});
}

/// Data that has to be rearranged anyway, as by a channel shuffle, may as well arrive with its
/// channels last if it is wanted so. The Transpose that this adds joins those before it.
bool rearrange_to_last_form(const Node& node, Patch& patch) {
  Value* output = node.output();
  if (!is_image(output) || restores_order(node) || !ends_rearrangement(node)) return false;
  const size_t rank = output->facts.dims->size();
  const bool undoes_last_form =
      node.is("Transpose") &&
      ops::permutation_of(node.attributes, rank) == ops::to_channels_first(rank);
  if (!is_wanted_last(output, undoes_last_form)) return false;
  Value* result = patch.add(node, {node.inputs().begin(), node.inputs().end()});
  return patch.replace_with(to_first_form(patch, to_last_form(patch, result, rank), rank));
}

/// A Transpose back to ONNX's order must stay apart until it has moved as far as it can.
bool merge_other_transposes(const Node& node, Patch& patch) {
  return !restores_order(node) && merge_transposes(node, patch);
}

}  // namespace

void move_channels_last(Graph& graph) {
  constexpr std::array kRules = {remove_no_op,
                                 fold_constants,
                                 merge_other_transposes,
                                 lower_batch_normalization,
                                 move_node,
                                 move_reshaped_normalization,
                                 activate_before_rearranging,
                                 rearrange_to_last_form};
  rewrite(graph, kRules);
  // A node may now share the Transpose of an integer layer that comes after it.
  graph.sort();
}

}  // namespace kerf::cpu
