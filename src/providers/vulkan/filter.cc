#include "providers/vulkan/filter.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "tensor/convert.h"

namespace kerf::vulkan {
namespace {

Tensor floats_of(const WeightPtr& weight) {
  return convert(weight->values(), ElementType::Float32);
}

/// Writes in order, and reads nothing back, since the memory may be uncached.
void write_filter(const Filter& filter, int64_t rows_per_tap, float* out) {
  const Tensor weights = floats_of(filter.weights);
  const Tensor bias = filter.bias ? floats_of(filter.bias) : Tensor();
  const int64_t width = round_up(filter.outputs.size, 4);
  const auto write_row = [&](const Tensor& source, int64_t start, int64_t stride, bool is_real) {
    const auto* in = static_cast<const float*>(source.data());
    const int64_t count = is_real ? filter.outputs.size : 0;
    for (int64_t i = 0; i < count; ++i) *out++ = in[start + i * stride];
    out = std::fill_n(out, width - count, 0.0F);
  };
  for (int64_t group = 0; group < filter.groups.size; ++group) {
    write_row(bias, group * filter.outputs.size, 1, filter.bias != nullptr);
    for (int64_t tap = 0; tap < filter.y.size * filter.x.size; ++tap) {
      const int64_t start = filter.offset + group * filter.groups.stride +
                            tap / filter.x.size * filter.y.stride +
                            tap % filter.x.size * filter.x.stride;
      for (int64_t i = 0; i < rows_per_tap; ++i) {
        write_row(weights, start + i * filter.inputs.stride, filter.outputs.stride,
                  i < filter.inputs.size);
      }
    }
  }
  filter.weights->release_pages();
}

}  // namespace

View pack_filter(Builder& builder, Filter filter) {
  const int64_t rows_per_tap = filter.is_depthwise() ? 1 : round_up(filter.inputs.size, 4);
  if (filter.is_depthwise()) std::swap(filter.groups, filter.outputs);
  std::string identity = fmt::format("filter {} {}", rows_per_tap, filter.offset);
  for (const Filter::Axis& axis :
       {filter.groups, filter.inputs, filter.outputs, filter.y, filter.x})
    identity += fmt::format(" {} {}", axis.size, axis.stride);
  const std::string& source = filter.weights->identity();
  identity += fmt::format(" {} {}", source.size(), source);
  if (filter.bias) identity += filter.bias->identity();
  const Shape shape = {filter.groups.size, 1 + filter.y.size * filter.x.size * rows_per_tap,
                       round_up(filter.outputs.size, 4)};
  return builder.constant(identity, shape,
                          [=](float* out) { write_filter(filter, rows_per_tap, out); });
}

}  // namespace kerf::vulkan
