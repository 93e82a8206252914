#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "kernel_fixture.h"
#include "kernels/arithmetic.h"
#include "kernels/gemm_tile.h"
#include "kernels/normalize.h"
#include "kernels/reduction.h"
#include "kernels/softmax.h"
#include "kernels/strided_copy.h"
#include "kernels/transpose.h"

namespace kerf::kernels {
namespace {

using Kind = Activation::Kind;
using VectorKernels = KernelTest;
KERF_ON_EVERY_INSTRUCTION_SET(VectorKernels);

constexpr float kInfinity = std::numeric_limits<float>::infinity();

const std::vector<Activation> kActivations = {{Kind::None},
                                              {Kind::Clamp, -0.5F, 6},
                                              {Kind::LeakyRelu, 0.1F},
                                              {Kind::HardSigmoid, 0.2F, 0.5F},
                                              {Kind::HardSwish, 0.25F, 0.5F},
                                              {Kind::Sigmoid},
                                              {Kind::Swish, 1.7F},
                                              {Kind::Tanh},
                                              {Kind::Gelu},
                                              {Kind::GeluTanh},
                                              {Kind::Exp},
                                              {Kind::Erf}};

float activated(const Activation& activation, float x) {
  activate(activation, &x, &x, 1);
  return x;
}

TEST_P(VectorKernels, TheChosenInstructionSetRuns) {
  const size_t lanes = vector_unit().lanes;
  EXPECT_EQ(lanes == 16, GetParam() == HWY_AVX3);
  EXPECT_EQ(lanes == 8, GetParam() == HWY_AVX2);
}

TEST_P(VectorKernels, ActivationsMatchTheStandardLibrary) {
  for (const Activation& activation : kActivations) {
    for (const size_t count : kAwkwardSizes) {
      for (const float size : {0.3F, 5.0F, 80.0F}) {
        const std::vector<float> in = random_floats(count, size);
        std::vector<float> out(count + 1, kUntouched);
        std::vector<double> expected(count + 1, kUntouched);
        std::ranges::transform(in, expected.begin(),
                               [&](float x) { return plain_activation(activation, x); });
        activate(activation, in.data(), out.data(), count);
        ASSERT_TRUE(agree(expected, out, 6e-7)) << "kind " << static_cast<int>(activation.kind);
      }
    }
  }
}

TEST_P(VectorKernels, ActivationsKeepNaNAndSurviveExtremes) {
  for (const Activation& activation : kActivations) {
    EXPECT_TRUE(std::isnan(activated(activation, NAN))) << static_cast<int>(activation.kind);
    if (activation.kind == Kind::Exp) continue;
    for (const float x : {-1e20F, -1e6F, -200.0F, 0.0F, 200.0F, 1e6F, 1e20F}) {
      EXPECT_TRUE(agree({plain_activation(activation, x)}, {activated(activation, x)}, 6e-7))
          << static_cast<int>(activation.kind) << " of " << x;
    }
  }
  EXPECT_EQ(activated({Kind::Exp}, 200), kInfinity);
  EXPECT_EQ(activated({Kind::Exp}, -kInfinity), 0);
  EXPECT_EQ(activated({Kind::Exp}, 0), 1);
  EXPECT_FLOAT_EQ(activated({Kind::Exp}, 88.7F), std::exp(88.7F));
  EXPECT_FLOAT_EQ(activated({Kind::Erf}, 1e-6F), std::erf(1e-6F));
  EXPECT_FLOAT_EQ(activated({Kind::Tanh}, -1e-6F), -1e-6F);
  EXPECT_EQ(activated({Kind::Erf}, -kInfinity), -1);
  EXPECT_EQ(activated({Kind::Sqrt}, 6.25F), 2.5F);
}

TEST_P(VectorKernels, ArithmeticTakesRunsAndRepeats) {
  for (const size_t count : kAwkwardSizes) {
    const std::vector<float> a = random_floats(count);
    const std::vector<float> b = random_floats(count);
    for (const auto& [a_repeats, b_repeats] :
         {std::pair(false, false), {true, false}, {false, true}}) {
      std::vector<std::vector<double>> expected(5, std::vector<double>(count + 1, kUntouched));
      for (size_t i = 0; i < count; ++i) {
        const double x = a[a_repeats ? 0 : i];
        const double y = b[b_repeats ? 0 : i];
        size_t operation = 0;
        for (const double result : {x + y, x - y, x * y, x / y, b[i] * x + y})
          expected[operation++][i] = result;
      }
      std::vector<float> out(count + 1, kUntouched);
      for (const int operation : {0, 1, 2, 3}) {
        combine(static_cast<Arithmetic>(operation), {a.data(), a_repeats}, {b.data(), b_repeats},
                out.data(), count);
        ASSERT_TRUE(agree(expected[operation], out, 2e-7));
      }
      scale_and_shift(b.data(), {a.data(), a_repeats}, {b.data(), b_repeats}, out.data(), count);
      ASSERT_TRUE(agree(expected[4], out, 2e-7));
    }
  }
}

TEST_P(VectorKernels, SumsOfRowsAndColumns) {
  for (const size_t columns : kAwkwardSizes) {
    constexpr size_t kRows = 70;
    const size_t stride = columns + 3;
    const std::vector<float> in = random_floats(kRows * stride);
    float total = 0;
    fold_rows(Folding::Sum, {in.data(), 0, 1, in.size()}, 1, &total);
    EXPECT_NEAR(total, std::accumulate(in.begin(), in.end(), 0.0), 1e-4);

    std::vector<double> sums(columns + 1, kUntouched);
    for (size_t column = 0; column < columns; ++column) {
      sums[column] = 0;
      for (size_t row = 0; row < kRows; ++row) sums[column] += in[row * stride + column] / 4;
    }
    std::vector<float> out(columns + 1, kUntouched);
    sum_columns({in.data(), stride, kRows, columns}, 0.25F, out.data());
    EXPECT_TRUE(agree(sums, out, 2e-6));
  }
}

TEST_P(VectorKernels, SoftmaxOfVeryNegativeAndMaskedRows) {
  for (const size_t count : kAwkwardSizes) {
    std::vector<float> in = random_floats(count, 8);
    for (float& x : in) x -= 300;
    if (count > 1) in[1] = -kInfinity;
    double total = 0;
    for (const float x : in) total += std::exp(static_cast<double>(x));
    for (const bool logarithm : {false, true}) {
      std::vector<double> expected(count + 1, kUntouched);
      std::ranges::transform(in, expected.begin(), [&](double x) {
        return logarithm ? x - std::log(total) : std::exp(x) / total;
      });
      std::vector<float> out(count + 1, kUntouched);
      logarithm ? log_softmax(in.data(), out.data(), count)
                : softmax({1, count, count}, in.data(), out.data());
      EXPECT_TRUE(agree(expected, out, 1e-6));
      EXPECT_TRUE(count == 1 || logarithm || out[1] == 0);
    }
  }
}

TEST_P(VectorKernels, NormalizingSurvivesALargeMean) {
  for (const size_t count : kAwkwardSizes) {
    std::vector<float> in = random_floats(count);
    for (float& x : in) x += 50;
    const std::vector<float> scale = random_floats(count);
    const std::vector<float> bias = random_floats(count);
    const double mean = std::accumulate(in.begin(), in.end(), 0.0) / static_cast<double>(count);
    double variance = 0;
    for (const float x : in) variance += (x - mean) * (x - mean) / static_cast<double>(count);
    std::vector<double> expected(count + 1, kUntouched);
    for (size_t i = 0; i < count; ++i)
      expected[i] = (in[i] - mean) / std::sqrt(variance + 0.01) * scale[i] + bias[i];
    std::vector<float> out(count + 1, kUntouched);
    float found = 0;
    normalize({1, count, scale.data(), bias.data(), 0.01F, true, &found}, in.data(), out.data());
    EXPECT_NEAR(found, mean, 5e-5);
    EXPECT_TRUE(agree(expected, out, 1e-4));
  }
}

TEST_P(VectorKernels, TransposingFromAnOddAddress) {
  for (const size_t rows : kAwkwardSizes) {
    for (const size_t columns : kAwkwardSizes) {
      const std::vector<float> in = random_floats(rows * (columns + 1));
      std::vector<char> shifted(in.size() * sizeof(float) + 1);
      std::memcpy(shifted.data() + 1, in.data(), in.size() * sizeof(float));
      std::vector<double> expected(columns * (rows + 2), kUntouched);
      for (size_t i = 0; i < rows * columns; ++i)
        expected[i % columns * (rows + 2) + i / columns] = in[i + i / columns];
      std::vector<float> out(expected.size(), kUntouched);
      transpose_words(shifted.data() + 1, columns + 1, out.data(), rows + 2, rows, columns);
      ASSERT_TRUE(agree(expected, out, 0));
    }
  }
}

TEST_P(VectorKernels, EveryPermutationOfFourAxes) {
  const Shape shape = {3, 70, 5, 67};
  const Shape strides = dense_strides(shape);
  const std::vector<float> in = random_floats(element_count(shape));
  Shape permutation = {0, 1, 2, 3};
  Team team(2);
  do {
    std::vector<double> expected(in.size());
    for (size_t i = 0; i < in.size(); ++i) {
      size_t source = 0;
      for (size_t axis = 4, rest = i; axis-- > 0; rest /= shape[permutation[axis]]) {
        source += rest % shape[permutation[axis]] * strides[permutation[axis]];
      }
      expected[i] = in[source];
    }
    std::vector<float> out(in.size());
    StridedCopy::transposing(shape, permutation, sizeof(float)).run(team, in.data(), out.data());
    ASSERT_TRUE(agree(expected, out, 0));
  } while (std::ranges::next_permutation(permutation).found);
}

}  // namespace
}  // namespace kerf::kernels
