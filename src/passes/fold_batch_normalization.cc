#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "passes/match.h"
#include "passes/simplify.h"

namespace kerf {
namespace {

/// The recipes' sources, in order: the BatchNormalization's four, then the filter or its bias.
enum Source : size_t { Scale, Shift, Mean, Variance, Folded };

float channel_scale(const std::vector<Tensor>& sources, size_t channel, float epsilon) {
  return sources[Scale].values<float>()[channel] /
         std::sqrt(sources[Variance].values<float>()[channel] + epsilon);
}

Tensor scaled_filter(const std::vector<Tensor>& sources, float epsilon) {
  Tensor filter = sources[Folded].clone();
  const size_t channels = sources[Scale].size();
  for (size_t channel = 0; channel < channels; ++channel) {
    const size_t length = filter.size() / channels;
    const float scale = channel_scale(sources, channel, epsilon);
    for (float& weight : filter.mutable_values<float>().subspan(channel * length, length))
      weight *= scale;
  }
  return filter;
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

}  // namespace

bool fold_batch_normalization(const Node& node, Patch& patch) {
  Node* conv = node.is("BatchNormalization") ? match::producer(node.input(0), "Conv") : nullptr;
  if (!conv || node.outputs().size() > 1 || node.attributes.flag("training_mode") ||
      !node.attributes.flag("spatial", true))
    return false;
  const auto is_weight = [](const Value* value) {
    return !value || (match::is_float32(value) && value->facts.constant);
  };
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
