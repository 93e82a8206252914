// The maximum or the average of each window. An invocation has four channels of one pixel.
#version 450
#extension GL_GOOGLE_include_directive : require

#include "bindings.glsl"
#include "functions.glsl"

layout(push_constant) uniform constants { Pooling pooling; };

const float kLowest = -3.402823466e38;

void main() {
  const Window window = pooling.window;
  int image = global_index();
  const int channel = 4 * take(image, ceil_divide(window.channels, 4));
  const int x = take(image, window.x.outputs);
  const int y = take(image, window.y.outputs);
  if (image >= window.images) return;
  const int count = window.channels - channel;

  vec4 total = vec4(kVariant == kPoolMaximum ? -INFINITY : 0);
  int counted = 0;
  for (int tap_y = 0; tap_y < window.y.taps; ++tap_y) {
    const int source_y = y * window.y.stride + tap_y * window.y.dilation - window.y.padding;
    if (source_y < pooling.first_y || source_y >= pooling.end_y) continue;
    for (int tap_x = 0; tap_x < window.x.taps; ++tap_x) {
      const int source_x = x * window.x.stride + tap_x * window.x.dilation - window.x.padding;
      if (source_x >= pooling.first_x && source_x < pooling.end_x) ++counted;
      if (!is_within(source_y, window.y.inputs) || !is_within(source_x, window.x.inputs)) continue;
      const int at = pixel_at(window.source, image, source_y, source_x);
      const vec4 terms =
          load_first(at + channel * window.channel_stride, window.channel_stride, count);
      total = kVariant == kPoolMaximum ? mix(total, terms, greaterThan(terms, total))
                                       : total + terms;
    }
  }
  if (kVariant == kPoolAverage) total /= max(counted, 1);
  if (kVariant == kPoolMaximum && counted == 0) total = vec4(kLowest);
  store(pixel_at(window.result, image, y, x) + channel, 1, count, total);
}
