// A convolution of each channel by itself. An invocation has four channels of a few pixels, which
// share the loads of the filter.
#version 450
#extension GL_GOOGLE_include_directive : require

#include "bindings.glsl"
#include "functions.glsl"

layout(push_constant) uniform constants { Convolution layer; };

void main() {
  const Window window = layer.window;
  const int filter_width = ceil_divide(window.channels, 4);
  int image = global_index();
  const int quad = take(image, filter_width);
  const int x = kDepthwisePixels * take(image, ceil_divide(window.x.outputs, kDepthwisePixels));
  const int y = take(image, window.y.outputs);
  if (image >= window.images) return;
  const int channel = 4 * quad;
  const int count = window.channels - channel;

  vec4 sums[kDepthwisePixels];
  [[unroll]] for (int i = 0; i < kDepthwisePixels; ++i) sums[i] = second_vectors[quad];
  for (int tap_y = 0; tap_y < window.y.taps; ++tap_y) {
    const int source_y = y * window.y.stride + tap_y * window.y.dilation - window.y.padding;
    if (!is_within(source_y, window.y.inputs)) continue;
    const int row = pixel_at(window.source, image, source_y, 0) + channel * window.channel_stride;
    for (int tap_x = 0; tap_x < window.x.taps; ++tap_x) {
      const vec4 weights =
          second_vectors[(1 + tap_y * window.x.taps + tap_x) * filter_width + quad];
      [[unroll]] for (int i = 0; i < kDepthwisePixels; ++i) {
        const int source_x =
            (x + i) * window.x.stride + tap_x * window.x.dilation - window.x.padding;
        if (!is_within(source_x, window.x.inputs)) continue;
        sums[i] +=
            weights * load_first(row + source_x * window.source.x, window.channel_stride, count);
      }
    }
  }

  [[unroll]] for (int i = 0; i < kDepthwisePixels; ++i) {
    if (x + i >= window.x.outputs) continue;
    const int residual = pixel_at(layer.residual, image, y, x + i) + channel;
    store(pixel_at(window.result, image, y, x + i) + channel, 1, count,
          apply_epilogue(sums[i], residual, 1, count, layer.alpha, layer.beta));
  }
}
