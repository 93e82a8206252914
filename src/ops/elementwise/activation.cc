#include "ops/elementwise/activation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/fail.h"
#include "kernels/arithmetic.h"
#include "ops/elementwise/broadcast.h"
#include "ops/registry.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

using kernels::Activation;
using Kind = Activation::Kind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <typename T>
T clip(T x, T low, T high) {
  return std::min(std::max(x, low), high);
}

/// For float64 and integers, which have no vector kernel.
double activate_precisely(const Activation& activation, double x) {
  const double alpha = activation.alpha;
  const double beta = activation.beta;
  switch (activation.kind) {
    case Kind::None: break;
    case Kind::Clamp: return clip(x, alpha, beta);
    case Kind::LeakyRelu: return x < 0 ? alpha * x : x;
    case Kind::HardSigmoid: return clip(alpha * x + beta, 0.0, 1.0);
    case Kind::HardSwish: return x * clip(alpha * x + beta, 0.0, 1.0);
    case Kind::Sigmoid: return 1 / (1 + std::exp(-x));
    case Kind::Swish: return x / (1 + std::exp(-alpha * x));
    case Kind::Tanh: return std::tanh(x);
    case Kind::Gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Kind::GeluTanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case Kind::Exp: return std::exp(x);
    case Kind::Erf: return std::erf(x);
    case Kind::Sqrt: return std::sqrt(x);
  }
  return x;
}

void activate_all(const Activation& activation, const Buffers& buffers, size_t count) {
  buffers.team().for_ranges(count, 2, [&](size_t begin, size_t end) {
    kernels::activate(activation, buffers.in<float>(0) + begin, buffers.out<float>() + begin,
                      end - begin);
  });
}

class Activate final : public UnaryOperator {
 public:
  explicit Activate(const Activation& activation) : activation_(activation) {}

  void infer(Inference& inference) const override {
    inference.output().type = inference.type(0);
    UnaryOperator::infer(inference);
  }

  Kernel prepare(Preparation& preparation) const override {
    const Activation activation = activation_;
    const ElementType type = preparation.type(0);
    if (type == ElementType::Float32) {
      return [activation, count = preparation.count(0)](const Buffers& buffers) {
        activate_all(activation, buffers, count);
      };
    }
    if (is_integer(type) && activation.kind == Kind::Clamp) {  // Only Relu takes integers.
      return visit_among<int8_t, int16_t, int32_t, int64_t>(type, [&]<typename T>(T) {
        return map_kernel<T>(preparation, [](T x) { return std::max<T>(x, 0); });
      });
    }
    return visit_number(type, [&]<typename T>(T) {  // Erf took integers before opset 13.
      return map_kernel<T>(
          preparation, [=](T x) { return activate_precisely(activation, static_cast<double>(x)); });
    });
  }

  std::optional<Activation> as_activation(const Operands& /*inputs*/) const override {
    return activation_;
  }

 private:
  Activation activation_;
};

/// Clip from opset 11, where the bounds are inputs.
class Clip final : public UnaryOperator {
 public:
  void infer(Inference& inference) const override {
    for (const size_t bound : {1, 2}) {
      if (inference.has(bound)) inference.require_count(bound, 1);
    }
    UnaryOperator::infer(inference);
  }

  Kernel prepare(Preparation& preparation) const override {
    return visit_number(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [count = preparation.count(0)](const Buffers& buffers) {
        using Limits = std::numeric_limits<T>;
        const T least =
            Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::lowest();
        const T most = Limits::has_infinity ? Limits::infinity() : Limits::max();
        const T low = buffers.in<T>(1) ? *buffers.in<T>(1) : least;
        const T high = buffers.in<T>(2) ? *buffers.in<T>(2) : most;
        if constexpr (std::is_same_v<T, float>) {
          activate_all({Kind::Clamp, low, high}, buffers, count);
        } else {
          std::transform(buffers.in<T>(0), buffers.in<T>(0) + count, buffers.out<T>(),
                         [=](T x) { return clip(x, low, high); });
        }
      };
    });
  }

  std::optional<Activation> as_activation(const Operands& inputs) const override {
    for (const size_t bound : {1, 2}) {
      if (inputs.has(bound) && !inputs.knows_values(bound)) return std::nullopt;
    }
    return Activation{Kind::Clamp, inputs.has(1) ? static_cast<float>(inputs.real(1)) : -kInfinity,
                      inputs.has(2) ? static_cast<float>(inputs.real(2)) : kInfinity};
  }
};

