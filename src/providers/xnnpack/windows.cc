// Operators without weights that look at several pixels: poolings, Resize and Softmax.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "ops/bound_operator.h"
#include "ops/integer_list.h"
#include "ops/spatial/resampling.h"
#include "ops/spatial/sliding_window.h"
#include "providers/xnnpack/lowering.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::xnnpack {
namespace {

const char* pooling_objection(const Node& node) {
  const Shape kernel = node.attributes.integers("kernel_shape");
  const Shape pads = node.attributes.integers("pads");
  const Shape dilations = node.attributes.integers("dilations");
  if (kernel.size() > 2) return "it has more than two spatial axes";
  if (node.output(1)) return "its indices are wanted";
  for (size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] >= kernel[i % kernel.size()]) return "a window may lie wholly in its padding";
  }
  return dilations.empty() || std::ranges::max(dilations) == 1 ? nullptr : "it is dilated";
}

/// With zeros around it, which the window then takes for pixels.
Operand padded_image(Lowering& lowering, const Operand& image, kernels::Window& window) {
  auto& [batch, depth, height, width] = window;
  const auto sizes = [](int64_t rows, int64_t columns) {
    return std::array<size_t, 4>{0, size_t(rows), size_t(columns), 0};
  };
  const std::array before = sizes(height.pad_begin, width.pad_begin);
  const std::array after = sizes(height.pad_end, width.pad_end);
  if (before == sizes(0, 0) && after == before) return image;
  for (kernels::WindowAxis* axis : {&height, &width})
    axis->input += std::exchange(axis->pad_begin, 0) + std::exchange(axis->pad_end, 0);
  const Operand padded = lowering.plan().allocate(
      Operand(), {batch, height.input, width.input, image.shape[3]}, plain_order(4));
  const auto define = [&](xnn_subgraph_t subgraph) {
    return lowering.api().xnn_define_static_constant_pad(subgraph, before.data(), after.data(), 0,
                                                         0, 1, 0);
  };
  if (!lowering.plan().try_node({lowering.floats(image), padded}, define))
    fail(ErrorCode::Unsupported, "XNNPACK refuses its padding");
  return padded;
}

void lower_pooling(const Node& node, Lowering& lowering) {
  const Api& api = lowering.api();
  const ops::SlidingWindow sliding(node.attributes);
  kernels::Window window =
      sliding.resolve(ops::ImageDims::of(*node.input(0)->facts.dims, ops::ChannelOrder::First),
                      sliding.kernel_shape());
  const kernels::WindowAxis& height = window.height;
  const kernels::WindowAxis& width = window.width;
  if (window.taps() == 1) {
    // XNNPACK has no such pooling, which only skips pixels.
    if (padding_after(height) + padding_after(width) > 0)
      fail(ErrorCode::Unsupported, "a window lies outside the image");
    Operand view = lowering.get(node.input(0));
    view.shape = shape_of(node.output());
    view.strides[2] *= view.shape.size() == 4 ? height.stride : 1;
    view.strides.back() *= width.stride;
    return lowering.set(node.output(), view);
  }
  Operand image = lowering.image(node.input(0));
  if (node.attributes.flag("count_include_pad")) image = padded_image(lowering, image, window);
  Target target =
      plain_target(node.output(), order_ending_in(1, node.output()->facts.dims->size()));
  target.dims = {window.batch, height.output, width.output, image.shape[3]};
  if (node.is("MaxPool")) target.coding = image.coding;
  const float low = target.bounds.low;
  const float high = target.bounds.high;
  const std::array<int64_t, 4> pads = {height.pad_begin, padding_after(width),
                                       padding_after(height), width.pad_begin};
  lowering.compute({image}, target, [&](xnn_subgraph_t subgraph) {
    if (node.is("MaxPool")) {
      return api.xnn_define_max_pooling_2d(subgraph, pads[0], pads[1], pads[2], pads[3],
                                           height.kernel, width.kernel, height.stride, width.stride,
                                           1, 1, low, high, 0, 1, 0);
    }
    return api.xnn_define_average_pooling_2d(subgraph, pads[0], pads[1], pads[2], pads[3],
                                             height.kernel, width.kernel, height.stride,
                                             width.stride, low, high, 0, 1, 0);
  });
}

