// Operators that read each axis through a table.
#include "ops/bound_operator.h"
#include "ops/movement/indices.h"
#include "ops/movement/pad.h"
#include "ops/spatial/resize.h"
#include "providers/vulkan/lowerings.h"
#include "providers/vulkan/walks.h"

namespace kerf::vulkan {
namespace {

/// How often each position is repeated, if that is all that happens, and else 0.
int64_t repeats_of(const ops::Samples& samples, int64_t inputs) {
  const size_t repeats = samples.sources.size() / inputs;
  if (samples.taps > 1 || !samples.outside.empty() || repeats * inputs != samples.sources.size())
    return 0;
  for (size_t i = 0; i < samples.sources.size(); ++i) {
    if (samples.sources[i] != i / repeats) return 0;
  }
  return static_cast<int64_t>(repeats);
}

/// Resamples the node's first input one axis at a time. The last ones may only repeat positions, as
/// in a feature pyramid, which one copy does for them all.
void resample_axes(Builder& builder, const Node& node, std::span<const ops::AxisSamples> axes,
                   float filler) {
  View view = builder.view_of(node.input(0));
  const Shape shape = shape_of(node.output());
  const Shape order = view.order();
  size_t tables = axes.size();
  while (tables > 0 && repeats_of(axes[tables - 1].samples, view.shape[axes[tables - 1].axis]) > 0)
    --tables;
  for (const auto& [axis, samples] : axes.first(tables)) {
    Shape resized = view.shape;
    resized[axis] = shape[axis];
    const bool is_last = resized == shape && axis == axes[tables - 1].axis;
    const View result =
        is_last ? builder.allocate_for(node.output(), order) : builder.allocate(resized, order);
    resample(builder, result, view, axis, samples, filler);
    view = result;
  }
  if (view.shape == shape) return builder.bind(node.output(), view);

  for (size_t axis = shape.size(); axis-- > 0;) {
    view = view.with_unit_axis(axis + 1);
    view.shape[axis + 1] = shape[axis] / view.shape[axis];
  }
  copy(builder, builder.allocate_for(node.output(), order).reshaped(view.shape).value(), view);
}

}  // namespace

void lower_resize(Builder& builder, const Node& node, int /*code*/) {
  resample_axes(builder, node, ops::resize_samples(node, Operands(input_facts(node))),
                node.attributes.real("extrapolation_value", 0));
}

void lower_pad(Builder& builder, const Node& node, int /*code*/) {
  const std::vector<const Facts*> facts = input_facts(node);
  const Operands inputs(facts);
  std::vector<ops::AxisSamples> axes;
  for (size_t axis = 0; axis < inputs.rank(0); ++axis) {
    ops::Samples samples;
    for (const int64_t source : ops::pad_sources(node, inputs, axis)) {
      if (source < 0) samples.outside.push_back(samples.sources.size());
      samples.sources.push_back(std::max<int64_t>(source, 0));
    }
    if (repeats_of(samples, inputs.shape(0)[axis]) != 1) axes.push_back({axis, std::move(samples)});
  }
  resample_axes(
      builder, node, axes,
      inputs.has(2) ? static_cast<float>(inputs.real(2)) : node.attributes.real("value", 0));
}

void lower_gather(Builder& builder, const Node& node, int /*code*/) {
  const View source = builder.view_of(node.input(0));
  const size_t axis = axis_of(node, 0);
  ops::Samples samples;
  for (const int64_t index : Operands(input_facts(node)).integers(1))
    samples.sources.push_back(ops::resolve_index(index, source.shape[axis]));
  View result =
      source.part(axis, static_cast<int64_t>(samples.sources[0]), std::ssize(samples.sources));
  if (samples.sources.size() > 1) {
    result = builder.allocate(result.shape, source.order());
    resample(builder, result, source, axis, samples);
  }
  bind_reshaped(builder, node.output(), result);
}

void lower_local_response(Builder& builder, const Node& node, int /*code*/) {
  const View source = builder.view_of(node.input(0));
  const Attributes& attributes = node.attributes;
  const int64_t size = attributes.required<int64_t>("size");
  const int64_t channels = source.shape[1];
  const int64_t taps = std::min(size, channels);
  const float weight = attributes.real("alpha", 1e-4F) / static_cast<float>(size);
  ops::Samples neighbours;
  neighbours.taps = taps;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const int64_t first = std::max<int64_t>(channel - (size - 1) / 2, 0);
    const int64_t last = std::min(channel + size / 2, channels - 1);
    for (int64_t other = first; other < first + taps; ++other) {
      neighbours.sources.push_back(std::min(other, last));
      neighbours.weights.push_back(other <= last ? weight : 0);
    }
  }

  const Shape order = source.order();
  const View first = builder.allocate(source.shape, order);
  const View second = builder.allocate(source.shape, order);
  combine(builder, kMultiply, {first, source, source});
  resample(builder, second, first, 1, neighbours);
  combine(builder, kAdd, {first, second, builder.scalar(attributes.real("bias", 1))});
  combine(builder, kPower, {second, first, builder.scalar(-attributes.real("beta", 0.75F))});
  combine(builder, kMultiply, {builder.allocate_for(node.output(), order), source, second});
}

}  // namespace kerf::vulkan
