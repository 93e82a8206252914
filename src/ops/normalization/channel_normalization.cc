#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "kernels/arithmetic.h"
#include "kernels/functions.h"
#include "ops/lines.h"
#include "ops/normalization/group_statistics.h"
#include "ops/normalization/rows.h"
#include "ops/registry.h"
#include "tensor/shape.h"

namespace kerf::ops {
namespace {

struct Statistics {
  double mean;
  double variance;
};

/// Of `runs` runs of `length` elements, whose starts lie `stride` apart.
template <typename T>
Statistics measure(const T* in, size_t length, size_t runs = 1, size_t stride = 0) {
  const auto count = static_cast<double>(runs * length);
  double sum = 0;
  for (size_t i = 0; i < runs; ++i) sum += rows::sum(in + i * stride, length);
  double squares = 0;
  for (size_t i = 0; i < runs; ++i)
    squares += rows::sum_of_squares(in + i * stride, length, static_cast<T>(sum / count));
  return {.mean = sum / count, .variance = squares / count};
}

/// Normalizes one plane, with the scale and the bias that the inputs have at `parameter`.
template <typename T>
void normalize_plane(const Buffers& buffers, size_t plane, size_t size, size_t parameter,
                     const Statistics& statistics, float epsilon) {
  const double scale = buffers.in<T>(1)[parameter] / std::sqrt(statistics.variance + epsilon);
  const double shift = buffers.in<T>(2)[parameter] - statistics.mean * scale;
  rows::scale_and_shift(buffers.in<T>(0) + plane * size, static_cast<T>(scale),
                        static_cast<T>(shift), buffers.out<T>() + plane * size, size);
}

const Dim& channels_of(const Dims& dims) {
  if (dims.size() < 2) fail(ErrorCode::InvalidModel, "its input must have a batch and channels");
  return dims[1];
}

class BatchNormalization final : public Operator {
 public:
  explicit BatchNormalization(const Node& node)
      : Operator({.overwritable = {0}, .widens = true}),
        epsilon_(node.attributes.real("epsilon", 1e-5F)),
        momentum_(node.attributes.real("momentum", 0.9F)),
        is_spatial_(node.attributes.flag("spatial", true)),
        is_training_(node.attributes.flag("training_mode")) {
    for (size_t i = 1; i < node.outputs().size(); ++i) {
      if (!node.output(i)) continue;
      if (node.opset >= 14 && !is_training_)
        fail(ErrorCode::InvalidModel, "it gives statistics only if its training_mode is set");
      is_training_ = true;
    }
  }

  void infer(Inference& inference) const override {
    const Dims& dims = inference.dims(0);
    inference.output().dims = dims;
    const size_t end = plane_axis(inference);
    const Dim channels = end < 2 ? Dim(1) : product(std::span(dims).subspan(1, end - 1));
    for (size_t input = 1; input < 5; ++input) inference.require_count(input, channels);
    for (size_t i = 1; i < inference.output_count(); ++i)
      inference.output(i).dims = inference.dims(3);
  }

  double flops_per_output(const Operands& /*inputs*/) const override { return 2; }

  Kernel prepare(Preparation& preparation) const override {
    rows::require_one_type(preparation);
    const Shape shape = preparation.shape(0);
    const size_t batch = shape.empty() ? 1 : static_cast<size_t>(shape[0]);
    const size_t channels = preparation.count(1);
    const size_t size = element_count(shape, plane_axis(preparation), shape.size());
    return visit_float(preparation.type(0), [&]<typename T>(T) {
      return is_training_ ? training_kernel<T>(batch, channels, size)
                          : inference_kernel<T>(batch, channels, size);
    });
  }

 private:
  /// The first of the axes along which the parameters do not vary. MXNet clears `spatial` even
  /// though its parameters are per channel.
  size_t plane_axis(const Operands& inputs) const {
    return is_spatial_ || inputs.rank(1) == 1 ? std::min<size_t>(inputs.rank(0), 2)
                                              : inputs.rank(0);
  }

  template <typename T>
  Kernel inference_kernel(size_t batch, size_t channels, size_t size) const {
    return [=, epsilon = epsilon_](const Buffers& buffers) {
      buffers.team().for_ranges(batch * channels, size + 16, [&](size_t begin, size_t end) {
        for (size_t plane = begin; plane < end; ++plane) {
          const size_t channel = plane % channels;
          normalize_plane<T>(buffers, plane, size, channel,
                             {buffers.in<T>(3)[channel], buffers.in<T>(4)[channel]}, epsilon);
        }
      });
    };
  }

