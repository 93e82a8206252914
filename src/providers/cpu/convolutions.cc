#include "providers/cpu/convolutions.h"

#include <algorithm>
#include <array>

#include "kernels/convolution_chain.h"
#include "ops/bound_operator.h"
#include "ops/movement/transpose.h"
#include "ops/spatial/convolution_layers.h"
#include "passes/match.h"
#include "passes/rewrite.h"
#include "providers/cpu/lowered.h"
#include "tensor/shape.h"

namespace kerf::cpu {
namespace {

using ops::ConvolutionLayers;

/// A copy of a node of ConvolutionLayers, for a rule to alter and add.
struct Draft {
  /// Absent unless the node is one, of one or two dimensions, whose last weights are constant.
  static std::optional<Draft> of(const Node* node) {
    const auto* op = node ? dynamic_cast<const ConvolutionLayers*>(node->lowered.get()) : nullptr;
    const WeightPtr& weights = op ? node->input(1)->facts.constant : nullptr;
    if (!weights || weights->shape().size() > 4 || weights->size() == 0) return std::nullopt;
    Draft draft{.parts = op->parts(),
                .inputs = {node->inputs().begin(), node->inputs().end()},
                .filter = weights->shape()};
    draft.inputs.resize(std::max(draft.inputs.size(), ConvolutionLayers::kEarlierLayers));
    return draft;
  }

  const ops::ConvolutionGeometry& geometry() const { return parts.layers.back().geometry; }
  bool ends_depthwise() const { return filter[1] == 1 && filter[0] == groups() && groups() > 1; }
  bool ends_pointwise() const { return groups() == 1 && geometry().reads_one_pixel(filter); }
  int64_t groups() const { return geometry().groups(); }

  bool reads_input_as_it_is() const {
    return parts.input_order == ops::ChannelOrder::Last && !inputs[ConvolutionLayers::kScale];
  }
  bool is_plain() const { return parts.layers.size() == 1 && reads_input_as_it_is(); }
  /// Whether further layers can follow its last.
  bool is_open() const { return !inputs[ConvolutionLayers::kResidual] && !parts.has_means; }

  void append(const Draft& next) {
    for (const size_t input : {size_t{1}, ConvolutionLayers::kBias})
      inputs.push_back(std::exchange(inputs[input], next.inputs[input]));
    inputs.insert(inputs.end(), next.inputs.begin() + ConvolutionLayers::kEarlierLayers,
                  next.inputs.end());
    inputs[ConvolutionLayers::kResidual] = next.inputs[ConvolutionLayers::kResidual];
    parts.layers.insert(parts.layers.end(), next.parts.layers.begin(), next.parts.layers.end());
    parts.has_means = next.parts.has_means;
  }

  bool replace(Patch& patch) const {
    return patch.replace_with(
        patch.add_several(lowered("Conv", std::make_shared<ConvolutionLayers>(parts)), inputs,
                          parts.has_means ? 2 : 1));
  }

