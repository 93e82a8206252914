#include <algorithm>
#include <array>
#include <cmath>

#include "passes/opset/rules.h"

namespace kerf::opset {
namespace {

enum ResizeInput : size_t { Image, Region, Scales, Sizes };

Value* floats(Draft& draft, const std::vector<float>& values) {
  return draft.constant(Tensor::of({std::ssize(values)}, values));
}

std::string coordinates_of(const Draft& draft) {
  return draft.attributes().text("coordinate_transformation_mode", "half_pixel");
}

bool is_nearest(const Draft& draft) {
  return draft.attributes().text("mode", "nearest") == "nearest";
}

bool never_shrinks(const std::vector<double>& scales) {
  return std::ranges::all_of(scales, [](double scale) { return scale >= 1; });
}

/// A list with an entry for every axis, from `given`, which has one for each of `axes`, and from
/// `fallback`, which has one for all. A list may have several such `sections`.
Value* for_every_axis(Draft& draft, Value* given, const Shape& axes, Value* fallback,
                      int64_t sections = 1) {
  const int64_t rank = draft.rank(0);
  Shape sources = count_up(0, sections * rank);
  int64_t next = sections * rank;
  for (int64_t section = 0; section < sections; ++section) {
    for (const int64_t axis : axes) sources[section * rank + resolve_axis(axis, rank)] = next++;
  }
  return draft.gather(draft.add("Concat", {fallback, given}, {{"axis", int64_t{0}}}), sources, 0);
}

Values upsample_scales_up(Draft& draft) {
  draft.set_input(1, floats(draft, draft.attributes().required<std::vector<float>>("scales")));
  draft.remove({"scales"});
  return draft.emit();
}

Values upsample_scales_down(Draft& draft) {
  const std::vector<double> scales = draft.constant_reals(1, "input 'scales'");
  draft.set({"scales", std::vector<float>(scales.begin(), scales.end())});
  draft.keep_inputs(1);
  return draft.emit();
}

/// Says in the terms of opset 11 what Upsample and the first Resize do.
Values as_general_resize(Draft& draft, const std::string& rounding) {
  draft.rename("Resize", 11);
  draft.set({"coordinate_transformation_mode", std::string("asymmetric")});
  if (is_nearest(draft)) draft.set({"nearest_mode", rounding});
  draft.set_input(Region, floats(draft, {}));
  draft.set_input(Scales, draft.input(1));
  return draft.emit();
}

Values upsample_to_resize(Draft& draft) {
  if (draft.attributes().text("mode", "") == "bilinear") draft.set({"mode", std::string("linear")});
  if (draft.target() > 10) return as_general_resize(draft, "floor");
  draft.rename("Resize", 10);
  return draft.emit();
}

Values resize_to_upsample(Draft& draft) {
  for (const double scale : draft.constant_reals(1, "input 'scales'")) {
    if (scale < 1) refuse("shrinking needs opset 10");
  }
  draft.rename("Upsample", 9);
  return draft.emit();
}

/// The first Resize rounds down where it enlarges, and up where it shrinks.
Values resize_modes_up(Draft& draft) {
  if (!is_nearest(draft)) return as_general_resize(draft, "floor");
  const std::vector<double> scales = draft.constant_reals(1, "input 'scales'");
  if (never_shrinks(scales)) return as_general_resize(draft, "floor");
  if (std::ranges::max(scales) > 1) refuse("it enlarges one axis and shrinks another");
  return as_general_resize(draft, "ceil");
}

std::vector<double> resize_scales(const Draft& draft) {
  if (draft.lacks(Sizes)) return draft.constant_reals(Scales, "input 'scales'");
  const Dims sizes = draft.inputs().sizes(Sizes);
  if (std::ssize(sizes) != draft.rank(Image)) refuse("it must have a size for each axis");
  std::vector<double> scales;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const Dim& before = draft.inputs().dims(Image)[axis];
    const Dim factor = sizes[axis] == before ? Dim(1)
                       : before.is_number() && before.number() > 0
                           ? floor_divide(sizes[axis], before)
                           : Dim::unknown();
    if (!factor.is_number() || factor * before != sizes[axis])
      refuse("sizes that are no fixed multiples of the input's need opset 11");
    scales.push_back(static_cast<double>(factor.number()));
  }
  return scales;
}

Values resize_modes_down(Draft& draft) {
  const std::string mode = draft.attributes().text("mode", "nearest");
  const std::string coordinates = coordinates_of(draft);
  const std::string rounding = draft.attributes().text("nearest_mode", "round_prefer_floor");
  const std::vector<double> scales = resize_scales(draft);
  const bool is_whole =
      std::ranges::all_of(scales, [](double scale) { return scale == std::floor(scale); });
  const bool repeats_pixels =
      (coordinates == "asymmetric" && rounding == "floor" && never_shrinks(scales)) ||
      (coordinates == "half_pixel" && rounding.starts_with("round") && is_whole);
  if (mode == "nearest" ? !repeats_pixels : mode != "linear" || coordinates != "asymmetric")
    refuse("{} resizing with {} coordinates needs opset 11", quote(mode), quote(coordinates));
  draft.remove(
      {"coordinate_transformation_mode", "cubic_coeff_a", "extrapolation_value", "nearest_mode"});
  draft.set_input(1, floats(draft, {scales.begin(), scales.end()}));
  draft.keep_inputs(2);
  return draft.emit();
}

/// Opset 11 has empty tensors where opset 13 omits inputs.
Values resize_omissions_up(Draft& draft) {
  if (coordinates_of(draft) == "tf_half_pixel_for_nn")
    refuse("opset 13 dropped 'tf_half_pixel_for_nn' coordinates");
  if (coordinates_of(draft) != "tf_crop_and_resize") draft.set_input(Region, nullptr);
  draft.set_input(draft.lacks(Sizes) ? Sizes : Scales, nullptr);
  return draft.emit();
}

Values resize_omissions_down(Draft& draft) {
  for (const ResizeInput input : {Region, Scales}) {
    if (!draft.input(input)) draft.set_input(input, floats(draft, {}));
  }
  return draft.emit();
}

Values resize_axes_down(Draft& draft) {
  if (draft.lacks(Sizes)) draft.remove({"keep_aspect_ratio_policy"});
  if (is_nearest(draft)) draft.remove({"antialias"});
  const std::optional<Shape> axes = draft.attributes().find<Shape>("axes");
  if (!axes) return draft.emit();
  draft.remove({"axes"});
  const std::vector<float> ones(draft.rank(Image), 1);
  if (!draft.lacks(Region)) {
    std::vector<float> whole(ones.size(), 0);
    whole.insert(whole.end(), ones.begin(), ones.end());
    Value* fallback = draft.cast(floats(draft, whole), draft.type(Region));
    draft.set_input(Region, for_every_axis(draft, draft.input(Region), *axes, fallback, 2));
  }
  const ResizeInput given = draft.lacks(Sizes) ? Scales : Sizes;
  if (!draft.input(given)) refuse("it has neither scales nor sizes");
  Value* fallback = given == Sizes ? draft.add("Shape", {draft.input(Image)}) : floats(draft, ones);
  draft.set_input(given, for_every_axis(draft, draft.input(given), *axes, fallback));
  return draft.emit();
}

Values resize_symmetric_down(Draft& draft) {
  if (coordinates_of(draft) == "half_pixel_symmetric")
    refuse("'half_pixel_symmetric' coordinates need opset 19");
  return draft.emit();
}

Values pad_inputs_up(Draft& draft) {
  draft.attribute_to_input("pads", 1);
  if (const auto value = draft.attributes().find<float>("value"))
    draft.set_input(2, draft.number(*value, draft.input(0)));
  draft.remove({"value"});
  return draft.emit();
}

Values pad_inputs_down(Draft& draft) {
  draft.input_to_attribute(1, "pads");
  if (!draft.lacks(2)) {
    const double value = draft.constant_reals(2, "input 'constant_value'")[0];
    draft.set({"value", static_cast<float>(value)});
  }
  draft.keep_inputs(1);
  return draft.emit();
}

Values pad_axes_down(Draft& draft) {
  if (draft.input(3)) {
    const Shape axes = draft.constant_integers(3, "input 'axes'");
    Value* zeros = draft.integers(Shape(2 * draft.rank(0), 0));
    draft.set_input(1, for_every_axis(draft, draft.input(1), axes, zeros, 2));
  }
  draft.keep_inputs(3);
  return draft.emit();
}

Values pad_wrap_down(Draft& draft) {
  if (draft.attributes().text("mode", "") == "wrap") refuse("the mode 'wrap' needs opset 19");
  return draft.emit();
}

/// One axis of a pooling with `ceil_mode`.
struct PooledAxis {
  int64_t size;
  int64_t span;
  int64_t stride;
  int64_t before;
  int64_t after;

