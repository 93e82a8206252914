#include <algorithm>
#include <limits>

#include "base/memory.h"
#include "kernels/integer_convolution.h"
#include "layer_fixture.h"

namespace kerf::kernels {
namespace {

using Codes = std::vector<uint8_t>;

int steps_of(uint8_t byte, const Coding& coding) { return (byte ^ coding.flip) - coding.zero; }

/// Whether the byte is the code of the value, or of one that is a rounding error away.
bool is_code_of(uint8_t byte, double value, const Coding& coding) {
  const double steps = std::clamp<double>(value / coding.scale, -coding.zero, 255 - coding.zero);
  return std::fabs(steps_of(byte, coding) - steps) < 0.501;
}

class IntegerKernels : public LayerTest {
 protected:
  struct Layer {
    ConvolutionShape shape;
    IntegerConvolution::Filter form;
    Coding in_coding;
    Codes in;
    Codes filter;
    Codes filter_zeros;
  };

  Codes random_codes(size_t count) {
    Codes codes(count);
    for (uint8_t& code : codes) code = static_cast<uint8_t>(random_integer(0, 255));
    return codes;
  }

  Coding random_coding() {
    return {.scale = static_cast<float>(random_integer(10, 30)) / 997,
            .zero = random_codes(1)[0],
            .flip = random_choice<uint8_t>({0, kSignBit})};
  }

  Layer random_layer(const Window& window, size_t groups, size_t group_in, size_t group_out) {
    const ConvolutionShape shape{window, groups * group_in, groups * group_out, groups,
                                 groups * group_in + random_choice<size_t>({0, 0, 5})};
    const bool is_dense = window.taps() == 1 && groups == 1;
    return {.shape = shape,
            .form = {.flip = random_coding().flip,
                     .is_transposed = is_dense && random_integer(0, 1) > 0},
            .in_coding = random_coding(),
            .in = random_codes(input_pixels(window) * shape.in_stride),
            .filter = random_codes(shape.out_channels * group_in * window.taps()),
            .filter_zeros = random_codes(random_choice<size_t>({0, 1, shape.out_channels}))};
  }

  Layer random_layer(int trial) {
    const Window window = random_window(trial % 6 == 0);
    if (trial % 4 == 1) return random_layer(window, random_choice<size_t>({2, 9, 33}), 1, 1);
    return random_layer(window, random_choice<size_t>({1, 1, 2}),
                        random_choice<size_t>({1, 3, 9, 34}),
                        random_choice<size_t>({1, 9, 17, 65}));
  }

  Layer dense_layer(int64_t rows, size_t depth, size_t columns) {
    return random_layer({.width = {.input = rows, .output = rows}}, 1, depth, columns);
  }

  /// As [pixel, channel].
  static std::vector<double> plain_sums(const Layer& layer) {
    const ConvolutionShape& shape = layer.shape;
    const size_t group_in = shape.in_channels / shape.groups;
    const size_t group_out = shape.out_channels / shape.groups;
    const Codes& zeros = layer.filter_zeros;
    std::vector<double> sums(shape.window.output_pixels() * shape.out_channels);
    for (size_t i = 0; i < sums.size(); ++i) {
      const size_t channel = i % shape.out_channels;
      const uint8_t zero = zeros.empty() ? 0 : zeros[channel % zeros.size()];
      const Coding weights{.zero = static_cast<uint8_t>(zero ^ layer.form.flip),
                           .flip = layer.form.flip};
      const auto pixel = static_cast<int64_t>(i / shape.out_channels);
      for_real_taps(shape.window, pixel, [&](size_t tap, size_t source) {
        const uint8_t* in = &layer.in[source * shape.in_stride + channel / group_out * group_in];
        for (size_t k = 0; k < group_in; ++k) {
          const size_t at = layer.form.is_transposed
                                ? k * shape.out_channels + channel
                                : (channel * group_in + k) * shape.window.taps() + tap;
          sums[i] += steps_of(in[k], layer.in_coding) * steps_of(layer.filter[at], weights);
        }
      });
    }
    return sums;
  }

  /// Fills in the operands that the layer has, and the output.
  template <typename T>
  static std::vector<T> run(const Layer& layer, IntegerConvolution::Operands operands = {}) {
    const auto algorithm = IntegerConvolution::choose(layer.shape, layer.form, 2);
    std::vector<std::byte> packed(algorithm->packed_filter_bytes());
    algorithm->pack_filter(layer.filter.data(), packed.data());
    const auto scratch = allocate(algorithm->scratch_bytes());
    std::vector<T> out(layer.shape.window.output_pixels() * layer.shape.out_channels);
    operands.in = layer.in.data();
    operands.in_coding = layer.in_coding;
    operands.filter = packed.data();
    operands.filter_zeros = layer.filter_zeros;
    operands.out = out.data();
    operands.out_stride = layer.shape.out_channels;
    operands.scratch = scratch.get();
    Team team(2);
    algorithm->run(team, operands);
    return out;
  }