  template <typename T>
  Kernel training_kernel(size_t batch, size_t channels, size_t size) const {
    return [=, epsilon = epsilon_, momentum = double{momentum_}](const Buffers& buffers) {
      buffers.team().for_ranges(channels, 3 * batch * size, [&](size_t begin, size_t end) {
        for (size_t channel = begin; channel < end; ++channel) {
          const Statistics found =
              measure(buffers.in<T>(0) + channel * size, size, batch, channels * size);
          for (size_t image = 0; image < batch; ++image)
            normalize_plane<T>(buffers, image * channels + channel, size, channel, found, epsilon);
          const std::array<double, 4> results = {
              std::lerp(found.mean, double{buffers.in<T>(3)[channel]}, momentum),
              std::lerp(found.variance, double{buffers.in<T>(4)[channel]}, momentum), found.mean,
              found.variance};
          for (size_t i = 0; i < results.size(); ++i) {
            if (T* out = buffers.out<T>(i + 1)) out[channel] = static_cast<T>(results[i]);
          }
        }
      });
    };
  }

  float epsilon_;
  float momentum_;
  /// If not, as opset 7 allows, each element of an image has parameters of its own.
  bool is_spatial_;
  bool is_training_;
};

/// Also InstanceNormalization, where each channel is a group.
class GroupNormalization final : public Operator {
 public:
  explicit GroupNormalization(const Node& node)
      : Operator({.overwritable = {0}, .widens = true}),
        epsilon_(node.attributes.real("epsilon", 1e-5F)),
        grouping_(Grouping::of(node)) {}

  void infer(Inference& inference) const override {
    inference.output().dims = inference.dims(0);
    grouping_.check(inference, channels_of(inference.dims(0)));
  }

  double flops_per_output(const Operands& /*inputs*/) const override { return 6; }

  Kernel prepare(Preparation& preparation) const override {
    const Shape shape = preparation.shape(0);
    const auto channels = static_cast<size_t>(shape[1]);
    const size_t members = channels / grouping_.groups.value_or(shape[1]);
    const size_t groups = shape[0] * channels / members;
    const size_t size = element_count(shape, 2, shape.size());
    const size_t sharing = grouping_.scales_groups ? members : 1;
    return visit_float(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [=, epsilon = epsilon_](const Buffers& buffers) {
        buffers.team().for_ranges(groups, 3 * members * size, [&](size_t begin, size_t end) {
          for (size_t first = begin * members; first < end * members; first += members) {
            const Statistics found = measure(buffers.in<T>(0) + first * size, members * size);
            for (size_t plane = first; plane < first + members; ++plane)
              normalize_plane<T>(buffers, plane, size, plane % channels / sharing, found, epsilon);
          }
        });
      };
    });
  }

 private:
  float epsilon_;
  Grouping grouping_;
};

class LocalResponseNormalization final : public Operator {
 public:
  explicit LocalResponseNormalization(const Node& node)
      : Operator({.widens = true}),
        size_(node.attributes.required<int64_t>("size")),
        alpha_(node.attributes.real("alpha", 1e-4F)),
        beta_(node.attributes.real("beta", 0.75F)),
        bias_(node.attributes.real("bias", 1)) {
    if (size_ < 1) fail(ErrorCode::InvalidModel, "its size is {}, but must be positive", size_);
  }

  void infer(Inference& inference) const override {
    channels_of(inference.dims(0));
    inference.output().dims = inference.dims(0);
  }

 private:
  /// `in` and `out` point to the plane of `channel`.
  template <typename T>
  void normalize(const T* in, int64_t channel, int64_t channels, int64_t pixels, T* out) const {
    std::fill_n(out, pixels, 0);
    const int64_t last = std::min(size_ / 2, channels - 1 - channel);
    const int64_t first = -std::min((size_ - 1) / 2, channel);
    if constexpr (std::is_same_v<T, float>) {
      if (bias_ > 0 && alpha_ >= 0) {
        normalize_in_vectors(in, in + first * pixels, last - first + 1, pixels, out);
        return;
      }
    }
    for (int64_t offset = first; offset <= last; ++offset) {
      const T* neighbour = in + offset * pixels;
      for (int64_t i = 0; i < pixels; ++i) out[i] += neighbour[i] * neighbour[i];
    }
    const T weight = alpha_ / static_cast<T>(size_);
    for (int64_t i = 0; i < pixels; ++i)
      out[i] = in[i] / std::pow(bias_ + weight * out[i], T{beta_});
  }

