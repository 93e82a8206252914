#include "kernels/arithmetic.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "ops/elementwise/broadcast.h"
#include "ops/registry.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

using kernels::Arithmetic;
using kernels::Formula;

/// Integers are computed without a sign, where overflow wraps around and is not undefined.
template <typename T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

// Each function has operator() for elements and trace() for symbolic contents. `kVector` names its
// float32 kernel, if it has one.

struct Add {
  static constexpr Arithmetic kVector = Arithmetic::Add;
  static std::optional<Dim> trace(const Dim& a, const Dim& b) { return a + b; }

  template <typename T>
  auto operator()(T a, T b) const {
    return static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b);
  }
};

struct Subtract {
  static constexpr Arithmetic kVector = Arithmetic::Subtract;
  static std::optional<Dim> trace(const Dim& a, const Dim& b) { return a - b; }

  template <typename T>
  auto operator()(T a, T b) const {
    return static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b);
  }
};

struct Multiply {
  static constexpr Arithmetic kVector = Arithmetic::Multiply;
  static std::optional<Dim> trace(const Dim& a, const Dim& b) { return a * b; }

  template <typename T>
  auto operator()(T a, T b) const {
    return static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b);
  }
};

struct Divide {
  static constexpr Arithmetic kVector = Arithmetic::Divide;

  static std::optional<Dim> trace(const Dim& a, const Dim& b) {
    // Integer division rounds towards zero, which is downwards only without a sign.
    if (!a.is_never_negative() || !b.is_never_negative()) return std::nullopt;
    return floor_divide(a, b);
  }

  template <typename T>
  T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      if (b == 0) fail(ErrorCode::InvalidInput, "an integer is divided by zero");
      if (std::is_signed_v<T> && b == static_cast<T>(-1))
        return static_cast<T>(Subtract()(T{0}, a));
    }
    return static_cast<T>(a / b);
  }
};

struct Minimum {
  static constexpr Arithmetic kVector = Arithmetic::Minimum;
  static std::optional<Dim> trace(const Dim& a, const Dim& b) { return minimum(a, b); }
  auto operator()(auto a, auto b) const { return b < a || std::isnan(b) ? b : a; }
};

struct Maximum {
  static constexpr Arithmetic kVector = Arithmetic::Maximum;
  static std::optional<Dim> trace(const Dim& a, const Dim& b) { return maximum(a, b); }
  auto operator()(auto a, auto b) const { return b > a || std::isnan(b) ? b : a; }
};

struct Rectify {
  template <typename T>
  T operator()(T x, T slope) const {
    return x < T{} ? static_cast<T>(Multiply()(x, slope)) : x;
  }
};

/// The remainder with the sign of the dividend.
struct TruncatedRemainder {
  static std::optional<Dim> trace(const Dim& a, const Dim& b) {
    const std::optional<Dim> quotient = Divide::trace(a, b);
    return quotient ? std::optional(a - *quotient * b) : std::nullopt;
  }

  template <typename T>
  T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(Subtract()(a, static_cast<T>(Multiply()(Divide()(a, b), b))));
    } else {
      return std::fmod(a, b);
    }
  }
};

/// The remainder with the sign of the divisor.
struct FlooredRemainder : TruncatedRemainder {
  template <typename T>
  T operator()(T a, T b) const {
    const T rest = TruncatedRemainder()(a, b);
    if (rest == 0) return static_cast<T>(std::copysign(0, b));
    return std::signbit(rest) == std::signbit(b) ? rest : static_cast<T>(rest + b);
  }
};

template <Arithmetic kOperation>
void vector_loop(const void* a, size_t a_step, const void* b, size_t b_step, void* out,
                 size_t count) {
  kernels::combine(kOperation, {static_cast<const float*>(a), a_step == 0},
                   {static_cast<const float*>(b), b_step == 0}, static_cast<float*>(out), count);
}

/// Combines the inputs from left to right.
std::optional<Formula> fold(Arithmetic operation, size_t inputs) {
  if (inputs < 2 || inputs > Formula::kMostInputs) return std::nullopt;
  Formula formula{{{operation, {Formula::input(0), Formula::input(1)}}}};
  for (size_t i = 2; i < inputs; ++i)
    formula.steps.push_back({operation, {Formula::step(i - 2), Formula::input(i)}});
  return formula;
}

template <typename Function>
class Combine final : public BroadcastOperator {
 public:
  explicit Combine(const Node& /*node*/) {}

  void infer(Inference& inference) const override {
    BroadcastOperator::infer(inference);
    if (inference.size() != 2) return;
    trace_elements(inference, [](const Dims& x) { return Function::trace(x[0], x[1]); });
  }

  std::optional<Formula> formula(const Operands& inputs) const override {
    if constexpr (requires { Function::kVector; }) return fold(Function::kVector, inputs.size());
    return std::nullopt;
  }

  Kernel prepare(Preparation& preparation) const override {
    if constexpr (requires { Function::kVector; }) {
      if (preparation.type(0) == ElementType::Float32)
        return broadcast_kernel(preparation, vector_loop<Function::kVector>);
    }
    const auto loop = []<typename T>(T) -> BinaryLoop { return binary_loop<T, T, T, Function>; };
    return broadcast_kernel(preparation, visit_number(preparation.type(0), loop));
  }
};

