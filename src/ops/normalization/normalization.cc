#include <cmath>

#include "base/fail.h"
#include "kernels/normalize.h"
#include "kernels/strided_copy.h"
#include "ops/elementwise/broadcast.h"
#include "ops/normalization/rows.h"
#include "ops/registry.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// A scale or a bias, as whole rows to go with the rows of a tensor.
class RowParameter {
 public:
  RowParameter(Preparation& preparation, size_t input, const Shape& shape, size_t axis)
      : input_(input) {
    if (!preparation.has(input)) return;
    const Shape own = preparation.shape(input);
    const size_t length = element_count(shape, axis, shape.size());
    // Usually it is one row already. ONNX allows anything that broadcasts, which is then spelled
    // out.
    const size_t leading = own.size() - std::min(own.size(), shape.size() - axis);
    const bool is_shared = element_count(own, 0, leading) == 1;
    if (is_shared && element_count(own) == length) return;
    Shape spelled = shape;
    if (is_shared) std::fill_n(spelled.begin(), axis, 1);
    stride_ = is_shared ? 0 : length;
    expansion_.emplace(spelled, broadcast_strides(own, spelled), dense_strides(spelled),
                       element_size(preparation.type(input)));
    scratch_ = preparation.reserve_scratch(byte_count(preparation.type(input), spelled));
  }

  /// The first row, or null if the input is omitted.
  template <typename T>
  const T* first_row(const Buffers& buffers) const {
    if (!expansion_) return buffers.in<T>(input_);
    expansion_->run(buffers.team(), buffers.in(input_), buffers.scratch(scratch_));
    return buffers.scratch<T>(scratch_);
  }

  size_t stride() const { return stride_; }

 private:
  size_t input_;
  size_t stride_ = 0;
  std::optional<kernels::StridedCopy> expansion_;
  size_t scratch_ = 0;
};

/// Like kernels::normalize().
void normalize(const kernels::Normalization<double>& task, const double* in, double* out) {
  const size_t count = task.columns;
  const auto size = static_cast<double>(count);
  for (size_t row = 0; row < task.rows; ++row, in += count, out += count) {
    const double mean = task.centres ? rows::sum(in, count) / size : 0;
    const double inverse =
        1 / std::sqrt(rows::sum_of_squares(in, count, mean) / size + task.epsilon);
    for (size_t i = 0; i < count; ++i)
      out[i] = (in[i] - mean) * inverse * task.scale[i] + (task.bias ? task.bias[i] : 0);
    if (task.means) task.means[row] = static_cast<float>(mean);
    if (task.inverse_deviations) task.inverse_deviations[row] = static_cast<float>(inverse);
  }
}

/// Normalizes over the axes from `axis` on, by the standard deviation or by the root mean square.
class LayerNormalization final : public Operator {
 public:
  explicit LayerNormalization(const Node& node)
      : Operator({.overwritable = {0}, .widens = true}),
        centres_(node.is("LayerNormalization")),
        axis_(node.attributes.integer("axis", -1)),
        epsilon_(node.attributes.real("epsilon", 1e-5F)) {
    if (!centres_ && node.outputs().size() > 2)
      fail(ErrorCode::InvalidModel, "it has at most 2 outputs; export the model again");
  }

  void infer(Inference& inference) const override {
    if (!centres_) {
      for (const ElementType type : {inference.type(0), inference.type(1)}) {
        if (type != ElementType::Undefined && !is_floating(type)) fail_on_type(type);
      }
      inference.output().type = inference.type(1);
    }
    for (size_t i = 1; i < inference.output_count(); ++i)
      inference.output(i).type = ElementType::Float32;
    Dims dims = inference.dims(0);
    inference.output().dims = dims;
    std::fill(dims.begin() + static_cast<ptrdiff_t>(resolve_axis(axis_, dims.size())), dims.end(),
              1);
    for (size_t i = 1; i < inference.output_count(); ++i) inference.output(i).dims = dims;
    for (const size_t input : {1, 2}) {
      if (inference.has(input)) require_broadcastable(inference.dims(input), inference.dims(0));
    }
  }

  double flops_per_output(const Operands& /*inputs*/) const override { return centres_ ? 8 : 4; }

  Kernel prepare(Preparation& preparation) const override {
    rows::require_one_type(preparation);
    return visit_float(preparation.type(0),
                       [&]<typename T>(T) { return typed_kernel<T>(preparation); });
  }

 private:
  template <typename T>
  Kernel typed_kernel(Preparation& preparation) const {
    const Shape shape = preparation.shape(0);
    const size_t axis = resolve_axis(axis_, shape.size());
    const size_t count = element_count(shape, 0, axis);
    const size_t length = element_count(shape, axis, shape.size());
    const RowParameter scale(preparation, 1, shape, axis);
    const RowParameter bias(preparation, 2, shape, axis);
    return [=, epsilon = epsilon_, centres = centres_](const Buffers& buffers) {
      const T* scales = scale.first_row<T>(buffers);
      const T* biases = bias.first_row<T>(buffers);
      float* means = centres ? buffers.out<float>(1) : nullptr;
      auto* inverse_deviations = buffers.out<float>(centres ? 2 : 1);
      buffers.team().for_ranges(count, 3 * length, [&](size_t begin, size_t end) {
        const size_t together = scale.stride() == 0 && bias.stride() == 0 ? end - begin : 1;
        for (size_t row = begin; row < end; row += together) {
          const kernels::Normalization<T> task{
              .rows = together,
              .columns = length,
              .scale = scales + row * scale.stride(),
              .bias = biases + row * bias.stride(),
              .epsilon = epsilon,
              .centres = centres,
              .means = means ? means + row : nullptr,
              .inverse_deviations = inverse_deviations ? inverse_deviations + row : nullptr};
          normalize(task, buffers.in<T>(0) + row * length, buffers.out<T>() + row * length);
        }
      });
    };
  }

  bool centres_;
  int64_t axis_;
  float epsilon_;
};

std::vector<Value*> mean_variance_normalization(Composer& composer) {
  Value* input = composer.input(0);
  const ElementType type = composer.inputs().type(0);
  if (type == ElementType::Undefined) throw Undecided();
  Value* x = is_narrow_float(type) ? composer.cast(input, ElementType::Float32) : input;
  Value* axes =
      composer.integers(composer.attributes().find<Shape>("axes").value_or(Shape{0, 2, 3}));
  Value* centred = composer.add("Sub", {x, composer.add("ReduceMean", {x, axes})});
  Value* variance = composer.add("ReduceMean", {composer.add("Mul", {centred, centred}), axes});
  Value* epsilon = composer.number(composer.attributes().real("epsilon", 1e-9F), x);
  Value* deviation = composer.add("Add", {composer.add("Sqrt", {variance}), epsilon});
  Value* result = composer.add("Div", {centred, deviation});
  return {x == input ? result : composer.cast(result, type)};
}

}  // namespace

void register_normalization(Registry& registry) {
  registry.add<LayerNormalization>("LayerNormalization");
  registry.add<LayerNormalization>("RMSNormalization");
  registry.add<LayerNormalization>({"", "SimplifiedLayerNormalization", 2, 2});
  registry.add_composite("MeanVarianceNormalization", mean_variance_normalization);
}

}  // namespace kerf::ops
