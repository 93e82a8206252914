#include "ops/spatial/resize.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/arithmetic.h"
#include "ops/movement/copy.h"
#include "ops/movement/transpose.h"
#include "ops/quantization/code_operators.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "ops/spatial/channels_last.h"
#include "ops/spatial/resampling.h"
#include "ops/spatial/resize_pass.h"
#include "ops/spatial/sliding_window.h"
#include "tensor/convert.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

Dim scaled_size(const Dim& size, double scale) {
  constexpr double kLargestScale = 0x1p30;
  if (!(scale > 0 && scale < kLargestScale))
    fail(ErrorCode::InvalidModel, "it has a scale of {}", scale);
  if (size.is_number() && scale != std::floor(scale)) {
    return convert_number<int64_t>(static_cast<float>(size.number()) * static_cast<float>(scale));
  }
  constexpr int64_t kDenominator = 1024;
  const double numerator = scale * kDenominator;
  if (numerator != std::floor(numerator)) return Dim::unknown();
  return floor_divide(size * static_cast<int64_t>(numerator), kDenominator);
}

/// The kernel for 8-bit codes, which are interpolated as float32, and then rounded and saturated.
Kernel prepare_rounded(const Operator& resize, Preparation& preparation) {
  const Result& output = preparation.output();
  const Facts image = Facts::of(ElementType::Float32, preparation.shape(0));
  std::vector<const Facts*> inputs(preparation.all().begin(), preparation.all().end());
  inputs[0] = &image;
  const auto row_length = [](const Shape& shape) -> size_t {
    return shape.empty() ? 1 : shape.back();
  };
  const Result result{ElementType::Float32, output.shape, row_length(output.shape)};
  Preparation inner = preparation.nested(inputs, {&result, 1});
  const Kernel kernel = resize.prepare(inner);

  /// The codes' rows may lie apart, and those of their float32 twin in the scratch do not.
  struct Rows {
    size_t count;
    size_t length;
    size_t stride;
    size_t twin;
  };
  const auto rows_of = [&](const Shape& shape, size_t stride) {
    return Rows{element_count(shape) / row_length(shape), row_length(shape), stride,
                preparation.reserve_scratch(byte_count(ElementType::Float32, shape))};
  };
  const Rows in = rows_of(preparation.shape(0), preparation.row_stride(0));
  const Rows out = rows_of(output.shape, output.row_stride);
  const size_t scratch = preparation.reserve_scratch(inner.scratch_bytes());
  return [=, type = output.type](const Buffers& buffers) {
    auto* const source = buffers.scratch<float>(in.twin);
    auto* const values = buffers.scratch<float>(out.twin);
    for (size_t row = 0; row < in.count; ++row) {
      convert_elements(type, buffers.in(0) + row * in.stride, ElementType::Float32,
                       source + row * in.length, in.length);
    }
    kernel(Buffers(std::array<const void*, 1>{source}, std::array<void*, 1>{values},
                   buffers.scratch(scratch), buffers.team()));
    const float low = type == ElementType::Int8 ? -128 : 0;
    buffers.team().for_ranges(out.count, 4 * out.length, [&](size_t begin, size_t end) {
      for (size_t row = begin; row < end; ++row) {
        uint8_t* const codes = buffers.out<uint8_t>() + row * out.stride;
        for (size_t i = 0; i < out.length; ++i) {
          const float value = std::fmin(std::fmax(values[row * out.length + i], low), low + 255);
          codes[i] = static_cast<uint8_t>(std::lrint(value));
        }
      }
    });
  };
}

class Resize final : public Operator {
 public:
  Resize(const Node& node, ChannelOrder order)
      : Operator(order == ChannelOrder::Last
                     ? Traits{.shaping = {1, 2, 3}, .strided = {0}, .strided_output = true}
                     : Traits{.shaping = {1, 2, 3}, .widens = true}),
        is_legacy_(node.is("Upsample") || node.opset < 11),
        order_(order),
        resampling_(node.attributes, is_legacy_),
        axes_(node.attributes.integers("axes")),
        fixed_scales_(
            node.attributes.find<std::vector<float>>("scales").value_or(std::vector<float>())),
        aspect_(node.attributes.choice<Aspect>("keep_aspect_ratio_policy",
                                               {{"stretch", Aspect::Stretch},
                                                {"not_larger", Aspect::NotLarger},
                                                {"not_smaller", Aspect::NotSmaller}})),
        extrapolation_(node.attributes.real("extrapolation_value", 0)) {}

