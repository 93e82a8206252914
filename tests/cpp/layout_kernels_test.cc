#include <algorithm>
#include <limits>

#include "kernel_fixture.h"
#include "kernels/formula.h"
#include "kernels/reduction.h"
#include "kernels/resample.h"
#include "kernels/transpose.h"

namespace kerf::kernels {
namespace {

using LayoutKernels = KernelTest;
KERF_ON_EVERY_INSTRUCTION_SET(LayoutKernels);

TEST_P(LayoutKernels, FunctionsAgreeWithTheStandardLibrary) {
  std::vector<float> in = {0, -0.0F, 0.5F, -2.5F, 3e9F, -1e30F, 1e-30F, INFINITY, -INFINITY, NAN};
  for (const float size : {1e-3F, 1.0F, 80.0F, 3e5F})
    std::ranges::copy(random_floats(301, size), std::back_inserter(in));
  for (int kind = 0; kind <= static_cast<int>(Function::Kind::ExponentialUnit); ++kind) {
    const Function function{static_cast<Function::Kind>(kind), 1.5F, 0.75, 2};
    std::vector<float> out = in;
    evaluate(function, out.data(), out.data(), out.size());
    for (size_t i = 0; i < in.size(); ++i) {
      const auto expected = static_cast<float>(evaluate(function, in[i]));
      ASSERT_TRUE(std::isnan(expected)
                      ? std::isnan(out[i])
                      : out[i] == expected || std::fabs(out[i] / expected - 1) < 1e-6)
          << "function " << kind << " of " << in[i] << " is " << out[i] << ", not " << expected;
    }
  }
}

TEST_P(LayoutKernels, AFormulaReadsAndWritesRowsThatLieApart) {
  const auto input = Formula::input;
  const auto step = Formula::step;
  const Formula formula{{{Activation{Activation::Kind::Tanh}, {input(0)}},
                         {Formula::MultiplyAdd(), {step(0), input(1), input(2)}},
                         {Arithmetic::Maximum, {step(1), step(0)}},
                         {Function{Function::Kind::Absolute}, {step(2)}}}};
  Team team(2);
  for (const int64_t columns : {1, 2, 17, 130, 4100}) {
    const int64_t rows = 9000 / columns + 2;
    const int64_t stride = columns + 3;
    const std::vector<float> x = random_floats(rows * stride);
    const std::vector<float> by_column = random_floats(columns);
    const std::vector<float> by_row = random_floats(rows);
    std::vector<float> out(x.size(), kUntouched);
    const std::vector<Shape> strides = {{stride, 1}, {0, 1}, {1, 0}};
    FormulaLoop(formula, {rows, columns}, strides, {stride, 1})
        .run(team, std::array{x.data(), by_column.data(), by_row.data()}, out.data());

    std::vector<double> expected(x.size(), kUntouched);
    for (int64_t i = 0; i < rows * stride; ++i) {
      if (i % stride >= columns) continue;
      const double first = std::tanh(x[i]);
      expected[i] = std::fabs(std::max(first * by_column[i % stride] + by_row[i / stride], first));
    }
    EXPECT_TRUE(agree(expected, out, 1e-6)) << columns;
  }
}

TEST_P(LayoutKernels, ThinMatricesAreInterleavedAndTakenApart) {
  for (const size_t rows : {2, 3, 4}) {
    for (const size_t columns : kAwkwardSizes) {
      const std::vector<float> in = random_floats(rows * columns);
      std::vector<float> out(in.size());
      transpose_words(in.data(), columns, out.data(), rows, rows, columns);
      for (size_t i = 0; i < in.size(); ++i) ASSERT_EQ(out[i], in[i % rows * columns + i / rows]);
      std::vector<float> back(in.size());
      transpose_words(out.data(), rows, back.data(), columns, columns, rows);
      ASSERT_EQ(back, in);
    }
  }
}

TEST_P(LayoutKernels, RowsAreSampledWhetherTheyGrowOrShrink) {
  constexpr size_t kLength = 37;
  const std::vector<float> in = random_floats(kLength);
  for (const size_t positions : kAwkwardSizes) {
    for (const size_t taps : {1, 2, 4}) {
      const std::vector<float> weights = random_floats(positions * taps);
      std::vector<size_t> sources;
      std::vector<double> expected(positions);
      for (size_t i = 0; i < positions * taps; ++i) {
        sources.push_back(std::min(i / taps * kLength / positions + i % taps, kLength - 1));
        expected[i / taps] += in[sources.back()] * (taps == 1 ? 1 : weights[i]);
      }
      std::vector<float> out(positions);
      const RowSampler sampler(kLength, taps, sources, weights);
      const size_t first = positions / 3;
      sampler.run({in.data()}, 0, {out.data(), 0, 1, first});
      sampler.run({in.data()}, first, {out.data() + first, 0, 1, positions - first});
      EXPECT_TRUE(agree(expected, out, 1e-6)) << positions << " positions, " << taps << " taps";
    }
  }
}

TEST_P(LayoutKernels, ColumnsAreMeasuredFarFromZero) {
  constexpr size_t kRows = 37;
  for (const size_t columns : kAwkwardSizes) {
    std::vector<float> in = random_floats(kRows * columns);
    std::vector<double> means(columns);
    std::vector<double> deviations(columns);
    for (size_t i = 0; i < in.size(); ++i) means[i % columns] += double{in[i] += 100} / kRows;
    for (size_t i = 0; i < in.size(); ++i)
      deviations[i % columns] += std::pow(in[i] - means[i % columns], 2);
    std::vector<float> found_means(columns);
    std::vector<float> found_deviations(columns);
    measure_columns({in.data(), columns, kRows, columns}, found_means.data(),
                    found_deviations.data());
    EXPECT_TRUE(agree(means, found_means, 1e-6));
    EXPECT_TRUE(agree(deviations, found_deviations, 1e-4));
  }
}

TEST_P(LayoutKernels, ExtremesKeepTheirRulesForTiesAndNan) {
  constexpr float kLeast = -std::numeric_limits<float>::infinity();
  const std::vector<float> in = {1, kLeast, 0,   -1,  //
                                 3, kLeast, NAN, -2,  //
                                 3, kLeast, NAN, -2};
  const auto rows_of = [&](Extreme extreme) {
    std::vector<int64_t> found(4);
    find_extreme_rows(extreme, {in.data(), 4, 3, 4}, found.data());
    return found;
  };
  EXPECT_EQ(rows_of({}), (std::vector<int64_t>{1, 0, 1, 0}));
  EXPECT_EQ(rows_of({.is_last = true}), (std::vector<int64_t>{2, 2, 2, 0}));
  EXPECT_EQ(rows_of({.is_largest = false}), (std::vector<int64_t>{0, 0, 1, 1}));
  std::vector<int64_t> columns(3);
  find_extreme_columns(false, {in.data(), 4, 3, 4}, columns.data());
  EXPECT_EQ(columns, (std::vector<int64_t>{1, 2, 2}));
  float largest = 0;
  fold_rows(Folding::Maximum, {in.data(), 0, 1, in.size()}, 1, &largest);
  EXPECT_TRUE(std::isnan(largest));
}

TEST_P(LayoutKernels, RowsAreFoldedWithoutTheirUnusedLanes) {
  for (const size_t count : kAwkwardSizes) {
    std::vector<float> row = random_floats(count);
    std::vector<double> expected = {0, 0};
    for (float& x : row) {
      x -= 2;
      expected[0] += x / 2;
      expected[1] += x * x / 2;
    }
    expected.push_back(std::ranges::min(row) / 2);
    expected.push_back(std::ranges::max(row) / 2);
    std::vector<float> found(4);
    for (int i = 0; i < 4; ++i)
      fold_rows(static_cast<Folding>(i), {row.data(), count, 1, count}, 0.5F, &found[i]);
    EXPECT_TRUE(agree(expected, found, 1e-6)) << count;
    int64_t column = 0;
    find_extreme_columns(true, {row.data(), count, 1, count}, &column);
    EXPECT_EQ(column, std::ranges::max_element(row) - row.begin());
  }
}

}  // namespace
}  // namespace kerf::kernels
