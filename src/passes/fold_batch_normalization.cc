// A session's folding, which reads no filter: each is scaled by one recipe when it is packed.
// `optimize` has its own in transform/optimize/linear.cc, for more layers, where a file shrinks.
#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "passes/match.h"
#include "passes/recipes.h"
#include "passes/simplify.h"

namespace kerf {
namespace {

/// The recipes' sources, in order: the BatchNormalization's four, then the filter or its bias.
enum Source : size_t { Scale, Shift, Mean, Variance, Folded };

float channel_scale(const std::vector<Tensor>& sources, size_t channel, float epsilon) {
  return sources[Scale].values<float>()[channel] /
         std::sqrt(sources[Variance].values<float>()[channel] + epsilon);
}

/// A copy of a filter or a bias, with each output channel multiplied by `scale_of(channel)`.
template <typename ScaleOf>
Tensor scale_channels(const Tensor& weights, const ScaleOf& scale_of) {
  Tensor scaled = weights.clone();
  const auto channels = static_cast<size_t>(scaled.shape()[0]);
  for (size_t channel = 0; channel < channels; ++channel) {
    const size_t length = scaled.size() / channels;
    const float scale = scale_of(channel);
    for (float& weight : scaled.mutable_values<float>().subspan(channel * length, length))
      weight *= scale;
  }
  return scaled;
}

Tensor scaled_filter(const std::vector<Tensor>& sources, float epsilon) {
  return scale_channels(sources[Folded],
                        [&](size_t channel) { return channel_scale(sources, channel, epsilon); });
}

Tensor shifted_bias(const std::vector<Tensor>& sources, float epsilon) {
  Tensor bias(ElementType::Float32, {static_cast<int64_t>(sources[Scale].size())});
  for (size_t channel = 0; channel < bias.size(); ++channel) {
    const auto element = [&](Source source) {
      return source < sources.size() ? sources[source].values<float>()[channel] : 0;
    };
    bias.mutable_values<float>()[channel] =
        (element(Folded) - element(Mean)) * channel_scale(sources, channel, epsilon) +
        element(Shift);
  }
  return bias;
}

bool is_weight(const Value* value) {
  return !value || (match::is_float32(value) && value->facts.constant);
}

/// `factors` has one for each channel, or one for all.
WeightPtr multiplied(const WeightPtr& weights, const WeightPtr& factors) {
  return Weight::derived(ElementType::Float32, weights->shape(), "channels multiplied",
                         {weights, factors}, [](const std::vector<Tensor>& sources) {
                           const std::span<const float> numbers = sources[1].values<float>();
                           return scale_channels(sources[0], [&](size_t channel) {
                             return numbers[channel % numbers.size()];
                           });
                         });
}

/// `bias` may be null.
WeightPtr added(const Value* bias, std::vector<float> addends) {
  const Tensor own = bias ? bias->facts.constant->values() : Tensor::of<float>({}, {0});
  for (size_t i = 0; i < addends.size(); ++i) addends[i] += own.values<float>()[i % own.size()];
  return recipes::floats(addends);
}

}  // namespace

bool fold_channel_arithmetic(const Node& node, Patch& patch) {
  if (!node.is("Mul") && !node.is("Add")) return false;
  return match::either_order(&node, [&](const Value* sums, const Value* constant) {
    Node* conv = match::producer(sums, "Conv");
    if (!conv || !sums->facts.dims || sums->uses().size() != 1 ||
        !std::ranges::all_of(conv->inputs().subspan(1), is_weight)) {
      return false;
    }
    Value* filter = conv->input(1);
    Value* bias = conv->input(2);
    const Shape& shape = filter->facts.constant->shape();
    const auto numbers = match::channel_numbers(constant, shape.size(), 1, shape[0]);
    if (!numbers || (bias && !bias->facts.has_rank(1))) return false;
    if (node.is("Add")) {
      bias = patch.constant(added(bias, *numbers));
    } else {
      const WeightPtr& factors = constant->facts.constant;
      filter = patch.constant(multiplied(filter->facts.constant, factors));
      if (bias) bias = patch.constant(multiplied(bias->facts.constant, factors));
    }
    patch.absorb(conv);
    return patch.replace_with(patch.add(*conv, {conv->input(0), filter, bias}));
  });
}

bool fold_batch_normalization(const Node& node, Patch& patch) {
  Node* conv = node.is("BatchNormalization") ? match::producer(node.input(0), "Conv") : nullptr;
  if (!conv || node.outputs().size() > 1 || node.attributes.flag("training_mode") ||
      !node.attributes.flag("spatial", true))
    return false;
  if (!node.input(0)->facts.dims || !std::ranges::all_of(node.inputs().subspan(1), is_weight) ||
      !std::ranges::all_of(conv->inputs().subspan(1), is_weight)) {
    return false;
  }

  const float epsilon = node.attributes.real("epsilon", 1e-5F);
  const auto derive = [&](std::string_view name, const Shape& shape, const Value* folded,
                          auto compute) {
    std::vector<WeightPtr> sources;
    for (const Value* input : node.inputs().subspan(1)) sources.push_back(input->facts.constant);
    if (folded) sources.push_back(folded->facts.constant);
    return patch.constant(Weight::derived(
        ElementType::Float32, shape, fmt::format("{} {}", name, epsilon), sources,
        [=](const std::vector<Tensor>& values) { return compute(values, epsilon); }));
  };
  const Shape& shape = conv->input(1)->facts.constant->shape();
  Value* filter = derive("normalized filter", shape, conv->input(1), scaled_filter);
  Value* bias = derive("normalized bias", {shape[0]}, conv->input(2), shifted_bias);
  patch.absorb(conv);
  return patch.replace_with(patch.add(*conv, {conv->input(0), filter, bias}));
}

}  // namespace kerf
