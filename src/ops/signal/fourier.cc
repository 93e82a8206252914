// DFT and STFT. The last axis of their tensors holds a real part, and maybe an imaginary one.
#include <algorithm>

#include "base/arithmetic.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "ops/signal/fft.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// A batch of transforms. Signal (i, j) starts at `i * outer_stride + j * inner_stride` in the
/// input. Strides count samples, of one or two numbers each.
struct Signals {
  bool is_complex;
  size_t outer;
  size_t inner;
  size_t outer_stride;
  size_t inner_stride;
  size_t sample_stride;
  /// The samples that each has. It is cut, or padded with zeros, to `length`.
  size_t samples;
  size_t length;
  /// The output is [outer, bins, inner] if this is set, and else [outer, inner, bins].
  bool interleaves = false;
  size_t bins;
  bool is_inverse = false;
  /// The input that has a factor for each sample, if any.
  std::optional<size_t> window = {};
};

/// Transforms one signal at a time. A real inverse is given only the lower half of its spectrum.
template <typename T>
class Transform {
 public:
  Transform(const Signals& signals, Preparation& preparation)
      : signals_(signals),
        in_parts_(signals.is_complex ? 2 : 1),
        out_parts_(preparation.output().shape.back()),
        fft_(signals.length, !signals.is_complex),
        scratch_(preparation.reserve_scratch(
            checked_multiply(preparation.threads() * sizeof(Complex), fft_.buffer_size()))) {}

  void operator()(const Buffers& buffers) const {
    constexpr size_t kSamplesPerTask = 4096;
    const size_t count = signals_.outer * signals_.inner;
    const size_t per_task = ceil_divide(kSamplesPerTask, signals_.length);
    buffers.team().for_each(ceil_divide(count, per_task), [&](size_t task, size_t member) {
      Complex* buffer = buffers.scratch<Complex>(scratch_) + member * fft_.buffer_size();
      for (size_t i = task * per_task; i < std::min(count, (task + 1) * per_task); ++i) {
        load(buffers, i / signals_.inner, i % signals_.inner, buffer);
        fft_.transform(buffer);
        store(buffer, i / signals_.inner, i % signals_.inner, buffers.out<T>());
      }
    });
  }

 private:
  /// The inverse transform is the forward one between two conjugations.
  double imaginary_sign() const { return signals_.is_inverse ? -1 : 1; }

  void load(const Buffers& buffers, size_t outer, size_t inner, Complex* buffer) const {
    const size_t length = signals_.length;
    const bool is_half = out_parts_ == 1;
    const size_t samples = std::min(signals_.samples, is_half ? length / 2 + 1 : length);
    const size_t first = outer * signals_.outer_stride + inner * signals_.inner_stride;
    const T* const window = signals_.window ? buffers.in<T>(*signals_.window) : nullptr;
    for (size_t i = 0; i < samples; ++i) {
      const T* sample = buffers.in<T>(0) + (first + i * signals_.sample_stride) * in_parts_;
      buffer[i] = Complex(sample[0], in_parts_ == 2 ? sample[1] * imaginary_sign() : 0);
      if (window) buffer[i] *= window[i];
    }
    std::fill(buffer + samples, buffer + length, 0);
    if (!is_half) return;
    for (size_t i = length / 2 + 1; i < length; ++i) buffer[i] = std::conj(buffer[length - i]);
  }

  void store(const Complex* buffer, size_t outer, size_t inner, T* out) const {
    const double scale = signals_.is_inverse ? 1 / static_cast<double>(signals_.length) : 1;
    const size_t stride = signals_.interleaves ? signals_.inner : 1;
    const size_t first = outer * signals_.inner * signals_.bins +
                         (signals_.interleaves ? inner : inner * signals_.bins);
    for (size_t i = 0; i < signals_.bins; ++i) {
      T* bin = out + (first + i * stride) * out_parts_;
      bin[0] = static_cast<T>(buffer[i].real() * scale);
      if (out_parts_ == 2) bin[1] = static_cast<T>(buffer[i].imag() * scale * imaginary_sign());
    }
  }

  Signals signals_;
  size_t in_parts_;
  size_t out_parts_;
  Fft fft_;
  size_t scratch_;
};

Kernel transform_kernel(const Signals& signals, Preparation& preparation) {
  return visit_float(preparation.type(0),
                     [&]<typename T>(T) -> Kernel { return Transform<T>(signals, preparation); });
}

void check_parts(const Dim& parts, bool must_be_real) {
  if (differ(parts, 1) && differ(parts, 2)) {
    fail(ErrorCode::InvalidModel,
         "the signal's last axis must have size 1 for real numbers, or 2 for complex ones");
  }
  if (must_be_real && differ(parts, 1)) {
    fail(ErrorCode::InvalidModel, "a complex signal has no one-sided spectrum; set onesided to 0");
  }
}

/// The value of an input of one element, as far as it is known.
Dim scalar(const Operands& inputs, size_t input) {
  inputs.require_count(input, 1);
  return inputs.sizes(input)[0];
}