  ConvolutionLayers::Parts parts;
  std::vector<Value*> inputs;
  /// The shape of the last layer's weights.
  Shape filter;
};

/// An image of a few channels is slow to transpose, and the first layer copies its windows anyway.
bool read_planes(const Node& node, Patch& patch) {
  constexpr int64_t kMostChannels = 8;
  std::optional<Draft> draft = Draft::of(&node);
  Node* transpose = match::producer(node.input(0), "Transpose");
  if (!draft || !transpose || !draft->is_plain() || draft->groups() != 1 ||
      draft->filter.size() != 4 || draft->filter[1] > kMostChannels ||
      ops::permutation_of(transpose->attributes, 4) != ops::to_channels_last(4)) {
    return false;
  }
  if (match::only_reader(node.input(0))) patch.absorb(transpose);
  draft->parts.input_order = ops::ChannelOrder::First;
  draft->inputs[0] = transpose->input(0);
  return draft->replace(patch);
}

/// Whether `scale` has one number for each channel of `image`, or for each image and channel.
bool scales_channels(const Value* scale, const Value* image) {
  if (!scale->facts.dims || !image->facts.dims) return false;
  const Dims& factors = *scale->facts.dims;
  const Dims& dims = *image->facts.dims;
  if (factors.empty() || factors.size() > dims.size() || factors.back() != dims.back())
    return false;
  const size_t first = factors.size() == dims.size() && factors[0] == dims[0] ? 1 : 0;
  return std::all_of(factors.begin() + static_cast<ptrdiff_t>(first), factors.end() - 1,
                     [](const Dim& size) { return size == 1; });
}

/// f(x * scale + shift) before a pointwise layer, in which the shift and f are optional. That is a
/// squeeze-and-excite gate, or a BatchNormalization that comes before its layer.
bool fuse_prologue(const Node& node, Patch& patch) {
  std::optional<Draft> draft = Draft::of(&node);
  if (!draft || !draft->is_plain() || !draft->ends_pointwise()) return false;
  Node* step = node.input(0)->producer();
  if (!step) return false;
  if (const auto activation = BoundOperator(*step)->as_activation(Operands(input_facts(*step)))) {
    draft->parts.prologue_activation = *activation;
    patch.absorb(step);
    step = step->input(0)->producer();
  }
  if (step && step->lowered && step->op_type == "BatchNormalization") {
    patch.absorb(step);
    draft->inputs[0] = step->input(0);
    draft->inputs[ConvolutionLayers::kScale] = step->input(1);
    draft->inputs[ConvolutionLayers::kShift] = step->input(2);
    return match::is_row_constant(step->input(1), step->input(0)) &&
           match::is_row_constant(step->input(2), step->input(0)) && draft->replace(patch);
  }
  if (step && step->is("Add")) {
    patch.absorb(step);
    match::either_order(step, [&](const Value* scaled, Value* shift) {
      if (!match::is_row_constant(shift, scaled)) return false;
      draft->inputs[ConvolutionLayers::kShift] = shift;
      step = scaled->producer();
      return true;
    });
  }
  if (!step || !step->is("Mul")) return false;
  patch.absorb(step);
  return match::either_order(step, [&](Value* image, Value* scale) {
    draft->inputs[0] = image;
    draft->inputs[ConvolutionLayers::kScale] = scale;
    return scales_channels(scale, image) && draft->replace(patch);
  });
}

/// A depthwise layer after a layer of one group, or a pointwise layer after a depthwise one.
bool join_layers(const Node& node, Patch& patch) {
  const std::optional<Draft> next = Draft::of(&node);
  if (!next || !next->is_plain() || next->parts.has_means) return false;
  Node* producer = node.input(0)->producer();
  std::optional<Draft> draft = Draft::of(producer);
  if (!draft || !draft->is_open()) return false;
  const bool joins = next->ends_depthwise()
                         ? draft->parts.layers.size() == 1 && draft->groups() == 1
                         : next->ends_pointwise() && draft->ends_depthwise();
  if (!joins) return false;
  draft->append(*next);
  patch.absorb(producer);
  return draft->replace(patch);
}

/// The bytes of a float32 tensor, if its sizes are known.
std::optional<size_t> bytes_of(const Value* value) {
  const std::optional<Shape> shape = value->facts.shape();
  return shape ? std::optional(byte_count(ElementType::Float32, *shape)) : std::nullopt;
}

/// A chain has its input, its output and all its weights in memory at once. That saves memory on
/// early layers, whose images are large and whose weights are small.
bool join_in_bands(const Node& node, Patch& patch) {
  constexpr size_t kLeastImageBytes = size_t{1} << 20;
  constexpr size_t kMostWeightBytes = size_t{3} << 20;
  const std::optional<Draft> next = Draft::of(&node);
  if (!next || !next->reads_input_as_it_is()) return false;
  Node* producer = node.input(0)->producer();
  std::optional<Draft> draft = Draft::of(producer);
  const auto has_bands = [](const Draft& layers) {
    return layers.filter.size() == 4 && (layers.groups() == 1 || layers.ends_depthwise());
  };
  if (!draft || !draft->is_open() || !has_bands(*draft) || !has_bands(*next)) return false;
  const size_t smaller_end =
      std::min(bytes_of(producer->input(0)).value_or(0), bytes_of(node.output()).value_or(0));
  if (bytes_of(node.input(0)).value_or(SIZE_MAX) < std::max(smaller_end, kLeastImageBytes))
    return false;

  draft->append(*next);
  draft->parts.saves_memory = true;
  size_t weight_bytes = 0;
  for (const Value* input : draft->inputs)
    weight_bytes += input && input->facts.constant ? input->facts.constant->byte_size() : 0;
  patch.absorb(producer);
  return weight_bytes <= kMostWeightBytes &&
         draft->parts.layers.size() <= kernels::ConvolutionChain::kMostLayers &&
         draft->replace(patch);
}

/// Whether the node takes the mean of each image and channel, in the form that
/// move_channels_last() gives that.
bool averages_pixels(const Node& node) {
  const std::optional<Dims>& dims = node.input(0) ? node.input(0)->facts.dims : std::nullopt;
  if (!node.is("ReduceMean") || !dims || !node.attributes.flag("keepdims", true)) return false;
  const std::vector<bool> reduced = mark_axes(node.attributes.integers("axes"), dims->size());
  return dims->size() > 2 && !reduced.front() && !reduced.back() &&
         std::cmp_equal(std::ranges::count(reduced, true), dims->size() - 2);
}

/// A depthwise layer sums its results while they are in the cache, if a later node wants their
/// means. That node then finds them there.
bool offer_means(const Node& node, Patch& patch) {
  std::optional<Draft> draft = Draft::of(&node);
  if (!draft || !draft->ends_depthwise() || draft->parts.has_means) return false;
  draft->parts.has_means = std::ranges::any_of(
      node.output()->uses(), [](const Use& use) { return averages_pixels(*use.node); });
  return draft->parts.has_means && draft->replace(patch);
}

bool take_means(const Node& node, Patch& patch) {
  const Node* producer = averages_pixels(node) ? node.input(0)->producer() : nullptr;
  const std::optional<Draft> draft = Draft::of(producer);
  return draft && draft->parts.has_means && patch.replace_with(producer->output(1));
}

}  // namespace

void fuse_convolutions(Graph& graph) {
  constexpr std::array kRules = {read_planes, fuse_prologue, join_layers, offer_means, take_means};
  rewrite(graph, kRules);
}

void band_convolutions(Graph& graph) {
  constexpr std::array kRules = {join_in_bands};
  rewrite(graph, kRules);
}

}  // namespace kerf::cpu
