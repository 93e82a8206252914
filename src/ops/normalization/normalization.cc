#include <cmath>

#include "base/fail.h"
#include "kernels/arithmetic.h"
#include "kernels/normalize.h"
#include "kernels/strided_copy.h"
#include "ops/elementwise/broadcast.h"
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
                       sizeof(float));
    scratch_ = preparation.reserve_scratch(byte_count(ElementType::Float32, spelled));
  }

  /// The first row, or null if the input is omitted.
  const float* rows(const Buffers& buffers) const {
    if (!expansion_) return buffers.in<float>(input_);
    expansion_->run(buffers.team(), buffers.in(input_), buffers.scratch(scratch_));
    return buffers.scratch<float>(scratch_);
  }

  size_t stride() const { return stride_; }

 private:
  size_t input_;
  size_t stride_ = 0;
  std::optional<kernels::StridedCopy> expansion_;
  size_t scratch_ = 0;
};

class LayerNormalization final : public Operator {
 public:
  explicit LayerNormalization(const Node& node)
      : Operator({.overwritable = {0}, .widens = true}),
        axis_(node.attributes.integer("axis", -1)),
        epsilon_(node.attributes.real("epsilon", 1e-5F)) {}

  void infer(Inference& inference) const override {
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

  double flops_per_output(const Operands& /*inputs*/) const override { return 8; }

  Kernel prepare(Preparation& preparation) const override {
    if (preparation.type(0) != ElementType::Float32) fail_on_type(preparation.type(0));
    const Shape shape = preparation.shape(0);
    const size_t axis = resolve_axis(axis_, shape.size());
    const size_t rows = element_count(shape, 0, axis);
    const size_t length = element_count(shape, axis, shape.size());
    const RowParameter scale(preparation, 1, shape, axis);
    const RowParameter bias(preparation, 2, shape, axis);
    return [=, epsilon = epsilon_](const Buffers& buffers) {
      const float* scales = scale.rows(buffers);
      const float* biases = bias.rows(buffers);
      buffers.team().for_ranges(rows, 3 * length, [&](size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row) {
          const kernels::Moments moments = kernels::normalize(
              buffers.in<float>(0) + row * length, scales + row * scale.stride(),
              biases + row * bias.stride(), epsilon, buffers.out<float>() + row * length, length);
          if (buffers.out(1)) buffers.out<float>(1)[row] = moments.mean;
          if (buffers.out(2)) buffers.out<float>(2)[row] = moments.inverse_deviation;
        }
      });
    };
  }

 private:
  int64_t axis_;
  float epsilon_;
};

class BatchNormalization final : public Operator {
 public:
  explicit BatchNormalization(const Node& node)
      : Operator({.overwritable = {0}, .widens = true}),
        epsilon_(node.attributes.real("epsilon", 1e-5F)),
        is_training_(node.attributes.flag("training_mode") || node.outputs().size() > 1) {}

  void infer(Inference& inference) const override {
    const Dims& dims = inference.dims(0);
    inference.output().dims = dims;
    for (size_t input = 1; input < 5; ++input)
      inference.require_count(input, dims.size() < 2 ? Dim(1) : dims[1]);
    for (size_t i = 1; i < inference.output_count(); ++i)
      inference.output(i).dims = inference.dims(3);
  }

  double flops_per_output(const Operands& /*inputs*/) const override { return 2; }

  Kernel prepare(Preparation& preparation) const override {
    if (is_training_)
      fail(ErrorCode::Unsupported, "it is in training mode; export the model in evaluation mode");
    for (const Facts* input : preparation.all()) {
      if (input->type != ElementType::Float32) fail_on_type(input->type);
    }
    const Shape shape = preparation.shape(0);
    const size_t channels = preparation.count(1);
    const size_t plane = element_count(shape, std::min<size_t>(shape.size(), 2), shape.size());
    const size_t planes = preparation.count(0) / plane;
    return [=, epsilon = epsilon_](const Buffers& buffers) {
      buffers.team().for_ranges(planes, plane + 16, [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i) {
          const auto parameter = [&](size_t input) {
            return buffers.in<float>(input)[i % channels];
          };
          const float scale = parameter(1) / std::sqrt(parameter(4) + epsilon);
          const float shift = parameter(2) - parameter(3) * scale;
          kernels::scale_and_shift(buffers.in<float>(0) + i * plane, {&scale, true}, {&shift, true},
                                   buffers.out<float>() + i * plane, plane);
        }
      });
    };
  }

 private:
  float epsilon_;
  bool is_training_;
};

}  // namespace

void register_normalization(Registry& registry) {
  registry.add<LayerNormalization>("LayerNormalization");
  registry.add<BatchNormalization>("BatchNormalization");
}

}  // namespace kerf::ops