  int64_t rounded_up() const { return (size + before + after - span + stride - 1) / stride + 1; }
  bool drops_last() const { return (rounded_up() - 1) * stride >= size + before; }
  /// The padding at the end with which rounding down gives the same windows.
  int64_t needed_after() const {
    const int64_t last = rounded_up() - (drops_last() ? 2 : 1);
    return std::max<int64_t>(last * stride + span - size - before, 0);
  }
};

std::vector<PooledAxis> pooled_axes(const Draft& draft) {
  const Attributes& attributes = draft.attributes();
  const Shape kernel = attributes.integers("kernel_shape");
  const auto entry = [&](std::string_view name, size_t index, int64_t least) {
    const Shape list = attributes.integers(name);
    return index < list.size() ? std::clamp<int64_t>(list[index], least, INT32_MAX) : least;
  };
  std::vector<PooledAxis> axes;
  for (size_t i = 0; i < kernel.size(); ++i) {
    axes.push_back({.size = draft.size(0, 2 + static_cast<int64_t>(i)),
                    .span = (entry("kernel_shape", i, 1) - 1) * entry("dilations", i, 1) + 1,
                    .stride = entry("strides", i, 1),
                    .before = entry("pads", i, 0),
                    .after = entry("pads", kernel.size() + i, 0)});
  }
  return axes;
}

void replace_ceil_mode(Draft& draft) {
  if (draft.attributes().text("auto_pad", "NOTSET") != "NOTSET")
    refuse("it has both 'ceil_mode' and 'auto_pad'");
  const std::vector<PooledAxis> axes = pooled_axes(draft);
  Shape pads;
  for (const PooledAxis& axis : axes) pads.push_back(axis.before);
  for (const PooledAxis& axis : axes) pads.push_back(axis.needed_after());
  const auto overhangs = [](const PooledAxis& axis) { return axis.needed_after() > axis.after; };
  const auto is_padded = [](const PooledAxis& axis) { return axis.before + axis.after > 0; };
  if (draft.attributes().flag("count_include_pad") && std::ranges::any_of(axes, overhangs)) {
    if (std::ranges::any_of(axes, is_padded))
      refuse("its average counts the padding, but not what 'ceil_mode' adds");
    draft.remove({"count_include_pad"});
  }
  draft.set({"pads", pads});
  draft.remove({"ceil_mode"});
}

Values pooling_dilations_down(Draft& draft) {
  const Shape dilations = draft.attributes().integers("dilations");
  if (std::ranges::count(dilations, 1) == std::ssize(dilations)) draft.remove({"dilations"});
  return draft.emit();
}

Values pooling_ceil_mode_down(Draft& draft) {
  if (draft.attributes().flag("ceil_mode")) replace_ceil_mode(draft);
  return pooling_dilations_down(draft);
}

/// Runtimes drop a window that starts in the end padding in every opset, but ONNX's shape inference
/// does so only from opset 22. Explicit padding means the same to both.
Values pooling_last_window(Draft& draft) {
  const std::optional<Dims>& dims = draft.inputs()[0].dims;
  const bool has_sizes = dims && dims->size() > 2 && to_shape({dims->begin() + 2, dims->end()});
  if (draft.attributes().flag("ceil_mode") && has_sizes &&
      std::ranges::any_of(pooled_axes(draft), &PooledAxis::drops_last)) {
    replace_ceil_mode(draft);
  }
  return draft.emit();
}

/// The indices that turn `rows` runs of `columns` channels into `columns` runs of `rows`.
Shape interleaving(int64_t rows, int64_t columns) {
  Shape order = count_up(0, rows * columns);
  for (int64_t& index : order) index = index % rows * columns + index / rows;
  return order;
}

/// The modes differ only in the order of the channels on the deep side.
Values block_order_down(Draft& draft) {
  draft.remove({"mode"});
  if (draft.attributes().text("mode", "DCR") == "DCR") return draft.emit();
  const auto block = draft.attributes().required<int64_t>("blocksize");
  if (block < 1 || block > INT16_MAX) refuse("its blocksize is {}", block);
  const int64_t area = block * block;
  const int64_t channels = draft.size(0, 1);
  if (draft.node().is("SpaceToDepth"))
    return {draft.gather(draft.emit()[0], interleaving(area, channels), 1)};
  draft.set_input(0, draft.gather(draft.input(0), interleaving(channels / area, area), 1));
  return draft.emit();
}

Values grid_sample_up(Draft& draft) {
  const std::string mode = draft.attributes().text("mode", "bilinear");
  draft.set({"mode", mode.starts_with("bi") ? mode.substr(2) : mode});
  return draft.emit();
}

Values grid_sample_down(Draft& draft) {
  if (draft.rank(0) != 4) refuse("sampling in other than two dimensions needs opset 20");
  const std::string mode = draft.attributes().text("mode", "linear");
  draft.set({"mode", mode == "nearest" ? mode : "bi" + mode});
  return draft.emit();
}

Values roi_align_up(Draft& draft) {
  draft.set({"coordinate_transformation_mode", std::string("output_half_pixel")});
  return draft.emit();
}

Values roi_align_down(Draft& draft) {
  if (coordinates_of(draft) != "output_half_pixel")
    refuse("'half_pixel' coordinates need opset 16");
  draft.remove({"coordinate_transformation_mode"});
  return draft.emit();
}

constexpr auto kSpatialSteps = std::to_array<Step>({
    {"Upsample", 9, upsample_scales_up, upsample_scales_down},
    {"AveragePool MaxPool", 10, nullptr, pooling_ceil_mode_down},
    {"Resize", 10, nullptr, resize_to_upsample},
    {"Upsample", 10, upsample_to_resize, nullptr},
    {"DepthToSpace", 11, nullptr, block_order_down},
    {"Pad", 11, pad_inputs_up, pad_inputs_down},
    {"Resize", 11, resize_modes_up, resize_modes_down},
    {"Resize", 13, resize_omissions_up, resize_omissions_down},
    {"RoiAlign", 16, roi_align_up, roi_align_down},
    {"LpPool", 18, nullptr, pooling_ceil_mode_down},
    {"Pad", 18, nullptr, pad_axes_down},
    {"Resize", 18, nullptr, resize_axes_down},
    {"AveragePool", 19, nullptr, pooling_dilations_down},
    {"Pad", 19, nullptr, pad_wrap_down},
    {"Resize", 19, nullptr, resize_symmetric_down},
    {"GridSample", 20, grid_sample_up, grid_sample_down},
    {"AveragePool LpPool MaxPool", 22, pooling_last_window, pooling_last_window},
    {"SpaceToDepth", 28, nullptr, block_order_down},
});

}  // namespace

std::span<const Step> spatial_steps() { return kSpatialSteps; }

}  // namespace kerf::opset
