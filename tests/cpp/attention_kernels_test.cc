#include <algorithm>
#include <array>
#include <limits>

#include "kernel_fixture.h"
#include "kernels/rotation.h"
#include "kernels/row_products.h"
#include "kernels/softmax.h"

namespace kerf::kernels {
namespace {

class AttentionKernels : public KernelTest {};
KERF_ON_EVERY_INSTRUCTION_SET(AttentionKernels);

constexpr float kInfinity = std::numeric_limits<float>::infinity();

TEST_P(AttentionKernels, SoftmaxScalesAndThenMasksInOrder) {
  constexpr size_t kRows = 19;
  for (const size_t columns : kAwkwardSizes) {
    const size_t stride = columns + 1;
    const std::vector<float> in = random_floats(kRows * stride, 4);
    const std::vector<float> bias = random_floats(columns);
    std::vector<uint8_t> flags(kRows * columns);
    for (uint8_t& flag : flags) flag = random_choice<uint8_t>({0, 1, 255});
    const ScoreMask hiding{.kind = random_choice({ScoreMask::Kind::Fill, ScoreMask::Kind::AddFill}),
                           .fill = -2,
                           .hiding_flag = random_choice({false, true}),
                           .flags = flags.data(),
                           .row_stride = columns};
    const std::array masks = {hiding, ScoreMask{.bias = bias.data()}};

    std::vector<double> expected(in.size(), kUntouched);
    for (size_t row = 0; row < kRows; ++row) {
      double total = 0;
      for (size_t i = 0; i < columns; ++i) {
        double score = in[row * stride + i] * 0.5;
        if ((flags[row * columns + i] != 0) == hiding.hiding_flag)
          score = hiding.fill + (hiding.kind == ScoreMask::Kind::AddFill ? score : 0);
        total += expected[row * stride + i] = std::exp(score + bias[i]);
      }
      for (size_t i = 0; i < columns; ++i) expected[row * stride + i] /= total;
    }
    std::vector<float> out(in.size(), kUntouched);
    softmax({kRows, columns, stride, 0.5F, masks}, in.data(), out.data());
    EXPECT_TRUE(agree(expected, out, 1e-6)) << columns;

    std::vector<float> factors(kRows);
    softmax({kRows, columns, stride, 0.5F, masks, UndefinedRows::AreNan, factors.data()}, in.data(),
            out.data());
    scale_rows(factors.data(), out.data(), stride, kRows, columns);
    EXPECT_TRUE(agree(expected, out, 1e-6)) << columns;
  }
}

TEST_P(AttentionKernels, RowsWithoutASoftmax) {
  using enum UndefinedRows;
  for (const size_t columns : kAwkwardSizes) {
    for (const UndefinedRows undefined : {AreNan, AreZeroIfHidden, AreZero}) {
      for (const float odd : {-kInfinity, kInfinity, std::nanf("")}) {
        std::vector<float> row(columns, -kInfinity);
        row[columns / 2] = odd;
        softmax({.rows = 1, .columns = columns, .row_stride = 0, .undefined_rows = undefined},
                row.data(), row.data());
        const bool is_zero = undefined == AreZero || (undefined == AreZeroIfHidden && odd < 0);
        EXPECT_TRUE(
            std::ranges::all_of(row, [&](float x) { return is_zero ? x == 0 : std::isnan(x); }))
            << columns << " " << odd;
      }
    }
  }
}

TEST_P(AttentionKernels, ProductsOfAMatrixWithOneVector) {
  for (const size_t rows : {0, 1, 4, 11}) {
    for (const size_t columns : kAwkwardSizes) {
      const std::vector<float> data = random_floats(rows * (columns + 3));
      const std::vector<float> vector = random_floats(std::max(rows, columns));
      std::vector<double> by_row(rows);
      std::vector<double> by_column(columns);
      for (size_t r = 0; r < rows; ++r) {
        for (size_t c = 0; c < columns; ++c) {
          by_row[r] += data[r * (columns + 3) + c] * vector[c];
          by_column[c] += data[r * (columns + 3) + c] * vector[r];
        }
      }
      by_row.push_back(kUntouched);
      by_column.push_back(kUntouched);

      const Rows matrix{data.data(), columns + 3, rows, columns};
      std::vector<float> out(rows + 1, kUntouched);
      multiply_by_column(matrix, vector.data(), out.data());
      EXPECT_TRUE(agree(by_row, out, 1e-5));
      out.assign(columns + 1, kUntouched);
      multiply_row_by(vector.data(), matrix, out.data());
      EXPECT_TRUE(agree(by_column, out, 1e-5));
    }
  }
}

TEST_P(AttentionKernels, RotatesHalvesInPlace) {
  for (const size_t half : kAwkwardSizes) {
    std::vector<float> row = random_floats(2 * half);
    const std::vector<float> cosines = random_floats(2 * half);
    const std::vector<float> sines = random_floats(2 * half);
    std::vector<double> expected(2 * half + 1, kUntouched);
    for (size_t i = 0; i < 2 * half; ++i)
      expected[i] = row[i] * cosines[i] + (i < half ? -row[i + half] : row[i - half]) * sines[i];
    row.push_back(kUntouched);
    rotate_halves(row.data(), cosines.data(), sines.data(), row.data(), half);
    EXPECT_TRUE(agree(expected, row, 1e-6));
  }
}

}  // namespace
}  // namespace kerf::kernels
