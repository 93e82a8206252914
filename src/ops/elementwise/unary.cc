#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/fail.h"
#include "kernels/functions.h"
#include "ops/elementwise/broadcast.h"
#include "ops/registry.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

using kernels::Formula;
using FunctionKind = kernels::Function::Kind;

/// A function of real numbers without a vector kernel.
class RealFunction final : public UnaryOperator {
 public:
  RealFunction(const Node& /*node*/, float (*narrow)(float), double (*wide)(double))
      : narrow_(narrow), wide_(wide) {}

  Kernel prepare(Preparation& preparation) const override {
    const ElementType type = preparation.type(0);
    if (type == ElementType::Float32) return map_kernel<float>(preparation, narrow_);
    if (type != ElementType::Float64) fail_on_type(type);
    return map_kernel<double>(preparation, wide_);
  }

 private:
  float (*narrow_)(float);
  double (*wide_)(double);
};

/// A function of real numbers with a vector kernel.
class VectorFunction final : public UnaryOperator {
 public:
  explicit VectorFunction(const kernels::Function& function) : function_(function) {}

  std::optional<Formula> formula(const Operands& /*inputs*/) const override {
    return Formula{{{function_, {Formula::input(0)}}}};
  }

  Kernel prepare(Preparation& preparation) const override {
    const kernels::Function function = function_;
    const ElementType type = preparation.type(0);
    if (type == ElementType::Float64)
      return map_kernel<double>(preparation,
                                [=](double x) { return kernels::evaluate(function, x); });
    if (type != ElementType::Float32) fail_on_type(type);
    return [function, count = preparation.count(0)](const Buffers& buffers) {
      buffers.team().for_ranges(count, 2, [&](size_t begin, size_t end) {
        kernels::evaluate(function, buffers.in<float>(0) + begin, buffers.out<float>() + begin,
                          end - begin);
      });
    };
  }

 private:
  kernels::Function function_;
};

/// Elu, Selu and Celu.
OperatorPtr exponential_unit(float slope, double depth, float width) {
  return std::make_shared<VectorFunction>(
      kernels::Function{FunctionKind::ExponentialUnit, slope, depth, width});
}

class ThresholdedRelu final : public UnaryOperator {
 public:
  explicit ThresholdedRelu(const Node& node) : threshold_(node.attributes.real("alpha", 1)) {}

  Kernel prepare(Preparation& preparation) const override {
    return visit_float(preparation.type(0), [&]<typename T>(T) {
      return map_kernel<T>(preparation,
                           [threshold = threshold_](T x) { return x > threshold ? x : 0; });
    });
  }

 private:
  float threshold_;
};

class Shrink final : public UnaryOperator {
 public:
  explicit Shrink(const Node& node)
      : bias_(node.attributes.real("bias", 0)), threshold_(node.attributes.real("lambd", 0.5F)) {}

  Kernel prepare(Preparation& preparation) const override {
    return visit_number(preparation.type(0), [&]<typename T>(T) {
      return map_kernel<T>(preparation, [bias = bias_, threshold = threshold_](T element) {
        const auto x = static_cast<double>(element);
        if (x < -threshold) return convert_number<T>(x + bias);
        return x > threshold ? convert_number<T>(x - bias) : T{0};
      });
    });
  }

 private:
  double bias_;
  double threshold_;
};

/// Wraps around for the most negative integer, as the processor does.
template <typename T>
T negated(T x) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(0 - static_cast<uint64_t>(x));
  } else {
    return -x;
  }
}

/// A function that is exact for every type of number. `kVector` names its float32 kernel, if it has
/// one.
template <typename Function>
class NumberFunction final : public UnaryOperator {
 public:
  explicit NumberFunction(const Node& /*node*/) {}

  std::optional<Formula> formula(const Operands& inputs) const override {
    if constexpr (requires { Function::kVector; })
      return VectorFunction({Function::kVector}).formula(inputs);
    return std::nullopt;
  }

  Kernel prepare(Preparation& preparation) const override {
    return visit_number(preparation.type(0),
                        [&]<typename T>(T) { return map_kernel<T>(preparation, Function()); });
  }
};

struct Negate {
  static constexpr FunctionKind kVector = FunctionKind::Negate;

  auto operator()(auto x) const { return negated(x); }
};

struct Absolute {
  static constexpr FunctionKind kVector = FunctionKind::Absolute;

  template <typename T>
  T operator()(T x) const {
    if constexpr (std::is_floating_point_v<T>) {
      return std::fabs(x);
    } else {
      return std::cmp_less(x, 0) ? negated(x) : x;
    }
  }
};

struct Sign {
  template <typename T>
  T operator()(T x) const {
    if (x == 0 || std::isnan(x)) return x;
    return static_cast<T>(x > 0 ? 1 : -1);
  }
};