  void infer(Inference& inference) const override {
    inference.output().type = inference.type(0);
    inference.output().dims = unknown_dims(inference.rank(0));
    Dims& dims = inference.output().dims.value();
    const std::vector<Target> targets = resolve(inference);
    std::ranges::transform(targets, dims.begin(), &Target::size);
  }

  Kernel prepare(Preparation& preparation) const override {
    const ElementType type = preparation.type(0);
    if (!resampling_.is_nearest() && type != ElementType::Float32) {
      if (is_byte_code(type)) return prepare_rounded(*this, preparation);
      fail(ErrorCode::Unsupported, "it cannot interpolate {}; Cast its input to float32",
           to_string(type));
    }
    const std::vector<std::pair<size_t, AxisResizing>> axes = resized_axes(preparation);
    const Result& output = preparation.output();
    if (axes.empty()) {
      return
          [copy = kernels::StridedCopy(output.shape, input_strides(preparation, 0),
                                       strides_of(output), element_size(output.type))](
              const Buffers& buffers) { copy.run(buffers.team(), buffers.in(0), buffers.out()); };
    }
    const Tensor filler = convert(Tensor::of<float>({}, {extrapolation_}), output.type);
    Shape shape = preparation.shape(0);
    std::vector<ResizePass> passes;
    std::vector<size_t> scratch;
    for (size_t in_stride = preparation.row_stride(0); const auto& [axis, resizing] : axes) {
      Shape resized = shape;
      resized[axis] = resizing.output;
      const bool is_last = passes.size() + 1 == axes.size();
      const size_t out_stride = is_last ? output.row_stride : static_cast<size_t>(resized.back());
      passes.push_back(
          {shape, axis, resampling_.sample(resizing), {in_stride, out_stride}, filler});
      if (!is_last)
        scratch.push_back(preparation.reserve_scratch(byte_count(output.type, resized)));
      shape = resized;
      in_stride = out_stride;
    }
    return [passes = std::move(passes), scratch](const Buffers& buffers) {
      const std::byte* in = buffers.in(0);
      for (size_t i = 0; i < passes.size(); ++i) {
        std::byte* out = i < scratch.size() ? buffers.scratch(scratch[i]) : buffers.out();
        passes[i].run(buffers.team(), in, out);
        in = out;
      }
    };
  }

  std::vector<AxisSamples> samples(const Operands& inputs) const {
    std::vector<AxisSamples> axes;
    for (const auto& [axis, resizing] : resized_axes(inputs))
      axes.push_back({axis, resampling_.sample(resizing)});
    return axes;
  }

 private:
  enum class Aspect { Stretch, NotLarger, NotSmaller };

  struct Target {
    Dim size;
    /// 0 if it is the ratio of the sizes.
    double scale = 0;
    double crop_start = 0;
    double crop_end = 1;
  };

  /// Resize-11 has an empty tensor where later versions omit an input.
  static bool is_given(const Operands& inputs, size_t input) {
    return inputs.has(input) && product(inputs.dims(input)) != 0;
  }

  /// A target for each axis of the input.
  std::vector<Target> resolve(const Operands& inputs) const {
    const Dims& dims = inputs.dims(0);
    const Shape axes = axes_.empty() ? all_axes(dims.size()) : axes_;
    mark_axes(axes, dims.size());
    std::vector<Target> targets;
    for (const Dim& size : dims) targets.push_back({.size = size});
    std::vector<Target*> resized;
    for (const int64_t named : axes) {
      const size_t axis = resolve_axis(named, dims.size());
      resized.push_back(
          &targets[order_ == ChannelOrder::Last ? to_channels_first(dims.size())[axis] : axis]);
    }

    if (is_given(inputs, 3)) {
      apply_sizes(inputs, resized);
    } else {
      apply_scales(inputs, resized);
    }
    if (resampling_.crops() && is_given(inputs, 1) && inputs.knows_values(1)) {
      inputs.require_count(1, 2 * std::ssize(resized));
      const std::vector<double> region = inputs.reals(1);
      for (size_t i = 0; i < resized.size(); ++i) {
        resized[i]->crop_start = region[i];
        resized[i]->crop_end = region[i + resized.size()];
      }
    }
    return targets;
  }

