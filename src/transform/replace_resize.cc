#include "transform/replace_resize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "graph/edit.h"
#include "ops/operands.h"
#include "passes/model_pass.h"
#include "tensor/convert.h"
#include "transform/axis_filter.h"

namespace kerf {
namespace {

/// A filter's weights grow with the square of the scale.
constexpr int64_t kLargestScale = 64;

[[noreturn]] void decline(const std::string& reason) {
  throw Error(ErrorCode::Unsupported, reason);
}

bool is_legacy(const Node& node) { return node.is("Upsample") || node.opset < 11; }

std::vector<double> scales_from_sizes(const Node& node) {
  if (node.attributes.text("keep_aspect_ratio_policy", "stretch") != "stretch")
    decline("it keeps the aspect ratio");
  const std::optional<Dims>& input = node.input(0)->facts.dims;
  const std::optional<Dims>& output = node.output()->facts.dims;
  if (!input || !output) decline("its input's shape is unknown");
  std::vector<double> scales;
  for (size_t axis = 0; axis < input->size(); ++axis) {
    const Dim& from = (*input)[axis];
    const Dim& to = (*output)[axis];
    if (from == 0) decline("its input is empty");
    const Dim ratio = floor_divide(to, from);
    if (!ratio.is_number()) decline("its scale depends on the input's size; fix that with --shape");
    if (ratio * from != to)
      decline(fmt::format("{} is no multiple of {}", to.to_string(), from.to_string()));
    scales.push_back(static_cast<double>(ratio.number()));
  }
  return scales;
}

/// One for each axis of the input.
std::vector<double> scales_of(const Node& node) {
  if (const auto fixed = node.attributes.find<std::vector<float>>("scales"))
    return {fixed->begin(), fixed->end()};
  const Value* given = node.input(is_legacy(node) ? 1 : 2);
  if (!given || given->facts.shape() == Shape{0}) return scales_from_sizes(node);
  if (!given->facts.constant) decline("its scales are not constant");
  std::vector<double> listed = to_vector<double>(given->facts.constant->values());
  const Shape axes = node.attributes.integers("axes");
  if (axes.empty()) return listed;
  const std::optional<Dims>& dims = node.input(0)->facts.dims;
  if (!dims || axes.size() != listed.size()) decline("its input's rank is unknown");
  std::vector<double> scales(dims->size(), 1);
  for (size_t i = 0; i < axes.size(); ++i) scales[resolve_axis(axes[i], dims->size())] = listed[i];
  return scales;
}

/// One for each spatial axis.
std::vector<AxisFilter> filters_of(const Node& node) {
  if (!node.input(0) || !node.output()) decline("it lacks its input or its output");
  const ops::Resampling resampling(node.attributes, is_legacy(node));
  if (resampling.crops()) decline("it crops");
  if (!resampling.is_nearest() && node.attributes.flag("antialias")) decline("it antialiases");
  const std::vector<double> scales = scales_of(node);
  const Dims dims = node.input(0)->facts.dims.value_or(unknown_dims(scales.size()));
  if (dims.size() != scales.size()) decline("it lacks a scale for some axis");
  if (scales.size() < 3 || scales[0] != 1 || scales[1] != 1)
    decline(
        "it resizes the first or the second axis, which are a convolution's batch and channels");
  std::vector<AxisFilter> filters;
  for (size_t axis = 2; axis < scales.size(); ++axis) {
    const double scale = scales[axis];
    if (!(scale >= 1 && scale <= kLargestScale) || scale != std::floor(scale))
      decline(fmt::format("its scale {:g} is no whole number from 1 to {}", scale, kLargestScale));
    std::optional<AxisFilter> filter =
        filter_for(resampling, dims[axis], static_cast<int64_t>(scale));
    if (!filter) {
      decline(
          fmt::format("its weights differ from pixel to pixel, in the mode {} with {}",
                      quote(node.attributes.text("mode", "nearest")),
                      quote(node.attributes.text("coordinate_transformation_mode", "half_pixel"))));
    }
    filters.push_back(*std::move(filter));
  }
  return filters;
}

/// Writes the nodes that stand for one Resize. Nothing is changed if it declines.
class Replacement {
 public:
  Replacement(Graph& graph, Graph::Position position)
      : graph_(graph), position_(position), input_(position->input(0)) {}

