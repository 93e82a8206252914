#include <limits>

#include "base/memory.h"
#include "kernel_fixture.h"
#include "kernels/convolution.h"
#include "kernels/gemm.h"
#include "kernels/packing.h"
#include "kernels/pooling.h"

namespace kerf::kernels {
namespace {

using Kind = Activation::Kind;

/// Calls `visit(tap, source pixel)` for each tap of an output pixel that is not in the padding.
template <typename Visitor>
void for_real_taps(const Window& window, int64_t pixel, const Visitor& visit) {
  for (int64_t tap = 0; tap < static_cast<int64_t>(window.taps()); ++tap) {
    int64_t position = pixel;
    int64_t rest = tap;
    int64_t source = 0;
    int64_t stride = 1;
    bool is_inside = true;
    for (const WindowAxis& axis : {window.width, window.height, window.depth}) {
      const int64_t x = position % axis.output * axis.stride + rest % axis.kernel * axis.dilation -
                        axis.pad_begin;
      is_inside = is_inside && x >= 0 && x < axis.input;
      source += x * stride;
      stride *= axis.input;
      position /= axis.output;
      rest /= axis.kernel;
    }
    if (is_inside) visit(static_cast<size_t>(tap), static_cast<size_t>(position * stride + source));
  }
}

size_t input_pixels(const Window& window) {
  return static_cast<size_t>(window.batch * window.depth.input * window.height.input *
                             window.width.input);
}

WindowAxis padded_axis(int64_t input, int64_t kernel, int64_t stride, int64_t pad) {
  return {.input = input,
          .output = (input + 2 * pad - kernel) / stride + 1,
          .kernel = kernel,
          .stride = stride,
          .pad_begin = pad,
          .pad_end = pad};
}

class LayerKernels : public KernelTest {
 protected:
  Epilogue random_epilogue(size_t rows, size_t columns) {
    bias_ = random_floats(columns);
    residual_ = random_floats(rows * (columns + 1));
    return {.bias = random_integer(0, 3) > 0 ? bias_.data() : nullptr,
            .residual = random_integer(0, 1) > 0 ? residual_.data() : nullptr,
            .residual_stride = columns + 1,
            .residual_follows_activation = random_integer(0, 1) > 0,
            .activation = random_choice<Activation>({{},
                                                     {Kind::Clamp, 0, 1},
                                                     {Kind::Swish, 1},
                                                     {Kind::HardSwish, 0.2F, 0.5F},
                                                     {Kind::Gelu}})};
  }

  WindowAxis random_axis(int64_t kernel, int64_t most_slack) {
    WindowAxis axis{.kernel = kernel,
                    .stride = random_choice({1, 1, 2, 3}),
                    .dilation = random_choice({1, 1, 1, 2})};
    axis.pad_begin = random_integer(0, kernel);
    axis.pad_end = random_integer(0, kernel);
    const int64_t least = (kernel - 1) * axis.dilation + 1 - axis.pad_begin - axis.pad_end;
    axis.input = std::max<int64_t>(least, 1) + random_integer(0, most_slack);
    axis.output = (axis.input - least) / axis.stride + 1;
    return axis;
  }

  Window random_window(bool has_depth) {
    return {.batch = random_integer(1, 2),
            .depth = has_depth ? random_axis(random_integer(1, 2), 1) : WindowAxis(),
            .height = random_axis(random_integer(1, 3), 3),
            .width = random_axis(random_choice({1, 2, 3, 3, 5, 7}), 19)};
  }

  void check_product(size_t rows, size_t depth, size_t columns) {
    const std::vector<float> left = random_floats(rows * (depth + 2));
    const std::vector<float> right =
        random_floats(depth * columns, 1 / std::sqrt(static_cast<float>(depth + 1)));
    const auto matrix = MatrixView::dense(depth, columns, random_integer(0, 1) > 0);
    const Epilogue epilogue = random_epilogue(rows, columns);
    std::vector<double> expected(rows * (columns + 3), kUntouched);
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = 0; column < columns; ++column) {
        double sum = 0;
        for (size_t k = 0; k < depth; ++k)
          sum += left[row * (depth + 2) + k] *
                 right[k * matrix.run_stride + column * matrix.column_stride];
        expected[row * (columns + 3) + column] = plain_epilogue(epilogue, sum, row, column);
      }
    }

    std::vector<float> packed(packed_size(matrix));
    pack(matrix, right.data(), packed.data());
    std::vector<std::vector<float>> results;
    for (const size_t threads : {1, 3}) {
      const Gemm gemm({.rows = rows, .columns = columns, .run = depth}, threads);
      Team team(threads);
      std::vector<float>& out = results.emplace_back(expected.size(), kUntouched);
      gemm.run(team, left.data(), depth + 2, {packed.data(), out.data(), columns + 3, epilogue},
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
    const std::vector<float> filter =
        random_floats(shape.out_channels * depth, 1 / std::sqrt(static_cast<float>(depth)));
    const Epilogue epilogue = random_epilogue(window.output_pixels(), shape.out_channels);
    const auto input = [&](size_t pixel, size_t channel) -> double {
      const size_t image = pixel / plane;
      if (shape.reads_planes)
        return in[(image * shape.in_channels + channel) * plane + pixel % plane];
      const double x = in[pixel * shape.in_stride + channel];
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

    const auto convolution = make(shape, 2);
    std::vector<float> packed(convolution->packed_filter_size());
    convolution->pack_filter(filter.data(), packed.data());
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

 private:
  std::vector<float> bias_;
  std::vector<float> residual_;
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