  void apply_scales(const Operands& inputs, const std::vector<Target*>& resized) const {
    const size_t input = is_legacy_ ? 1 : 2;
    const std::vector<double> scales =
        inputs.has(input) ? inputs.reals(input)
                          : std::vector<double>(fixed_scales_.begin(), fixed_scales_.end());
    if (scales.size() != resized.size()) {
      fail(ErrorCode::InvalidModel, "it needs sizes or scales for {} axes, but has {} scales",
           resized.size(), scales.size());
    }
    for (size_t i = 0; i < scales.size(); ++i)
      *resized[i] = {scaled_size(resized[i]->size, scales[i]), scales[i]};
  }

  void apply_sizes(const Operands& inputs, const std::vector<Target*>& resized) const {
    inputs.require_count(3, std::ssize(resized));
    const Dims sizes = inputs.sizes(3);
    if (aspect_ == Aspect::Stretch) {
      for (size_t i = 0; i < sizes.size(); ++i) resized[i]->size = sizes[i];
      return;
    }
    std::vector<double> ratios;
    for (size_t i = 0; i < sizes.size(); ++i) {
      if (!sizes[i].is_number() || !resized[i]->size.is_number()) throw Undecided();
      ratios.push_back(static_cast<double>(sizes[i].number()) /
                       static_cast<double>(resized[i]->size.number()));
    }
    const double scale =
        aspect_ == Aspect::NotLarger ? std::ranges::min(ratios) : std::ranges::max(ratios);
    for (Target* target : resized) {
      *target = {convert_number<int64_t>(scale * static_cast<double>(target->size.number()) + 0.5),
                 scale};
    }
  }

  /// The axes that change, in the order in which they are to be resized.
  std::vector<std::pair<size_t, AxisResizing>> resized_axes(const Operands& inputs) const {
    const std::vector<Target> targets = resolve(inputs);
    const Shape shape = inputs.shape(0);
    if (element_count(shape) == 0)
      fail(ErrorCode::InvalidModel, "an empty tensor cannot be enlarged");
    // Passes along inner axes are the slow ones, so they run where the tensor is smallest: those
    // that shrink go first and from the outside in, those that grow after and from the inside out.
    std::vector<size_t> order;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (targets[axis].size.number() <= shape[axis]) order.push_back(axis);
    }
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (targets[axis].size.number() > shape[axis]) order.push_back(axis);
    }

    std::vector<std::pair<size_t, AxisResizing>> axes;
    for (const size_t axis : order) {
      const Target& target = targets[axis];
      const int64_t size = target.size.number();
      const bool is_cropped = target.crop_start != 0 || target.crop_end != 1;
      if (size == shape[axis] && (target.scale == 0 || target.scale == 1) && !is_cropped) continue;
      const AxisResizing resizing{
          .input = shape[axis],
          .output = size,
          .numerator = target.scale == 0 ? static_cast<double>(size) : target.scale,
          .denominator = target.scale == 0 ? static_cast<double>(shape[axis]) : 1,
          .crop_start = target.crop_start,
          .crop_end = target.crop_end};
      axes.emplace_back(axis, resizing);
    }
    return axes;
  }

  bool is_legacy_;
  ChannelOrder order_;
  Resampling resampling_;
  Shape axes_;
  std::vector<float> fixed_scales_;
  Aspect aspect_;
  float extrapolation_;
};

}  // namespace

OperatorPtr channels_last_resize(const Node& node) {
  return std::make_shared<Resize>(node, ChannelOrder::Last);
}

std::vector<AxisSamples> resize_samples(const Node& node, const Operands& inputs) {
  return Resize(node, ChannelOrder::First).samples(inputs);
}

void register_resize(Registry& registry) {
  registry.add<Resize>("Resize", ChannelOrder::First);
  registry.add<Resize>("Upsample", ChannelOrder::First);
}

}  // namespace kerf::ops