const char* mean_objection(const Node& node) {
  const std::vector<const Facts*> facts = input_facts(node);
  const Operands inputs(facts);
  const ops::IntegerList axes(node, "axes", 1);
  const size_t rank = inputs.rank(0);
  if (rank < 3) return "its input is no image";
  if (node.is("GlobalAveragePool")) return nullptr;
  const Shape listed = axes.is_known(inputs) ? axes.numbers(inputs) : Shape();
  const auto is_spatial = [&](int64_t axis) { return resolve_axis(axis, rank) >= 2; };
  return listed.size() + 2 == rank && std::ranges::all_of(listed, is_spatial)
             ? nullptr
             : "it does not average over the pixels of an image";
}

void lower_mean(const Node& node, Lowering& lowering) {
  const Shape shape = shape_of(node.input(0));
  const auto pixels = static_cast<int64_t>(element_count(shape, 2, shape.size()));
  const Operand image = lowering.arranged(node.input(0), order_ending_in(1, shape.size()));
  Target target =
      fused_target(node.output(), order_ending_in(1, node.output()->facts.dims->size()));
  target.dims = {shape[0], 1, 1, shape[1]};
  constexpr int64_t kMostSummedCodes = INT32_MAX / 256;
  if (pixels > kMostSummedCodes) target.coding.reset();
  lowering.compute({image.viewed({shape[0], 1, pixels, shape[1]})}, target,
                   [&](xnn_subgraph_t subgraph) {
                     return lowering.api().xnn_define_global_average_pooling_2d(
                         subgraph, target.bounds.low, target.bounds.high, 0, 1, 0);
                   });
}

void lower_softmax(const Node& node, Lowering& lowering) {
  const Shape shape = shape_of(node.input(0));
  const bool flattens = node.opset < 13;
  const size_t axis =
      resolve_axis(node.attributes.integer("axis", flattens ? 1 : -1), shape.size());
  const auto length =
      static_cast<int64_t>(element_count(shape, axis, flattens ? shape.size() : axis + 1));
  Target target = plain_target(
      node.output(), flattens ? plain_order(shape.size()) : order_ending_in(axis, shape.size()));
  target.dims = {static_cast<int64_t>(element_count(shape)) / length, length};
  lowering.compute({lowering.arranged(node.input(0), target.order).viewed(target.dims)}, target,
                   [&](xnn_subgraph_t subgraph) {
                     return lowering.api().xnn_define_softmax(subgraph, 0, 1, 0);
                   });
}

bool is_legacy_resize(const Node& node) { return node.is("Upsample") || node.opset < 11; }

std::string coordinates_of(const Node& node) {
  return is_legacy_resize(node)
             ? "asymmetric"
             : node.attributes.text("coordinate_transformation_mode", "half_pixel");
}

/// Empty if it has sizes instead, and absent if they are not constant.
std::optional<std::vector<double>> scales_of(const Node& node) {
  const std::vector<const Facts*> facts = input_facts(node);
  const Operands inputs(facts);
  const size_t input = is_legacy_resize(node) ? 1 : 2;
  if (inputs.has(3) && product(inputs.dims(3)) != 0) return std::vector<double>();
  if (inputs.has(input))
    return inputs.knows_values(input) ? std::optional(inputs.reals(input)) : std::nullopt;
  const auto fixed = node.attributes.required<std::vector<float>>("scales");
  return std::vector<double>(fixed.begin(), fixed.end());
}