class Mean final : public BroadcastOperator {
 public:
  explicit Mean(const Node& node) : sum_(node) {}

  Kernel prepare(Preparation& preparation) const override {
    return visit_float(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [sum = sum_.prepare(preparation), terms = static_cast<T>(preparation.size()),
              count = element_count(preparation.output().shape)](const Buffers& buffers) {
        sum(buffers);
        for (T& total : std::span(buffers.out<T>(), count)) total /= terms;
      };
    });
  }

 private:
  Combine<Add> sum_;
};

class PRelu final : public BroadcastOperator {
 public:
  explicit PRelu(const Node& /*node*/) {}

  void infer(Inference& inference) const override {
    inference.output().dims = inference[0].dims;
    require_broadcastable(inference.dims(1), inference.dims(0));
  }

  std::optional<Formula> formula(const Operands& /*inputs*/) const override {
    return fold(Arithmetic::Rectify, 2);
  }

  Kernel prepare(Preparation& preparation) const override {
    const auto loop = []<typename T>(T) -> BinaryLoop {
      return std::is_same_v<T, float> ? vector_loop<Arithmetic::Rectify>
                                      : binary_loop<T, T, T, Rectify>;
    };
    return broadcast_kernel(preparation,
                            visit_among<float, double, int32_t, int64_t, uint32_t, uint64_t>(
                                preparation.type(0), loop));
  }
};

struct Power {
  template <typename Base, typename Exponent>
  Base operator()(Base base, Exponent exponent) const {
    if constexpr (std::is_integral_v<Base> && std::is_integral_v<Exponent>) {
      if (exponent > 0) {
        uint64_t result = 1;
        for (auto square = static_cast<uint64_t>(base); exponent > 0;
             exponent /= 2, square *= square) {
          if (exponent % 2 == 1) result *= square;
        }
        return static_cast<Base>(result);
      }
    }
    return convert_number<Base>(std::pow(base, exponent));
  }
};

/// Squares and cubes, as in LayerNorm and GELU, are many times faster by multiplying.
void float_power_loop(const void* a, size_t a_step, const void* b, size_t b_step, void* out,
                      size_t count) {
  const auto* base = static_cast<const float*>(a);
  const float exponent = *static_cast<const float*>(b);
  auto* result = static_cast<float*>(out);
  if (b_step == 0 && exponent == 2) {
    vector_loop<Arithmetic::Multiply>(a, a_step, a, a_step, out, count);
  } else if (b_step == 0 && a_step == 1 && exponent == 3) {
    for (size_t i = 0; i < count; ++i) result[i] = base[i] * base[i] * base[i];
  } else {
    binary_loop<float, float, float, Power>(a, a_step, b, b_step, out, count);
  }
}

class Pow final : public BroadcastOperator {
 public:
  explicit Pow(const Node& /*node*/) {}

  std::optional<Formula> formula(const Operands& inputs) const override {
    const size_t rank = inputs[0].dims ? inputs.rank(0) : 0;
    if (!inputs.knows_values(1) || product(inputs.dims(1)) != 1 || inputs.rank(1) > rank)
      return std::nullopt;
    const double exponent = inputs.real(1);
    if (exponent != 2 && exponent != 3) return std::nullopt;
    const Formula::Term base = Formula::input(0);
    Formula power{{{Arithmetic::Multiply, {base, base}}}};
    if (exponent == 3) power.steps.push_back({Arithmetic::Multiply, {Formula::step(0), base}});
    return power;
  }

  Kernel prepare(Preparation& preparation) const override {
    const auto loop_for_base = [&]<typename Base>(Base) {
      return visit_number(preparation.type(1), []<typename Exponent>(Exponent) -> BinaryLoop {
        if (std::is_same_v<Base, float> && std::is_same_v<Exponent, float>) return float_power_loop;
        return binary_loop<Base, Exponent, Base, Power>;
      });
    };
    return broadcast_kernel(preparation, visit_among<float, double, int32_t, int64_t>(
                                             preparation.type(0), loop_for_base));
  }
};

}  // namespace

void register_arithmetic(Registry& registry) {
  registry.add<Combine<Add>>("Add");
  registry.add<Combine<Add>>("Sum");
  registry.add<Combine<Subtract>>("Sub");
  registry.add<Combine<Multiply>>("Mul");
  registry.add<Combine<Divide>>("Div");
  registry.add<Combine<Minimum>>("Min");
  registry.add<Combine<Maximum>>("Max");
  registry.add<Mean>("Mean");
  registry.add("Mod", [](const Node& node) -> OperatorPtr {
    const int64_t truncates = node.attributes.integer("fmod", 0);
    if (truncates == 0) return std::make_shared<Combine<FlooredRemainder>>(node);
    if (truncates == 1) return std::make_shared<Combine<TruncatedRemainder>>(node);
    fail(ErrorCode::InvalidModel, "its fmod is {}, and must be 0 or 1", truncates);
  });
  registry.add<Pow>("Pow");
  registry.add<PRelu>("PRelu");
}

}  // namespace kerf::ops
