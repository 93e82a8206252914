#include <bit>
#include <limits>

#include "base/memory.h"
#include "bfloat16_fixture.h"
#include "kernels/bfloat16_tile.h"
#include "kernels/convolution.h"
#include "kernels/gemm.h"
#include "kernels/packing.h"
#include "kernels/pooling.h"
#include "layer_fixture.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf::kernels {
namespace {

/// Rounds the values to a type, and returns their elements of that type.
std::vector<std::byte> round_to(ElementType type, std::vector<float>& values) {
  std::vector<std::byte> elements(values.size() * element_size(type));
  convert_elements(ElementType::Float32, values.data(), type, elements.data(), values.size());
  convert_elements(type, elements.data(), ElementType::Float32, values.data(), values.size());
  return elements;
}

std::vector<float> as_multiplied(std::vector<float> values, Precision precision) {
  if (precision == Precision::BFloat16) round_to(ElementType::BFloat16, values);
  return values;
}

class LayerKernels : public LayerTest {
 protected:
  void check_product(size_t rows, size_t depth, size_t columns,
                     ElementType type = ElementType::Float32) {
    std::vector<float> right =
        random_floats(depth * columns, 1 / std::sqrt(static_cast<float>(depth + 1)));
    const auto matrix = MatrixView::dense(depth, columns, random_integer(0, 1) > 0);
    std::vector<std::byte> packed(packed_size(matrix) * element_size(type));
    pack(matrix, element_size(type), round_to(type, right).data(), packed.data(), [] {});
    check_product(rows, matrix, right, {type},
                  {.packed = packed.data(), .out = nullptr, .out_stride = 0});
  }

  void check_code_product(size_t rows, size_t depth, size_t columns, PanelFormat format) {
    const size_t bits = bit_width(format.type);
    const size_t blocks = ceil_divide(depth, format.block);
    const size_t padded = blocks * format.block;
    const bool has_zeros = random_integer(0, 1) > 0;
    const std::vector<float> scales =
        random_floats(columns * blocks, 1 / std::sqrt(static_cast<float>(depth << (2 * bits))));
    std::vector<float> zeros(scales.size());
    for (float& zero : zeros)
      zero = static_cast<float>(has_zeros ? random_integer(0, (1 << bits) - 1) : 1 << (bits - 1));
    std::vector<uint32_t> words(columns * padded * bits / 32);
    std::vector<float> right;
    for (size_t i = 0; i < columns * padded; ++i) {
      const auto code = static_cast<uint32_t>(random_integer(0, (1 << bits) - 1));
      words[i * bits / 32] |= code << (i * bits % 32);
      if (i % padded < depth)
        right.push_back((static_cast<float>(code) - zeros[i / format.block]) *
                        scales[i / format.block]);
    }
    const auto packed = [&](const auto& values) {
      const auto matrix = MatrixView::dense(values.size() / columns, columns, true);
      std::vector<float> panels(packed_size(matrix));
      pack(matrix, values.data(), panels.data());
      return panels;
    };
    check_product(rows, MatrixView::dense(depth, columns, true), right, format,
                  {.packed = packed(words).data(),
                   .out = nullptr,
                   .out_stride = 0,
                   .scales = packed(scales).data(),
                   .zeros = has_zeros ? packed(zeros).data() : nullptr});
  }

  /// The operands have the packed form of `right`.
  void check_product(size_t rows, const MatrixView& matrix, const std::vector<float>& right,
                     PanelFormat format, Gemm::Operands operands,
                     Precision precision = Precision::Float32) {
    const size_t depth = matrix.run;
    const size_t columns = matrix.columns;
    const std::vector<float> left = random_floats(rows * (depth + 2));
    const std::vector<float> factors = as_multiplied(left, precision);
    const Epilogue epilogue = random_epilogue(rows, columns);
    std::vector<double> expected(rows * (columns + 3), kUntouched);
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = 0; column < columns; ++column) {
        double sum = 0;
        for (size_t k = 0; k < depth; ++k)
          sum += factors[row * (depth + 2) + k] *
                 right[k * matrix.run_stride + column * matrix.column_stride];
        expected[row * (columns + 3) + column] = plain_epilogue(epilogue, sum, row, column);
      }
    }

