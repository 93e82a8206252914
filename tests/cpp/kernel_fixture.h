#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <random>
#include <vector>

#include "kernels/activation.h"

namespace kerf::kernels {

/// Runs each test once for every instruction set that is compiled in and that this machine has.
class KernelTest : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  std::vector<float> random_floats(size_t count, float size = 1) {
    std::vector<float> values(count);
    for (float& value : values) value = std::uniform_real_distribution(-size, size)(generator_);
    return values;
  }

  int64_t random_integer(int64_t least, int64_t most) {
    return std::uniform_int_distribution(least, most)(generator_);
  }

  template <typename T>
  T random_choice(std::initializer_list<T> choices) {
    return choices.begin()[random_integer(0, std::ssize(choices) - 1)];
  }

 private:
  std::mt19937 generator_{7};
};

#define KERF_ON_EVERY_INSTRUCTION_SET(suite)                                                  \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()), \
                           [](const auto& test) { return hwy::TargetName(test.param); })

/// Below, at and just above every vector and panel width.
inline const std::vector<size_t> kAwkwardSizes = {1,  2,  3,  5,  7,  8,  9,  15,
                                                  16, 17, 31, 33, 63, 64, 65, 130};

/// Fills the memory that a kernel must leave alone.
inline constexpr float kUntouched = 12345;

inline double plain_activation(const Activation& activation, double x) {
  using Kind = Activation::Kind;
  const auto clamp = [](double value, double low, double high) {
    return std::fmin(std::fmax(value, low), high);
  };
  switch (activation.kind) {
    case Kind::None: return x;
    case Kind::Clamp: return clamp(x, activation.alpha, activation.beta);
    case Kind::LeakyRelu: return x < 0 ? x * activation.alpha : x;
    case Kind::HardSigmoid: return clamp(x * activation.alpha + activation.beta, 0, 1);
    case Kind::HardSwish: return x * clamp(x * activation.alpha + activation.beta, 0, 1);
    case Kind::Sigmoid: return 1 / (1 + std::exp(-x));
    case Kind::Swish: return x / (1 + std::exp(-x * activation.alpha));
    case Kind::Tanh: return std::tanh(x);
    case Kind::Gelu: return x / 2 * (1 + std::erf(x / std::sqrt(2.0)));
    case Kind::GeluTanh:
      return x / 2 * (1 + std::tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)));
    case Kind::Exp: return std::exp(x);
    case Kind::Erf: return std::erf(x);
    case Kind::Sqrt: return std::sqrt(x);
  }
  return NAN;
}

inline double plain_epilogue(const Epilogue& epilogue, double sum, size_t row, size_t column) {
  if (epilogue.bias) sum += epilogue.bias[column];
  const double residual =
      epilogue.residual ? epilogue.residual[row * epilogue.residual_stride + column] : 0;
  if (epilogue.residual_follows_activation)
    return plain_activation(epilogue.activation, sum) + residual;
  return plain_activation(epilogue.activation, sum + residual);
}

/// Compares each element, within `tolerance` times its size or, below 1, within `tolerance`.
inline testing::AssertionResult agree(const std::vector<double>& expected,
                                      const std::vector<float>& actual, double tolerance) {
  if (expected.size() != actual.size()) return testing::AssertionFailure() << "the sizes differ";
  for (size_t i = 0; i < expected.size(); ++i) {
    if (expected[i] == actual[i] ||
        std::fabs(expected[i] - actual[i]) <= tolerance * std::fmax(std::fabs(expected[i]), 1))
      continue;
    return testing::AssertionFailure()
           << "element " << i << " is " << actual[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace kerf::kernels
