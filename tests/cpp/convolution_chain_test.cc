#include "kernels/convolution_chain.h"

#include "base/memory.h"
#include "kernel_fixture.h"

namespace kerf::kernels {
namespace {

class Chains : public KernelTest {
 protected:
  struct Geometry {
    int64_t kernel = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
  };

  void start(int64_t batch, int64_t height, int64_t width, size_t channels) {
    shapes_.clear();
    image_ = {.window = {.batch = batch, .height = {.output = height}, .width = {.output = width}},
              .in_channels = 0,
              .out_channels = channels,
              .in_stride = 0};
  }

  /// No channels stands for a depthwise layer.
  void add(const Geometry& geometry, size_t channels = 0) {
    const ConvolutionShape before = shapes_.empty() ? image_ : shapes_.back();
    const auto axis = [&](int64_t input) {
      WindowAxis made{.input = input,
                      .kernel = geometry.kernel,
                      .stride = geometry.stride,
                      .dilation = geometry.dilation};
      made.pad_begin = random_integer(0, made.covered(1) - 1);
      made.pad_end = made.covered(1) - 1 - made.pad_begin;
      made.output = (input - 1) / geometry.stride + 1;
      return made;
    };
    const Window& window = before.window;
    shapes_.push_back({.window = {.batch = window.batch,
                                  .height = axis(window.height.output),
                                  .width = axis(window.width.output)},
                       .in_channels = before.out_channels,
                       .out_channels = channels == 0 ? before.out_channels : channels,
                       .groups = channels == 0 ? before.out_channels : 1,
                       .in_stride = before.out_channels});
  }

  /// The chain gives the very floats that its layers give one after the other.
  void check(bool saves_memory = false) {
    const Window& first = shapes_[0].window;
    const std::vector<float> in =
        random_floats(static_cast<size_t>(first.batch * first.height.input * first.width.input) *
                      shapes_[0].in_channels);
    const ConvolutionShape& last = shapes_.back();
    const std::vector<float> residual =
        random_floats(last.window.output_pixels() * last.out_channels);
    const std::vector<float> bias = random_floats(1000);
    const size_t sum_count =
        last.is_depthwise() ? last.window.output_rows() * last.out_channels : 0;

    ConvolutionChain::Operands operands{};
    std::vector<std::vector<float>> filters;
    std::vector<float> expected = in;
    std::vector<float> expected_sums(sum_count);
    for (const ConvolutionShape& shape : shapes_) {
      const auto layer =
          shape.is_depthwise() ? depthwise_convolution(shape) : direct_convolution(shape, 1);
      const size_t depth = shape.window.taps() * shape.in_channels / shape.groups;
      std::vector<float>& packed = filters.emplace_back(layer->packed_filter_size());
      layer->pack_filter(random_floats(depth * shape.out_channels).data(), packed.data());
      const Epilogue epilogue{
          .bias = bias.data(),
          .residual =
              &shape == &last ? random_choice<const float*>({nullptr, residual.data()}) : nullptr,
          .residual_stride = shape.out_channels,
          .activation = random_choice<Activation>(
              {{Activation::Kind::Clamp, -1, 1}, {Activation::Kind::Tanh}})};
      operands.layers[filters.size() - 1] = {packed.data(), epilogue};
      std::vector<float> out(shape.window.output_pixels() * shape.out_channels);
      Team alone;
      layer->run(alone,
                 {.in = expected.data(),
                  .filter = packed.data(),
                  .out = {out.data(), shape.out_channels},
                  .epilogue = epilogue,
                  .scratch = allocate(layer->scratch_bytes()).get(),
                  .row_sums = &shape == &last && sum_count > 0 ? expected_sums.data() : nullptr});
      expected = out;
    }

    std::vector<double> plain_sums(sum_count);
    const size_t row_floats = static_cast<size_t>(last.window.width.output) * last.out_channels;
    for (size_t i = 0; sum_count > 0 && i < expected.size(); ++i)
      plain_sums[i / row_floats * last.out_channels + i % last.out_channels] += expected[i];
    ASSERT_TRUE(agree(plain_sums, expected_sums, 1e-5));

    for (const size_t threads : {1, 2, 3}) {
      const ConvolutionChain chain(shapes_, threads, saves_memory);
      const auto scratch = allocate(chain.scratch_bytes());
      std::vector<float> out(expected.size(), kUntouched);
      std::vector<float> sums(sum_count, kUntouched);
      operands.in = in.data();
      operands.out = {out.data(), last.out_channels};
      operands.row_sums = sum_count > 0 ? sums.data() : nullptr;
      operands.scratch = scratch.get();
      Team team(threads);
      chain.run(team, operands);
      ASSERT_EQ(expected, out) << threads << " threads";
      ASSERT_EQ(expected_sums, sums) << threads << " threads";
    }
  }

  Geometry random_depthwise() {
    return {.kernel = random_choice({1, 2, 3, 3, 5}),
            .stride = random_choice({1, 1, 2, 3}),
            .dilation = random_choice({1, 1, 2})};
  }

 private:
  ConvolutionShape image_{};
  std::vector<ConvolutionShape> shapes_;
};

KERF_ON_EVERY_INSTRUCTION_SET(Chains);

TEST_P(Chains, InBands) {
  for (int trial = 0; trial < 60; ++trial) {
    start(random_integer(1, 2), random_integer(1, 70), random_integer(1, 60),
          random_choice<size_t>({2, 3, 17}));
    if (trial % 3 != 0)
      add({.kernel = random_choice({1, 1, 2}), .stride = random_integer(1, 2)},
          random_choice<size_t>({2, 16, 21}));
    add(random_depthwise());
    if (trial % 3 != 1) add({.stride = random_choice({1, 1, 2})}, random_choice<size_t>({1, 24}));
    ASSERT_NO_FATAL_FAILURE(check()) << "trial " << trial;
  }
}

TEST_P(Chains, InSlicesOfChannels) {
  for (int trial = 0; trial < 30; ++trial) {
    start(random_integer(1, 2), random_integer(1, 12), random_integer(1, 30), 3);
    add({}, random_choice<size_t>({64, 66, 80, 131, 200}));
    add(random_depthwise());
    if (trial % 2 == 0) add({}, 5);
    ASSERT_NO_FATAL_FAILURE(check()) << "trial " << trial;
  }
}

TEST_P(Chains, OfManyLayersToSaveMemory) {
  for (int trial = 0; trial < 25; ++trial) {
    start(random_integer(1, 2), random_integer(1, 90), random_integer(1, 40), 2);
    for (int64_t layers = random_integer(2, 7); layers > 0; --layers)
      add({.kernel = random_choice({1, 2, 3}),
           .stride = random_choice({1, 1, 1, 2}),
           .dilation = random_choice({1, 1, 2})},
          random_choice<size_t>({0, 3, 16}));
    ASSERT_NO_FATAL_FAILURE(check(true)) << "trial " << trial;
  }
}

TEST_P(Chains, TooWideForTheCache) {
  start(1, 9, 200, 2);
  add({}, 900);
  add({.kernel = 3});
  add({}, 3);
  check();
}

}  // namespace
}  // namespace kerf::kernels
