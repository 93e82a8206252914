#include <cmath>

#include "ops/elementwise/broadcast.h"
#include "ops/registry.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// A function of real numbers without a vector kernel. It is computed in float64.
class RealFunction final : public UnaryOperator {
 public:
  using Function = double (*)(double);

  RealFunction(const Node& /*node*/, Function function) : function_(function) {}

  Kernel prepare(Preparation& preparation) const override {
    return visit_float(preparation.type(0),
                       [&]<typename T>(T) { return map_kernel<T>(preparation, function_); });
  }

 private:
  Function function_;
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

/// A function that is exact for every type of number.
template <typename Function>
class NumberFunction final : public UnaryOperator {
 public:
  explicit NumberFunction(const Node& /*node*/) {}

  Kernel prepare(Preparation& preparation) const override {
    return visit_number(preparation.type(0),
                        [&]<typename T>(T) { return map_kernel<T>(preparation, Function()); });
  }
};

struct Negate {
  auto operator()(auto x) const { return negated(x); }
};

struct Absolute {
  template <typename T>
  T operator()(T x) const {
    return std::signbit(x) ? negated(x) : x;
  }
};

struct Sign {
  template <typename T>
  T operator()(T x) const {
    if (x == 0 || std::isnan(x)) return x;
    return static_cast<T>(x > 0 ? 1 : -1);
  }
};

class IsNaN final : public UnaryOperator {
 public:
  explicit IsNaN(const Node& /*node*/) {}

  Kernel prepare(Preparation& preparation) const override {
    return visit_float(preparation.type(0), [&]<typename T>(T) {
      return map_kernel<T, bool>(preparation, [](T x) { return std::isnan(x); });
    });
  }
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
  const auto add = [&](std::string_view op_type, RealFunction::Function function) {
    registry.add<RealFunction>(op_type, function);
  };
  add("Ceil", [](double x) { return std::ceil(x); });
  add("Cos", [](double x) { return std::cos(x); });
  add("Floor", [](double x) { return std::floor(x); });
  add("Log", [](double x) { return std::log(x); });
  add("Reciprocal", [](double x) { return 1 / x; });
  add("Round", [](double x) { return std::nearbyint(x); });
  add("Sin", [](double x) { return std::sin(x); });
  add("Softplus", [](double x) { return std::fmax(x, 0) + std::log1p(std::exp(-std::fabs(x))); });
  registry.add<NumberFunction<Absolute>>("Abs");
  registry.add<NumberFunction<Negate>>("Neg");
  registry.add<NumberFunction<Sign>>("Sign");
  registry.add<IsNaN>("IsNaN");
  registry.add<Not>("Not");
}

}  // namespace kerf::ops