/// The special values that IsNaN or IsInf looks for.
struct Specials {
  bool not_a_number = false;
  bool negative_infinity = false;
  bool positive_infinity = false;

  bool operator()(auto x) const {
    if (std::isinf(x)) return x < 0 ? negative_infinity : positive_infinity;
    return not_a_number && std::isnan(x);
  }
};

class Detect final : public UnaryOperator {
 public:
  explicit Detect(const Specials& specials) : specials_(specials) {}

  Kernel prepare(Preparation& preparation) const override {
    const ElementType type = preparation.type(0);
    if (element_size(type) > 1) {
      return visit_float(
          type, [&]<typename T>(T) { return map_kernel<T, bool>(preparation, specials_); });
    }
    std::array<uint8_t, 256> codes;
    std::iota(codes.begin(), codes.end(), 0);
    std::array<float, 256> values;
    convert_elements(type, codes.data(), ElementType::Float32, values.data(), codes.size());
    return map_kernel<uint8_t, bool>(preparation, [values, specials = specials_](uint8_t code) {
      return specials(values[code]);
    });
  }

 private:
  Specials specials_;
};

class Not final : public UnaryOperator {
 public:
  explicit Not(const Node& /*node*/) {}

  Kernel prepare(Preparation& preparation) const override {
    return map_kernel<uint8_t>(preparation, [](uint8_t x) { return x == 0; });
  }
};

}  // namespace

void register_unary(Registry& registry) {
  const auto add = [&](std::string_view op_type, auto function) {
    float (*const narrow)(float) = function;
    double (*const wide)(double) = function;
    registry.add<RealFunction>(op_type, narrow, wide);
  };
  add("Acos", [](auto x) { return std::acos(x); });
  add("Acosh", [](auto x) { return std::acosh(x); });
  add("Asin", [](auto x) { return std::asin(x); });
  add("Asinh", [](auto x) { return std::asinh(x); });
  add("Atan", [](auto x) { return std::atan(x); });
  add("Atanh", [](auto x) { return std::atanh(x); });
  add("Cosh", [](auto x) { return std::cosh(x); });
  add("Expm1", [](auto x) { return std::expm1(x); });
  add("Log1p", [](auto x) { return std::log1p(x); });
  add("Sinh", [](auto x) { return std::sinh(x); });
  add("Softsign", [](auto x) { return x / (1 + std::fabs(x)); });
  add("Tan", [](auto x) { return std::tan(x); });
  const auto add_vector = [&](std::string_view op_type, FunctionKind kind) {
    registry.add(op_type, [=](const Node& /*node*/) {
      return std::make_shared<VectorFunction>(kernels::Function{kind});
    });
  };
  add_vector("Ceil", FunctionKind::Ceiling);
  add_vector("Cos", FunctionKind::Cosine);
  add_vector("Floor", FunctionKind::Floor);
  add_vector("Log", FunctionKind::Logarithm);
  add_vector("Mish", FunctionKind::Mish);
  add_vector("Reciprocal", FunctionKind::Reciprocal);
  add_vector("Round", FunctionKind::Round);
  add_vector("Sin", FunctionKind::Sine);
  add_vector("Softplus", FunctionKind::Softplus);
  registry.add("Elu", [](const Node& node) {
    return exponential_unit(1, node.attributes.real("alpha", 1), 1);
  });
  registry.add("Selu", [](const Node& node) {
    const float gamma = node.attributes.real("gamma", 1.05070102F);
    return exponential_unit(gamma, double{gamma} * node.attributes.real("alpha", 1.67326319F), 1);
  });
  registry.add("Celu", [](const Node& node) {
    const float alpha = node.attributes.real("alpha", 1);
    if (alpha == 0) fail(ErrorCode::InvalidModel, "its alpha is a divisor, and must not be 0");
    return exponential_unit(1, alpha, alpha);
  });
  registry.add<ThresholdedRelu>("ThresholdedRelu");
  registry.add<Shrink>("Shrink");
  registry.add<NumberFunction<Absolute>>("Abs");
  registry.add<NumberFunction<Negate>>("Neg");
  registry.add<NumberFunction<Sign>>("Sign");
  registry.add("IsNaN", [](const Node& /*node*/) {
    return std::make_shared<Detect>(Specials{.not_a_number = true});
  });
  registry.add("IsInf", [](const Node& node) {
    return std::make_shared<Detect>(
        Specials{.negative_infinity = node.attributes.flag("detect_negative", true),
                 .positive_infinity = node.attributes.flag("detect_positive", true)});
  });
  registry.add<Not>("Not");
}

}  // namespace kerf::ops