void require_positive(const Dim& size, std::string_view name) {
  if (size.is_number() && size.number() < 1) {
    fail(ErrorCode::InvalidModel, "its {} is {}, but must be positive", name, size.number());
  }
}

class Dft final : public Operator {
 public:
  explicit Dft(const Node& node)
      : Operator({.shaping = {1, 2}, .widens = true}),
        axis_(node.attributes.integer("axis", node.opset < 20 ? 1 : -2)),
        is_inverse_(node.attributes.flag("inverse")),
        is_one_sided_(node.attributes.flag("onesided")) {}

  void infer(Inference& inference) const override {
    Dims dims = inference.dims(0);
    inference.output().dims = unknown_dims(dims.size());
    const size_t axis = axis_of(inference);
    const bool halves = is_one_sided_ && !is_inverse_;
    check_parts(dims.back(), halves);
    const Dim length = length_of(inference);
    require_positive(length, "length");
    dims[axis] = halves ? floor_divide(length, 2) + 1 : length;
    dims.back() = is_one_sided_ && is_inverse_ ? 1 : 2;
    inference.output().dims = dims;
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape shape = preparation.shape(0);
    const size_t axis = axis_of(preparation);
    const size_t inner = element_count(shape, axis + 1, shape.size() - 1);
    const auto samples = static_cast<size_t>(shape[axis]);
    return transform_kernel({.is_complex = shape.back() == 2,
                             .outer = element_count(shape, 0, axis),
                             .inner = inner,
                             .outer_stride = samples * inner,
                             .inner_stride = 1,
                             .sample_stride = inner,
                             .samples = samples,
                             .length = static_cast<size_t>(length_of(preparation).number()),
                             .interleaves = true,
                             .bins = static_cast<size_t>(preparation.output().shape[axis]),
                             .is_inverse = is_inverse_},
                            preparation);
  }

 private:
  size_t axis_of(const Operands& inputs) const {
    const size_t axis = resolve_axis(inputs.has(2) ? inputs.integer(2) : axis_, inputs.rank(0));
    if (axis + 1 == inputs.rank(0)) {
      fail(ErrorCode::InvalidModel, "its axis must not be the last, which holds a number's parts");
    }
    return axis;
  }

  Dim length_of(const Operands& inputs) const {
    if (inputs.has(1)) return scalar(inputs, 1);
    const Dim& size = inputs.dims(0)[axis_of(inputs)];
    return is_one_sided_ && is_inverse_ ? (size - 1) * 2 : size;
  }

  int64_t axis_;
  bool is_inverse_;
  bool is_one_sided_;
};

class Stft final : public Operator {
 public:
  explicit Stft(const Node& node)
      : Operator({.shaping = {1, 3}, .widens = true}),
        is_one_sided_(node.attributes.flag("onesided", true)) {}

  void infer(Inference& inference) const override {
    inference.output().dims = unknown_dims(4);
    const Dims& signal = inference.dims(0);
    // PyTorch exports real signals without their last axis.
    if (signal.size() != 2 && signal.size() != 3) {
      fail(ErrorCode::InvalidModel, "its signal must be [batch, samples, 1 or 2]");
    }
    if (signal.size() == 3) check_parts(signal[2], is_one_sided_);
    const Dim step = scalar(inference, 1);
    const Dim length = length_of(inference);
    require_positive(step, "frame_step");
    require_positive(length, "frame length");
    if (inference.has(2)) inference.require_count(2, length);
    const Dim rest = signal[1] - length;
    if (is_negative(rest)) {
      fail(ErrorCode::InvalidModel, "the signal is shorter than a frame of {}; pad it",
           length.to_string());
    }
    inference.output().dims = Dims{signal[0], floor_divide(rest, step) + 1,
                                   is_one_sided_ ? floor_divide(length, 2) + 1 : length, 2};
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape& out = preparation.output().shape;
    const auto length = static_cast<size_t>(length_of(preparation).number());
    return transform_kernel({.is_complex = preparation.rank(0) == 3 && preparation.shape(0)[2] == 2,
                             .outer = static_cast<size_t>(out[0]),
                             .inner = static_cast<size_t>(out[1]),
                             .outer_stride = static_cast<size_t>(preparation.shape(0)[1]),
                             .inner_stride = static_cast<size_t>(preparation.integer(1)),
                             .sample_stride = 1,
                             .samples = length,
                             .length = length,
                             .bins = static_cast<size_t>(out[2]),
                             .window = 2},
                            preparation);
  }

 private:
  static Dim length_of(const Operands& inputs) {
    if (inputs.has(3)) return scalar(inputs, 3);
    return inputs.has(2) ? product(inputs.dims(2)) : inputs.dims(0)[1];
  }

  bool is_one_sided_;
};

}  // namespace

void register_fourier(Registry& registry) {
  registry.add<Dft>("DFT");
  registry.add<Stft>("STFT");
}

}  // namespace kerf::ops
