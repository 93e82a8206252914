#include "providers/cpu/integer_layers.h"

#include <algorithm>
#include <cstdint>

#include "ops/quantization/integer_layer.h"
#include "passes/match.h"
#include "providers/cpu/channel_order.h"
#include "providers/cpu/linear_codes.h"
#include "providers/cpu/lowered.h"

namespace kerf::cpu {
namespace {

using ops::IntegerLayer;

/// A node of an IntegerLayer, for a rule to fill in or alter, and to add.
struct IntegerDraft {
  /// Of the layer that computes a value, which it then replaces.
  static std::optional<IntegerDraft> of(const Value* value) {
    Node* node = value->producer();
    const auto* op = node ? dynamic_cast<const IntegerLayer*>(node->lowered.get()) : nullptr;
    if (!op) return {};
    IntegerDraft draft{.parts = op->parts(), .former = node};
    std::ranges::copy(node->inputs(), draft.inputs.begin());
    return draft;
  }

  /// For a node that is a convolution or a matrix product, whatever its types.
  static std::optional<IntegerDraft> like(const Node& layer, Value* data, Value* weights) {
    const WeightPtr& codes = weights->facts.constant;
    const std::optional<Dims>& dims = data->facts.dims;
    if (!codes || !ops::is_byte_code(codes->type()) || codes->size() == 0 || !dims || dims->empty())
      return {};
    IntegerDraft draft;
    draft.inputs[0] = data;
    draft.inputs[1] = weights;
    if (layer.op_type.starts_with("Conv")) {
      draft.parts.geometry.emplace(layer.attributes);
      return is_image(data) ? std::optional(draft) : std::nullopt;
    }
    draft.parts.has_channels_first = layer.attributes.flag("transB");
    const bool is_plain = match::is_plain_product(layer);
    return is_plain && weights->facts.has_rank(2) ? std::optional(draft) : std::nullopt;
  }

  /// The axis of the weights that has the output channels.
  size_t channel_axis() const { return parts.has_channels_first ? 0 : 1; }
  const Dim& channels() const { return inputs[1]->facts.dims.value()[channel_axis()]; }

  /// Whether broadcasting gives each output channel an element of the value. `axes_after` follow
  /// the channels in the result.
  bool has_one_per_channel(const Value* value, size_t axes_after = 0) const {
    const std::optional<Dims>& dims = value->facts.dims;
    return dims && dims->size() > axes_after && dims->size() <= rank() &&
           dims->end()[-1 - static_cast<ptrdiff_t>(axes_after)] == channels() &&
           product(*dims) == channels();
  }

  /// Whether no codes can make a sum wrap around.
  bool fits_sums() const {
    constexpr size_t kMostDepth = INT32_MAX / (UINT8_MAX * UINT8_MAX);
    return inputs[1]->facts.constant->size() / static_cast<size_t>(channels().number()) <=
           kMostDepth;
  }

  size_t rank() const { return inputs[0]->facts.dims.value().size(); }
  /// In ONNX's order.
  size_t axes_after_channels() const { return parts.geometry ? rank() - 2 : 0; }

  Value* add_to(Patch& patch) const {
    if (former) patch.absorb(former);
    return patch.add(lowered(parts.geometry ? "QLinearConv" : "QLinearMatMul",
                             std::make_shared<IntegerLayer>(parts)),
                     inputs);
  }

  bool replace(Patch& patch) const { return patch.replace_with(add_to(patch)); }

  /// For data and a result in ONNX's order.
  bool replace_in_onnx_order(Patch& patch) && {
    if (!parts.geometry) return replace(patch);
    const size_t axes = rank();
    inputs[0] = to_last_form(patch, inputs[0], axes);
    return patch.replace_with(to_first_form(patch, add_to(patch), axes));
  }