    operands.out_stride = columns + 3;
    operands.epilogue = epilogue;
    std::vector<std::vector<float>> results;
    for (const size_t threads : {1, 3}) {
      const Gemm gemm({.rows = rows,
                       .columns = columns,
                       .run = depth,
                       .format = format,
                       .precision = precision},
                      threads);
      Team team(threads);
      operands.out = results.emplace_back(expected.size(), kUntouched).data();
      gemm.run(team, left.data(), depth + 2, operands,
               allocate(gemm.scratch_bytes() * threads).get());
    }
    ASSERT_TRUE(agree(expected, results[0], 1e-5)) << rows << " x " << depth << " x " << columns;
    ASSERT_EQ(results[0], results[1]);
  }

  ConvolutionShape shape_of(const Window& window, size_t groups, size_t group_in,
                            size_t group_out) {
    return {window, groups * group_in, groups * group_out, groups,
            groups * group_in + random_choice<size_t>({0, 0, 5})};
  }

  void check_convolution(const Window& window, size_t groups, size_t group_in, size_t group_out) {
    check_convolution(shape_of(window, groups, group_in, group_out));
  }

  void check_convolution(const ConvolutionShape& shape,
                         decltype(&Convolution::choose) make = Convolution::choose) {
    const Window& window = shape.window;
    const size_t groups = shape.groups;
    const size_t group_in = shape.in_channels / groups;
    const size_t group_out = shape.out_channels / groups;
    const size_t plane = input_pixels(window) / static_cast<size_t>(window.batch);
    const std::vector<float> scales =
        random_floats(static_cast<size_t>(window.batch) * shape.in_channels);
    const std::vector<float> shifts = random_floats(shape.in_channels);
    const Prologue prologue{
        .scale = scales.data(),
        .scale_stride = random_choice({size_t{0}, shape.in_channels}),
        .shift = random_choice<const float*>({nullptr, shifts.data()}),
        .activation = random_choice<Activation>({{}, {Kind::Clamp, 0, 1}, {Kind::Tanh}})};
    const size_t depth = group_in * window.taps();
    const size_t out_stride = shape.out_channels + 2;
    const std::vector<float> in = random_floats(input_pixels(window) * shape.in_stride);
    const auto convolution = make(shape, 2);
    std::vector<float> filter =
        random_floats(shape.out_channels * depth, 1 / std::sqrt(static_cast<float>(depth)));
    std::vector<std::byte> packed(convolution->packed_filter_size() *
                                  element_size(convolution->filter_type()));
    convolution->pack_filter(round_to(convolution->filter_type(), filter).data(), packed.data());
    filter = as_multiplied(filter, shape.precision);
    const std::vector<float> factors = as_multiplied(in, shape.precision);
    const Epilogue epilogue = random_epilogue(window.output_pixels(), shape.out_channels);
    const auto input = [&](size_t pixel, size_t channel) -> double {
      const size_t image = pixel / plane;
      if (shape.reads_planes)
        return in[(image * shape.in_channels + channel) * plane + pixel % plane];
      const double x = factors[pixel * shape.in_stride + channel];
      if (!shape.has_prologue) return x;
      return plain_activation(prologue.activation,
                              x * scales[image * prologue.scale_stride + channel] +
                                  (prologue.shift ? shifts[channel] : 0));
    };
    std::vector<double> expected(window.output_pixels() * out_stride, kUntouched);
    for (size_t pixel = 0; pixel < window.output_pixels(); ++pixel) {
      std::vector<double> sums(shape.out_channels);
      for_real_taps(window, static_cast<int64_t>(pixel), [&](size_t tap, size_t source) {
        for (size_t i = 0; i < shape.out_channels * group_in; ++i) {
          const size_t channel = i / group_in / group_out * group_in + i % group_in;
          sums[i / group_in] += input(source, channel) * filter[i * window.taps() + tap];
        }
      });
      for (size_t i = 0; i < sums.size(); ++i)
        expected[pixel * out_stride + i] = plain_epilogue(epilogue, sums[i], pixel, i);
    }

    std::vector<float> out(expected.size(), kUntouched);
    Team team(2);
    convolution->run(team, {in.data(),
                            packed.data(),
                            {out.data(), out_stride},
                            epilogue,
                            allocate(convolution->scratch_bytes()).get(),
                            prologue});
    ASSERT_TRUE(agree(expected, out, 1e-5))
        << groups << " groups of " << group_in << " to " << group_out;
  }
};

KERF_ON_EVERY_INSTRUCTION_SET(LayerKernels);

TEST_P(LayerKernels, ProductsOfEveryTileShape) {
  for (const size_t rows : {1, 2, 3, 4, 5, 6, 7, 8, 13, 49}) {
    for (const size_t columns : kAwkwardSizes)
      check_product(rows, random_choice<size_t>({1, 3, 17, 40}), columns);
  }
}