  /// Takes the power by way of a logarithm, so its base must be positive. `out` holds zeros.
  void normalize_in_vectors(const float* in, const float* neighbours, size_t planes, size_t pixels,
                            float* out) const {
    using kernels::Arithmetic;
    const kernels::Operand terms{.data = neighbours, .row_stride = pixels};
    const float weight = alpha_ / static_cast<float>(size_);
    const float exponent = -beta_;
    kernels::multiply_add(terms, terms, {out}, {out, 0, planes, pixels});
    kernels::scale_and_shift(out, {&weight, true}, {&bias_, true}, out, pixels);
    kernels::evaluate({kernels::Function::Kind::Logarithm}, out, out, pixels);
    kernels::combine(Arithmetic::Multiply, {out}, {&exponent, true}, out, pixels);
    kernels::activate({kernels::Activation::Kind::Exp}, out, out, pixels);
    kernels::combine(Arithmetic::Multiply, {in}, {out}, out, pixels);
  }

  // Below the template that its lambda calls, or Clang 16 fails to instantiate that.
  Kernel prepare(Preparation& preparation) const override {
    const Shape shape = preparation.shape(0);
    const auto pixels = static_cast<int64_t>(element_count(shape, 2, shape.size()));
    return visit_float(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [=, *this](const Buffers& buffers) {
        buffers.team().for_ranges(shape[0] * shape[1], 16 * pixels, [&](size_t begin, size_t end) {
          for (size_t plane = begin; plane < end; ++plane) {
            normalize(buffers.in<T>(0) + plane * pixels, static_cast<int64_t>(plane) % shape[1],
                      shape[1], pixels, buffers.out<T>() + plane * pixels);
          }
        });
      };
    });
  }

  int64_t size_;
  float alpha_;
  float beta_;
  float bias_;
};

class LpNormalization final : public Operator {
 public:
  explicit LpNormalization(const Node& node)
      : Operator({.overwritable = {0}, .widens = true}),
        axis_(node.attributes.integer("axis", -1)),
        power_(node.attributes.integer("p", 2)) {
    if (power_ != 1 && power_ != 2)
      fail(ErrorCode::InvalidModel, "its p is {}, but must be 1 or 2", power_);
  }

  void infer(Inference& inference) const override {
    resolve_axis(axis_, inference.rank(0));
    inference.output().dims = inference.dims(0);
  }

 private:
  template <typename T>
  static void normalize(const T* in, size_t end, size_t step, bool squares, T* out) {
    // In units of the largest magnitude, the sum can neither overflow nor vanish.
    T unit = 0;
    for (size_t i = 0; i < end; i += step) unit = std::max(unit, std::abs(in[i]));
    if (unit == 0 || std::isinf(unit)) unit = 1;
    double sum = 0;
    for (size_t i = 0; i < end; i += step) {
      const T magnitude = std::abs(in[i]) / unit;
      sum += squares ? magnitude * magnitude : magnitude;
    }
    const auto norm = static_cast<T>(squares ? std::sqrt(sum) : sum);
    for (size_t i = 0; i < end; i += step) out[i] = norm == 0 ? 0 : in[i] / unit / norm;
  }

  // Below the template that its lambda calls, or Clang 16 fails to instantiate that.
  Kernel prepare(Preparation& preparation) const override {
    const Lines lines(preparation.shape(0), resolve_axis(axis_, preparation.rank(0)));
    return visit_float(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [=, squares = power_ == 2](const Buffers& buffers) {
        buffers.team().for_ranges(lines.count(), 8 * lines.length, [&](size_t begin, size_t end) {
          for (size_t line = begin; line < end; ++line) {
            const size_t offset = lines.start(line);
            normalize(buffers.in<T>(0) + offset, lines.length * lines.stride, lines.stride, squares,
                      buffers.out<T>() + offset);
          }
        });
      };
    });
  }

  int64_t axis_;
  int64_t power_;
};

}  // namespace

void register_channel_normalization(Registry& registry) {
  registry.add<BatchNormalization>("BatchNormalization");
  registry.add<GroupNormalization>("GroupNormalization");
  registry.add<GroupNormalization>("InstanceNormalization");
  registry.add<LocalResponseNormalization>("LRN");
  registry.add<LpNormalization>("LpNormalization");
}

}  // namespace kerf::ops