  static void expect_exact_sums(const Layer& layer) {
    const std::vector<double> sums = plain_sums(layer);
    EXPECT_EQ(run<float>(layer), std::vector<float>(sums.begin(), sums.end()));
  }
};

KERF_ON_EVERY_INSTRUCTION_SET(IntegerKernels);

TEST_P(IntegerKernels, SumsAreExactInEveryTileShape) {
  for (const int64_t rows : {1, 2, 3, 4, 5, 6, 7, 8, 13}) {
    for (const size_t columns : {1, 4, 7, 9, 16, 31, 33, 64, 70})
      expect_exact_sums(dense_layer(rows, random_choice<size_t>({1, 3, 17, 70}), columns));
  }
  expect_exact_sums(dense_layer(200, 9, 130));
}

TEST_P(IntegerKernels, SumsOfTheLargestCodesDoNotSaturate) {
  for (const uint8_t weight : {0x7f, 0x80}) {
    Layer layer = dense_layer(2, 3001, 9);
    layer.form.flip = kSignBit;
    layer.in_coding = {};
    layer.filter_zeros = {};
    std::ranges::fill(layer.in, 255);
    std::ranges::fill(layer.filter, weight);
    expect_exact_sums(layer);
  }
}

TEST_P(IntegerKernels, SumsAreExactInWindowsOfRandomGeometry) {
  for (int trial = 0; trial < 40; ++trial) expect_exact_sums(random_layer(trial));
}

TEST_P(IntegerKernels, SumsBecomeFloatsOrCodesAfterTheEpilogue) {
  for (int trial = 0; trial < 24; ++trial) {
    const Layer layer = random_layer(trial);
    const size_t channels = layer.shape.out_channels;
    const std::vector<float> factors = random_floats(channels);
    const std::vector<float> factor = {1e-5F};
    std::vector<int32_t> offsets(channels);
    for (int32_t& offset : offsets) offset = static_cast<int32_t>(random_integer(-9999, 9999));
    IntegerConvolution::Operands operands{};
    operands.offsets = offsets;
    operands.factors = {factors, factor};
    operands.epilogue = random_epilogue(layer.shape.window.output_pixels(), channels);
    std::vector<double> expected = plain_sums(layer);
    for (size_t i = 0; i < expected.size(); ++i) {
      const double scaled =
          (expected[i] + offsets[i % channels]) * factors[i % channels] * factor[0];
      expected[i] = plain_epilogue(operands.epilogue, scaled, i / channels, i % channels);
    }
    ASSERT_TRUE(agree(expected, run<float>(layer, operands), 1e-5));

    const Coding coding = random_coding();
    operands.out_coding = coding;
    Codes codes = run<uint8_t>(layer, operands);
    for (size_t i = 0; i < codes.size(); ++i)
      ASSERT_TRUE(is_code_of(codes[i], expected[i], coding));

    CodeTable table;
    std::ranges::copy(random_codes(table.size()), table.begin());
    operands.table = &table;
    for (uint8_t& code : codes) code = table[code];
    ASSERT_EQ(run<uint8_t>(layer, operands), codes);
  }
}

TEST_P(IntegerKernels, QuantizingRoundsToEvenAndSaturates) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::vector<float> values = {1, 3, 5, -1, -3, 1e9, -1e9, kInfinity, -kInfinity, NAN, 2.9F};
  Codes codes(values.size());
  const Extent extent{1, values.size()};
  quantize({values.data(), 0}, {.scale = 2, .zero = 10}, {codes.data(), 0}, extent);
  EXPECT_EQ(codes, (Codes{10, 12, 12, 10, 8, 255, 0, 255, 0, 0, 11}));
  EXPECT_EQ(range_with_zero(values.data(), 3), std::pair(0.0F, 5.0F));
  EXPECT_EQ(range_with_zero(&values[9], 2), std::pair(0.0F, 2.9F));
}

TEST_P(IntegerKernels, CodesAreAddedAndDequantized) {
  for (const size_t count : kAwkwardSizes) {
    const CodeSum sum{random_coding(), random_coding(), random_coding(), {.low = -1}};
    const Codes left = random_codes(count);
    const Codes right = random_codes(count);
    Codes codes(count);
    std::vector<float> floats(count);
    add_codes(sum, {left.data(), 0}, {right.data(), 0}, {codes.data(), 0}, {1, count});
    dequantize({left.data(), 0}, sum.left, {floats.data(), 0}, {1, count});
    for (size_t i = 0; i < count; ++i) {
      ASSERT_EQ(floats[i], static_cast<float>(steps_of(left[i], sum.left)) * sum.left.scale);
      const double value = floats[i] + double{sum.right.scale} * steps_of(right[i], sum.right);
      ASSERT_TRUE(is_code_of(codes[i], std::max(value, -1.0), sum.result));
    }
  }
}

TEST_P(IntegerKernels, PoolingTakesTheLargestCode) {
  for (int trial = 0; trial < 20; ++trial) {
    const Window window = random_window(trial % 4 == 0);
    const auto channels = random_choice<size_t>({1, 17, 70});
    const uint8_t flip = random_coding().flip;
    const Codes in = random_codes(input_pixels(window) * channels);
    Codes expected(window.output_pixels() * channels, flip);
    for (size_t i = 0; i < expected.size(); ++i) {
      for_real_taps(window, static_cast<int64_t>(i / channels), [&](size_t, size_t source) {
        expected[i] =
            std::max(expected[i] ^ flip, in[source * channels + i % channels] ^ flip) ^ flip;
      });
    }
    Codes out(expected.size());
    for (size_t row = 0; row < window.output_rows(); ++row)
      pool_code_row(window, channels, flip, {in.data(), channels}, {out.data(), channels}, row);
    ASSERT_EQ(out, expected);
  }
}

}  // namespace
}  // namespace kerf::kernels