  IntegerLayer::Parts parts = {};
  Node* former = nullptr;
  std::vector<Value*> inputs = std::vector<Value*>(IntegerLayer::kInputCount);
};

/// Whether a DequantizeLinear has one scale, or one for each position on this axis.
bool scales_along(const Node& dequantizer, size_t axis) {
  const Value* scale = dequantizer.input(kCodeScale);
  const std::optional<Dims>& dims = dequantizer.input(0)->facts.dims;
  if (!match::is_float32(scale) || !match::is_float32(dequantizer.output())) return false;
  return has_one_element(scale) ||
         (scale->facts.has_rank(1) && dims && !dequantizer.attributes.flag("block_size") &&
          resolve_axis(dequantizer.attributes.integer("axis", 1), dims->size()) == axis);
}

/// The layer of a ConvInteger or a MatMulInteger, with any constant that is added to its sums.
std::optional<IntegerDraft> draft_of_sums(const Value* sums, Patch& patch) {
  Node* node = sums->producer();
  if (!node) return {};
  patch.absorb(node);
  Value* offsets = nullptr;
  if (node->is("Add")) {
    offsets = node->input(1);
    node = node->input(0)->producer();
    if (!node) return {};
    patch.absorb(node);
  }
  if (!node->is("ConvInteger") && !node->is("MatMulInteger")) return {};
  std::optional<IntegerDraft> draft = IntegerDraft::like(*node, node->input(0), node->input(1));
  Value* zero = node->input(2);
  Value* weight_zeros = node->input(3);
  if (!draft || (zero && !has_one_element(zero)) ||
      (weight_zeros && !has_one_element(weight_zeros) &&
       !draft->has_one_per_channel(weight_zeros)) ||
      (offsets && !draft->has_one_per_channel(offsets, draft->axes_after_channels()))) {
    return {};
  }
  draft->inputs[IntegerLayer::kZeroPoint] = zero;
  draft->inputs[IntegerLayer::kWeightZeroPoints] = weight_zeros;
  draft->inputs[IntegerLayer::kOffsets] = offsets;
  return draft;
}

}  // namespace

bool lower_dequantized_layer(const Node& node, Patch& patch) {
  if (!node.is("Conv") && !node.is("MatMul") && !node.is("Gemm")) return false;
  const Node* data = dequantizer_of(node.input(0));
  const Node* weights = match::producer(node.input(1), "DequantizeLinear");
  if (!data || !weights) return false;
  std::optional<IntegerDraft> draft = IntegerDraft::like(node, data->input(0), weights->input(0));
  Value* bias = node.input(2);
  if (!draft || !draft->fits_sums() || !scales_along(*weights, draft->channel_axis()) ||
      (bias && !draft->has_one_per_channel(bias))) {
    return false;
  }
  draft->inputs[IntegerLayer::kBias] = bias;
  draft->inputs[IntegerLayer::kZeroPoint] = data->input(kCodeZero);
  draft->inputs[IntegerLayer::kWeightZeroPoints] = weights->input(kCodeZero);
  draft->inputs[IntegerLayer::kFactors] = data->input(kCodeScale);
  draft->inputs[IntegerLayer::kFactors + 1] = weights->input(kCodeScale);
  return std::move(*draft).replace_in_onnx_order(patch);
}

bool lower_integer_product(const Node& node, Patch& patch) {
  const bool scales = node.is("DequantizeLinear") && !node.input(kCodeZero);
  if ((!scales && !node.is("Cast")) || !match::is_float32(node.output())) return false;
  std::optional<IntegerDraft> draft = draft_of_sums(node.input(0), patch);
  if (!draft) return false;
  if (scales) {
    if (!scales_along(node, draft->rank() - 1 - draft->axes_after_channels())) return false;
    draft->inputs[IntegerLayer::kFactors] = node.input(kCodeScale);
  }
  return std::move(*draft).replace_in_onnx_order(patch);
}

bool fuse_factor(const Node& node, Patch& patch) {
  return node.is("Mul") && match::either_order(&node, [&](const Value* sums, Value* factor) {
           std::optional<IntegerDraft> draft =
               sums == factor ? std::nullopt : IntegerDraft::of(sums);
           if (!draft || !match::is_float32(sums) || !factor->facts.dims) return false;
           const auto slots = std::span(draft->inputs).subspan(IntegerLayer::kFactors);
           const auto slot = std::ranges::find(slots, nullptr);
           const bool fits =
               draft->has_one_per_channel(factor) ||
               (has_one_element(factor) && factor->facts.dims->size() <= draft->rank());
           if (!fits || slot == slots.end() || draft->inputs[IntegerLayer::kBias] ||
               draft->inputs[IntegerLayer::kResidual] ||
               draft->parts.fusion.activation.kind != kernels::Activation::Kind::None) {
             return false;
           }
           *slot = factor;
           return draft->replace(patch);
         });
}

bool fuse_quantization(const Node& node, Patch& patch) {
  if (!node.is("QuantizeLinear")) return false;
  std::optional<IntegerDraft> draft = IntegerDraft::of(node.input(0));
  if (!draft || draft->parts.codes) return false;
  draft->parts.codes = fixed_codes(&node);
  return draft->parts.codes && draft->replace(patch);
}

bool fuse_lookup(const Node& node, Patch& patch) {
  const ops::Lookup* next = ops::lookup_of(node.lowered.get());
  std::optional<IntegerDraft> draft = next ? IntegerDraft::of(node.input(0)) : std::nullopt;
  if (!draft) return false;
  ops::Lookup both = *next;
  if (const std::optional<ops::Lookup>& first = draft->parts.lookup) {
    std::ranges::transform(first->table, both.table.begin(),
                           [&](uint8_t code) { return next->table[code]; });
  }
  draft->parts.lookup = both;
  return draft->replace(patch);
}

}  // namespace kerf::cpu
