#pragma once

#include "kernel_fixture.h"
#include "kernels/window.h"

namespace kerf::kernels {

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

inline size_t input_pixels(const Window& window) {
  return static_cast<size_t>(window.batch * window.depth.input * window.height.input *
                             window.width.input);
}

inline WindowAxis padded_axis(int64_t input, int64_t kernel, int64_t stride, int64_t pad) {
  return {.input = input,
          .output = (input + 2 * pad - kernel) / stride + 1,
          .kernel = kernel,
          .stride = stride,
          .pad_begin = pad,
          .pad_end = pad};
}

class LayerTest : public KernelTest {
 protected:
  using Kind = Activation::Kind;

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

 private:
  std::vector<float> bias_;
  std::vector<float> residual_;
};

}  // namespace kerf::kernels
