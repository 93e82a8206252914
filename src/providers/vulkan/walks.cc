#include "providers/vulkan/walks.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/arithmetic.h"

namespace kerf::vulkan {
namespace {

/// Walks views of one shape in the order of the result, four elements to an invocation.
void add_runs(Builder& builder, WalkStep step, std::span<const View> views) {
  WalkAxes axes = merge_axes(views, views[0].order());
  step.inner = WalkAxes(1);
  if (!axes.empty()) {
    step.inner[0] = axes.back();
    axes.pop_back();
  }
  step.invocations = ceil_divide(step.inner[0].size, 4);
  add_walk(builder, step, views, std::move(axes));
}

}  // namespace

WalkAxes merge_axes(std::span<const View> views, const Shape& axes) {
  WalkAxes merged;
  for (const int64_t index : axes) {
    WalkAxis axis{views[0].shape[index]};
    if (axis.size == 1) continue;
    bool continues = !merged.empty();
    for (size_t i = 0; i < views.size(); ++i) {
      axis.strides[i] = views[i].strides[index];
      continues = continues && merged.back().strides[i] == axis.strides[i] * axis.size;
    }
    if (continues) {
      merged.back() = {merged.back().size * axis.size, axis.strides};
    } else {
      merged.push_back(axis);
    }
  }
  return merged;
}

void add_walk(Builder& builder, const WalkStep& step, std::span<const View> views, WalkAxes outer) {
  // The shortest axes are left to the host, which makes a dispatch for each position on them.
  constexpr int64_t kMostDispatches = 4096;
  WalkAxes repeated;
  int64_t dispatches = 1;
  while (outer.size() + step.inner.size() > kWalkAxes) {
    const auto shortest = std::ranges::min_element(outer, {}, &WalkAxis::size);
    dispatches *= shortest->size;
    repeated.push_back(*shortest);
    outer.erase(shortest);
  }
  if (dispatches > kMostDispatches) fail(ErrorCode::Unsupported, "a tensor has too many axes");

  int64_t invocations = step.invocations;
  for (const WalkAxis& axis : outer) invocations *= axis.size;
  if (invocations > INT32_MAX / 2) fail(ErrorCode::Unsupported, "a layer has too many results");
  Dispatch dispatch{.specialization = step.specialization,
                    .groups = static_cast<size_t>(ceil_divide(invocations, kGroupSize))};
  dispatch.specialization.function = step.function.code;
  Walk& walk = dispatch.constants.walk;
  walk.alpha = step.function.alpha;
  walk.beta = step.function.beta;
  walk.count = static_cast<int>(step.count);
  for (const WalkAxis& axis : step.inner) outer.push_back(axis);
  const size_t unused = kWalkAxes - outer.size();
  for (size_t i = 0; i < kWalkAxes; ++i) {
    const WalkAxis axis = i < unused ? WalkAxis() : outer[i - unused];
    walk.sizes[i] = static_cast<int>(axis.size);
    for (size_t j = 0; j < kBindings; ++j)
      walk.operands[j].strides[i] = static_cast<int>(axis.strides[j]);
  }

  for (int64_t index = 0; index < dispatches; ++index) {
    for (size_t i = 0; i < views.size(); ++i) {
      int64_t offset = views[i].offset;
      for (int64_t rest = index; const WalkAxis& axis : repeated) {
        offset += rest % axis.size * axis.strides[i];
        rest /= axis.size;
      }
      walk.operands[i].offset = static_cast<int>(offset);
    }
    builder.add(dispatch, views);
  }
}

void combine(Builder& builder, int operation, std::initializer_list<View> views,
             const Function& function) {
  std::vector<View> broadcast;
  for (const View& view : views) broadcast.push_back(view.broadcast_to(views.begin()->shape));
  add_runs(builder, {{Shader::Elementwise, operation}, {}, function}, broadcast);
}

void copy(Builder& builder, const View& result, const View& source) {
  combine(builder, kCopy, {result, source});
}

View copy_in_order(Builder& builder, const View& source, const Shape& order) {
  View result = builder.allocate(source.shape, order);
  copy(builder, result, source);
  return result;
}

void resample(Builder& builder, const View& result, const View& source, size_t axis,
              const ops::Samples& samples, float filler) {
  const auto taps = static_cast<int64_t>(samples.taps);
  if (4 * taps > kLongestLoop) fail(ErrorCode::Unsupported, "it has {} taps on one axis", taps);
  const int64_t words = 2 * std::ssize(samples.sources);
  std::vector<int32_t> entries(words);
  for (size_t i = 0; i < samples.sources.size(); ++i) {
    entries[2 * i] = static_cast<int32_t>(samples.sources[i] * source.strides[axis]);
    entries[2 * i + 1] = std::bit_cast<int32_t>(samples.weights.empty() ? 1 : samples.weights[i]);
  }
  for (const size_t position : samples.outside) entries[2 * position * taps] = kOutside;
  const std::string bytes(reinterpret_cast<const char*>(entries.data()), words * sizeof(int32_t));
  const auto fill = [bytes](float* out) { std::memcpy(out, bytes.data(), bytes.size()); };

  std::array views = {result, source.part(axis, 0, 1).broadcast_to(result.shape),
                      builder.constant("table " + bytes, {words}, fill)};
  views[2].strides = Shape(result.rank());
  views[2].strides[axis] = 2 * taps;
  add_runs(builder, {{Shader::Resample}, {}, {.alpha = filler}, taps}, views);
}

}  // namespace kerf::vulkan