/// GeGLU and SwiGLU: the activation of the first input, times the second.
class Gate final : public Operator {
 public:
  explicit Gate(const Activation& activation)
      : Operator({.overwritable = {0, 1}, .elementwise = true, .widens = true}),
        activation_(activation) {}

  void infer(Inference& inference) const override {
    inference.output().dims = inference[0].dims;
    const Dims& gate = inference.dims(0);
    const Dims& value = inference.dims(1);
    if (!may_match(gate, value)) {
      fail(ErrorCode::InvalidModel, "A and B must have one shape, but have {} and {}",
           format_dims(gate), format_dims(value));
    }
  }

  Kernel prepare(Preparation& preparation) const override {
    return visit_float(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [activation = activation_, count = preparation.count(0)](const Buffers& buffers) {
        buffers.team().for_ranges(count, 3, [&](size_t begin, size_t end) {
          apply(activation, buffers.in<T>(0) + begin, buffers.in<T>(1) + begin,
                buffers.out<T>() + begin, end - begin);
        });
      };
    });
  }

 private:
  static void apply(const Activation& activation, const float* gate, const float* value, float* out,
                    size_t count) {
    std::array<float, 1024> block;  // `out` may be `value`, so it cannot hold the activations.
    for (size_t first = 0; first < count; first += block.size()) {
      const size_t size = std::min(block.size(), count - first);
      kernels::activate(activation, gate + first, block.data(), size);
      kernels::combine(kernels::Arithmetic::Multiply, {block.data()}, {value + first}, out + first,
                       size);
    }
  }

  static void apply(const Activation& activation, const double* gate, const double* value,
                    double* out, size_t count) {
    for (size_t i = 0; i < count; ++i) out[i] = activate_precisely(activation, gate[i]) * value[i];
  }

  Activation activation_;
};

Activation gelu_of(const Node& node) {
  return {node.attributes.choice<Kind>("approximate",
                                       {{"none", Kind::Gelu}, {"tanh", Kind::GeluTanh}})};
}

}  // namespace

OperatorPtr activation_operator(const Activation& activation) {
  return std::make_shared<Activate>(activation);
}

void register_activation(Registry& registry) {
  // `alpha` and `beta` are the defaults of the attributes of those names, if the operator has them.
  const auto add = [&](std::string_view op_type, Kind kind, float alpha = 0, float beta = 0) {
    registry.add(op_type, [=](const Node& node) {
      return activation_operator(
          {kind, node.attributes.real("alpha", alpha), node.attributes.real("beta", beta)});
    });
  };
  add("Relu", Kind::Clamp, 0, kInfinity);
  add("LeakyRelu", Kind::LeakyRelu, 0.01F);
  add("HardSigmoid", Kind::HardSigmoid, 0.2F, 0.5F);
  add("HardSwish", Kind::HardSwish, 1.0F / 6, 0.5F);
  add("Sigmoid", Kind::Sigmoid);
  add("Swish", Kind::Swish, 1);
  add("Tanh", Kind::Tanh);
  add("Exp", Kind::Exp);
  add("Erf", Kind::Erf);
  add("Sqrt", Kind::Sqrt);
  registry.add("Gelu", [](const Node& node) { return activation_operator(gelu_of(node)); });
  registry.add("GeGLU", [](const Node& node) { return std::make_shared<Gate>(gelu_of(node)); });
  registry.add("SwiGLU", [](const Node& node) {
    return std::make_shared<Gate>(Activation{Kind::Swish, node.attributes.real("alpha", 1)});
  });
  registry.add("Clip", [](const Node& node) -> OperatorPtr {
    if (node.opset >= 11) return std::make_shared<Clip>();
    return activation_operator({Kind::Clamp, node.attributes.real("min", -kInfinity),
                                node.attributes.real("max", kInfinity)});
  });
}

}  // namespace kerf::ops