TEST_P(LayerKernels, ProductsThatAreEmptyOrNeedSeveralBlocks) {
  check_product(5, 0, 20);
  check_product(0, 5, 20);
  check_product(7, 9001, 70);
  check_product(1, 70'000, 3);
  check_product(600, 9, 130);
  check_product(2, 300, 1100);
}

TEST_P(LayerKernels, ProductsWithWeightsOfSixteenBits) {
  for (const ElementType type : {ElementType::Float16, ElementType::BFloat16}) {
    for (const size_t rows : {1, 3, 4, 13}) {
      for (const size_t columns : {1, 17, 64, 130})
        check_product(rows, random_choice<size_t>({1, 3, 17, 40}), columns, type);
    }
    check_product(5, 0, 70, type);
    check_product(4, 9001, 5, type);
  }
}

TEST_P(LayerKernels, ProductsWithBlocksOfCodes) {
  for (const ElementType type : {ElementType::UInt2, ElementType::UInt4, ElementType::UInt8}) {
    for (const size_t rows : {1, 3, 7}) {
      for (const size_t block : {16, 64}) {
        check_code_product(rows, 128, 70, {type, block});
        check_code_product(rows, 75, 65, {type, block});
      }
    }
    check_code_product(4, 9001, 5, {type, 32});
  }
}

TEST_P(LayerKernels, ConvolutionsWithFiltersOfSixteenBits) {
  for (const ElementType type : {ElementType::Float16, ElementType::BFloat16}) {
    for (int trial = 0; trial < 8; ++trial) {
      ConvolutionShape shape = shape_of(random_window(false), random_choice<size_t>({1, 2}), 5,
                                        random_choice<size_t>({2, 17}));
      shape.filter_type = type;
      check_convolution(shape);
    }
    for (const int64_t stride : {1, 2}) {
      const WindowAxis axis = padded_axis(5, 3, stride, 1);
      ConvolutionShape shape = shape_of({.height = axis, .width = axis}, 2, 70, 17);
      shape.filter_type = type;
      check_convolution(shape, winograd_convolution);
    }
  }
}

class BFloat16Kernels : public LayerKernels {
 protected:
  void check_pair_product(size_t rows, size_t depth, size_t columns) {
    const std::vector<float> right =
        random_floats(depth * columns, 1 / std::sqrt(static_cast<float>(depth + 1)));
    const auto matrix = MatrixView::dense(depth, columns, random_integer(0, 1) > 0);
    std::vector<float> pairs(packed_pair_count(matrix));
    pack_pairs(matrix, right.data(), pairs.data());
    check_product(rows, matrix, as_multiplied(right, Precision::BFloat16), {},
                  {.packed = pairs.data(), .out = nullptr, .out_stride = 0}, Precision::BFloat16);
  }
};

KERF_WHERE_BFLOAT16_RUNS(BFloat16Kernels);

TEST_P(BFloat16Kernels, ProductsRoundBothFactorsButNotTheSums) {
  for (const size_t rows : {1, 2, 3, 4, 5, 6, 7, 8, 13}) {
    for (const size_t columns : kAwkwardSizes)
      check_pair_product(rows, random_choice<size_t>({1, 16, 17, 64, 67}), columns);
  }
  check_pair_product(7, 9001, 20);
  check_pair_product(300, 33, 70);
}

TEST_P(BFloat16Kernels, ConvolutionsOfRandomGeometry) {
  for (int trial = 0; trial < 20; ++trial) {
    ConvolutionShape shape =
        shape_of(random_window(trial % 6 == 0), random_choice<size_t>({1, 1, 3}),
                 random_choice<size_t>({16, 17, 35}), random_choice<size_t>({2, 17, 33}));
    shape.precision = Precision::BFloat16;
    check_convolution(shape, [](const ConvolutionShape& own, size_t threads) {
      return std::unique_ptr<Convolution>(direct_convolution(own, threads));
    });
  }
}

TEST_P(BFloat16Kernels, TiesGoToEvenAndWhatIsNotFiniteStaysSo) {
  const float payload_nan = std::bit_cast<float>(uint32_t{0x7F800001});
  const std::vector<float> in = {0x1.01p0F,     0x1.03p0F,   -0x1.0101p0F, INFINITY,
                                 0x1.FFFFp127F, payload_nan, -0.0F};
  const float* const run = in.data();
  std::vector<uint16_t> out(64, 1);
  round_runs(&run, 1, 0, in.size(), out.data());
  EXPECT_GT(std::exchange(out[5], 0) & 0x7FFF, 0x7F80);
  out.resize(8);
  EXPECT_EQ(out, (std::vector<uint16_t>{0x3F80, 0x3F82, 0xBF81, 0x7F80, 0x7F80, 0, 0x8000, 0}));
}

TEST_P(LayerKernels, ConvolutionsOfRandomGeometry) {
  for (int trial = 0; trial < 120; ++trial) {
    check_convolution(random_window(trial % 6 == 0), random_choice<size_t>({1, 1, 2, 3, 6}),
                      random_choice<size_t>({1, 3, 5, 17}),
                      random_choice<size_t>({1, 2, 9, 17, 65}));
  }
}

TEST_P(LayerKernels, ConvolutionDeepEnoughForSeveralSlices) {
  const WindowAxis axis{.input = 3, .output = 3, .kernel = 3, .pad_begin = 1, .pad_end = 1};
  check_convolution({.height = axis, .width = axis}, 1, 1100, 20);
}

TEST_P(LayerKernels, ConvolutionsOfChannelsFirstImages) {
  for (int trial = 0; trial < 60; ++trial) {
    Window window = random_window(false);
    if (trial % 10 == 0) window.width = random_axis(3, 900);
    ConvolutionShape shape =
        shape_of(window, 1, random_choice<size_t>({1, 3, 4}), random_choice<size_t>({1, 16, 33}));
    shape.reads_planes = true;
    check_convolution(shape);
  }
}

TEST_P(LayerKernels, PointwiseConvolutionsWithAPrologue) {
  for (int trial = 0; trial < 40; ++trial) {
    const int64_t stride = random_integer(1, 2);
    const Window window{.batch = random_integer(1, 3),
                        .height = padded_axis(random_integer(1, 9), 1, stride, 0),
                        .width = padded_axis(random_integer(1, 19), 1, stride, 0)};
    ConvolutionShape shape = shape_of(window, 1, random_choice<size_t>({1, 3, 16, 35}),
                                      random_choice<size_t>({1, 17, 200}));
    shape.has_prologue = true;
    check_convolution(shape);
  }
}

TEST_P(LayerKernels, WinogradConvolutionsOfRandomGeometry) {
  for (int trial = 0; trial < 40; ++trial) {
    const int64_t stride = random_integer(1, 2);
    const bool is_large = trial % 5 == 0;
    const auto axis = [&] {
      return padded_axis(random_integer(3, is_large ? 90 : 13), 3, stride, random_integer(0, 3));
    };
    const Window window{.batch = random_integer(1, 2), .height = axis(), .width = axis()};
    check_convolution(is_large ? shape_of(window, 1, 2, 3)
                               : shape_of(window, random_choice<size_t>({1, 1, 3}),
                                          random_choice<size_t>({1, 16, 21, 70}),
                                          random_choice<size_t>({5, 16, 35})),
                      winograd_convolution);
  }
}

TEST_P(LayerKernels, WinogradIsChosenOnlyWhereItPays) {
  const auto pays = [&](int64_t side, int64_t kernel, size_t groups) {
    const WindowAxis axis = padded_axis(side, kernel, 1, kernel / 2);
    return winograd_pays(shape_of({.height = axis, .width = axis}, groups, 64, 64));
  };
  EXPECT_TRUE(pays(28, 3, 1));
  EXPECT_FALSE(pays(1, 3, 1));
  EXPECT_FALSE(pays(28, 5, 1));
  EXPECT_TRUE(pays(28, 3, 2));
}

TEST_P(LayerKernels, DepthwiseConvolutionsOfRandomGeometry) {
  for (int trial = 0; trial < 250; ++trial)
    check_convolution(random_window(false), random_choice<size_t>({1, 3, 8, 16, 17, 40}), 1, 1);
}

TEST_P(LayerKernels, PoolingsOfRandomGeometry) {
  for (int trial = 0; trial < 150; ++trial) {
    const Window window = random_window(trial % 5 == 0);
    const auto channels = random_choice<size_t>({1, 3, 16, 17, 35});
    const auto pooling =
        random_choice({Pooling::Maximum, Pooling::Average, Pooling::AverageWithPadding});
    const std::vector<float> in = random_floats(input_pixels(window) * (channels + 1));
    std::vector<double> expected(window.output_pixels() * (channels + 2), kUntouched);
    for (size_t i = 0; i < window.output_pixels() * channels; ++i) {
      double largest = -std::numeric_limits<double>::infinity();
      double sum = 0;
      size_t count = 0;
      for_real_taps(window, static_cast<int64_t>(i / channels), [&](size_t, size_t source) {
        largest = std::fmax(largest, in[source * (channels + 1) + i % channels]);
        sum += in[source * (channels + 1) + i % channels];
        ++count;
      });
      count = pooling == Pooling::Average ? std::max<size_t>(count, 1) : window.taps();
      expected[i + i / channels * 2] =
          pooling == Pooling::Maximum ? largest : sum / static_cast<double>(count);
    }
    std::vector<float> out(expected.size(), kUntouched);
    for (size_t row = 0; row < window.output_rows(); ++row) {
      pool_row(pooling, window, channels, {in.data(), channels + 1}, {out.data(), channels + 2},
               row);
    }
    ASSERT_TRUE(agree(expected, out, 1e-6)) << "trial " << trial;
  }
}

}  // namespace
}  // namespace kerf::kernels