const char* resize_objection(const Node& node) {
  const Dims& from = *node.input(0)->facts.dims;
  const Dims& to = *node.output()->facts.dims;
  const std::optional<std::vector<double>> scales = scales_of(node);
  const std::string coordinates = coordinates_of(node);
  const std::string mode = node.attributes.text("mode", "nearest");
  if (!scales || node.attributes.has("axes") ||
      node.attributes.text("keep_aspect_ratio_policy", "stretch") != "stretch")
    return "it does not have sizes or constant scales for all axes";
  if (from.size() != 4 || differ(from[0], to[0]) || differ(from[1], to[1]) ||
      (!scales->empty() && ((*scales)[0] != 1 || (*scales)[1] != 1)))
    return "it changes more than the height and the width of an image";
  if (mode == "cubic" || coordinates.starts_with("tf_") || node.attributes.flag("antialias"))
    return "XNNPACK has no such way of sampling";
  for (size_t axis = 2; mode != "nearest" && axis < 4; ++axis) {
    // XNNPACK takes the ratio of the sizes for the scale.
    const double scale = scales->empty() || coordinates == "align_corners" ? 1 : (*scales)[axis];
    const double size =
        scale * static_cast<double>(from[axis].is_number() ? from[axis].number() : 1);
    if (size != std::floor(size)) return "its scales may not give whole sizes";
    if (coordinates == "pytorch_half_pixel" && to[axis] == 1 && from[axis] != 1)
      return "it leaves one pixel on an axis";
  }
  return nullptr;
}

/// XNNPACK has no node for this, which is a mere copy of pixels.
Operand nearest_pixels(const Node& node, Plan& plan, const Operand& image) {
  const Shape shape = shape_of(node.output());
  const std::vector<double> scales = scales_of(node).value();
  const ops::Resampling resampling(node.attributes, is_legacy_resize(node));
  const auto sources = [&](size_t axis) {
    const int64_t input = image.shape[axis - 1];
    return resampling
        .sample({.input = input,
                 .output = shape[axis],
                 .numerator = scales.empty() ? static_cast<double>(shape[axis]) : scales[axis],
                 .denominator = scales.empty() ? static_cast<double>(input) : 1})
        .sources;
  };
  const Operand result = plan.allocate(image, shape, order_ending_in(1, 4));
  const size_t height = image.shape[1];
  const size_t width = image.shape[2];
  const size_t pixel = shape[1] * element_size(image.type);
  plan.add_loop(image, result, shape[0] * shape[2],
                [=, rows = sources(2), columns = sources(3)](const std::byte* in, std::byte* out,
                                                             size_t begin, size_t end) {
                  out += begin * columns.size() * pixel;
                  for (size_t row = begin; row < end; ++row) {
                    const size_t first =
                        (row / rows.size() * height + rows[row % rows.size()]) * width;
                    for (const size_t column : columns) {
                      std::memcpy(out, in + (first + column) * pixel, pixel);
                      out += pixel;
                    }
                  }
                });
  return result;
}

void lower_resize(const Node& node, Lowering& lowering) {
  const Operand image = lowering.image(node.input(0));
  if (node.attributes.text("mode", "nearest") == "nearest")
    return lowering.set(node.output(), nearest_pixels(node, lowering.plan(), image));
  const std::string coordinates = coordinates_of(node);
  const uint32_t flags = coordinates == "align_corners" ? XNN_FLAG_ALIGN_CORNERS
                         : coordinates == "asymmetric"  ? XNN_FLAG_TENSORFLOW_LEGACY_MODE
                                                        : 0;
  const Target target = plain_target(node.output(), order_ending_in(1, 4));
  lowering.compute({image}, target, [&](xnn_subgraph_t subgraph) {
    return lowering.api().xnn_define_static_resize_bilinear_2d(subgraph, target.dims[1],
                                                               target.dims[2], 0, 1, flags);
  });
}

constexpr auto kWindowRules = std::to_array<Rule>({
    {"MaxPool AveragePool", pooling_objection, lower_pooling},
    {"GlobalAveragePool ReduceMean", mean_objection, lower_mean},
    {"Softmax", nullptr, lower_softmax},
    {"Resize Upsample", resize_objection, lower_resize},
});

}  // namespace

std::span<const Rule> window_rules() { return kWindowRules; }

}  // namespace kerf::xnnpack