  /// Returns the operators that took its place.
  std::string apply(const std::vector<AxisFilter>& filters) {
    const Facts& facts = input_->facts;
    const bool repeats = std::ranges::all_of(filters, &AxisFilter::repeats_pixels);
    const bool is_float = facts.type == ElementType::Float32 || facts.type == ElementType::Float16;
    if (std::ranges::all_of(filters, [](const AxisFilter& filter) { return filter.scale == 1; })) {
      finish({.op_type = "Identity"}, {input_});
      return "Identity";
    }
    if (is_float && facts.dims && (*facts.dims)[1].is_number())
      return convolve(filters, (*facts.dims)[1].number());
    if (!repeats || filters.size() != 2 || filters[0].scale != filters[1].scale) {
      decline(
          "ConvTranspose needs float32 or float16 and a fixed number of channels, and DepthToSpace "
          "only repeats pixels, on two axes alike");
    }
    if (!is_float && facts.type != ElementType::Undefined && facts.type != ElementType::Float64 &&
        facts.type != ElementType::UInt8) {
      decline(fmt::format("common runtimes have no DepthToSpace for {}", to_string(facts.type)));
    }
    const int64_t scale = filters[0].scale;
    Value* copies = add({.op_type = "Concat", .attributes = {{"axis", int64_t{1}}}},
                        std::vector(scale * scale, input_));
    finish({.op_type = "DepthToSpace", .attributes = {{"blocksize", scale}}}, {copies});
    return "Concat and DepthToSpace";
  }

 private:
  std::string convolve(const std::vector<AxisFilter>& filters, int64_t channels) {
    const auto each = [&](const auto& size, Shape list = {}) {
      for (const AxisFilter& filter : filters) list.push_back(std::invoke(size, filter));
      return list;
    };
    const Shape lengths = each([](const AxisFilter& filter) { return std::ssize(filter.taps); });
    Shape pads = each(&AxisFilter::pad_before, {0, 0});
    pads.insert(pads.end(), {0, 0});
    pads = each(&AxisFilter::pad_after, pads);
    const bool is_padded = std::ranges::max(pads) > 0;

    std::vector<float> weights(channels, 1);
    for (const AxisFilter& filter : filters) {
      for (const float weight : std::exchange(weights, {})) {
        for (const float tap : filter.taps) weights.push_back(weight * tap);
      }
    }
    Shape shape = {channels, 1};
    shape.insert(shape.end(), lengths.begin(), lengths.end());
    Value* source = is_padded ? repeat_edges(pads) : input_;
    finish(
        {.op_type = "ConvTranspose",
         .attributes = {{"group", channels},
                        {"kernel_shape", lengths},
                        {"strides", each(&AxisFilter::scale)},
                        {"pads", each(&AxisFilter::crop_after, each(&AxisFilter::crop_before))}}},
        {source, constant(convert(Tensor::of(shape, weights), input_->facts.type))});
    return is_padded ? "Pad and ConvTranspose" : "ConvTranspose";
  }

  Value* repeat_edges(const Shape& pads) {
    Operation pad{.op_type = "Pad", .attributes = {{"mode", std::string("edge")}}};
    if (position_->opset >= 11)
      return add(pad, {input_, constant(Tensor::of({std::ssize(pads)}, pads))});
    pad.attributes.add({"pads", pads});
    return add(pad, {input_});
  }

  Value* fresh() { return graph_.fresh_value(position_->output()->name()); }

  Value* constant(Tensor tensor) {
    Value* value = fresh();
    value->initializer = Weight::of(std::move(tensor));
    return value;
  }

  Value* add(Operation operation, const std::vector<Value*>& inputs) {
    Value* output = fresh();
    operation.opset = position_->opset;
    graph_.insert(position_, std::move(operation), inputs, {&output, 1});
    return output;
  }

  /// Adds the node that takes over the name and the output.
  void finish(Operation operation, const std::vector<Value*>& inputs) {
    Node& node = *position_;
    Value* output = node.output();
    std::vector<Value*> former(node.inputs().begin(), node.inputs().end());
    operation.opset = node.opset;
    operation.name = node.name;
    const auto next = graph_.erase(node);
    graph_.insert(next, std::move(operation), inputs, {&output, 1});
    remove_if_unneeded(graph_, std::move(former));
  }

  Graph& graph_;
  Graph::Position position_;
  Value* input_;
};

}  // namespace

ModelDefinition replace_resizes(const ModelDefinition& model, ConvertReport& report) {
  return apply_to_graphs(model, [&](Graph& graph, const GraphPlace& /*place*/) {
    for (auto next = graph.begin(); next != graph.end();) {
      const auto position = next++;
      if (!position->is("Resize") && !position->is("Upsample")) continue;
      const std::string label = position->label();
      try {
        const std::vector<AxisFilter> filters = filters_of(*position);
        report.replaced_resizes.push_back({label, Replacement(graph, position).apply(filters)});
      } catch (const Error& reason) {
        report.kept_resizes.push_back({label, reason.what()});
      }
    }
  });
}

}  // namespace kerf
