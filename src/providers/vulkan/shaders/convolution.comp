// A convolution, as the product of its windows and its filter. Each row is an output pixel, whose
// window is read where it lies. A dense layer is the case of one tap.
#version 450
#extension GL_GOOGLE_include_directive : require

#include "bindings.glsl"
#include "functions.glsl"

layout(push_constant) uniform constants { Convolution layer; };

// The corner of a window, which may lie in the padding.
struct Row {
  int image;
  int y;
  int x;
};

int group;
int quads_per_tap;
int quads;
// In vectors.
int filter_width;
int filter_start;

Row find_row(int row) {
  const int x = take(row, layer.window.x.outputs);
  const int y = take(row, layer.window.y.outputs);
  return Row(row, y * layer.window.y.stride - layer.window.y.padding,
             x * layer.window.x.stride - layer.window.x.padding);
}

vec4 load_left(Row row, int quad) {
  int tap = quad;
  const int channel = 4 * take(tap, quads_per_tap);
  const int x = row.x + take(tap, layer.window.x.taps) * layer.window.x.dilation;
  const int y = row.y + tap * layer.window.y.dilation;
  if (quad >= quads || !is_within(y, layer.window.y.inputs) || !is_within(x, layer.window.x.inputs))
    return vec4(0);
  const int stride = layer.window.channel_stride;
  const int at = pixel_at(layer.window.source, row.image, y, x);
  return load_first(at + (group * layer.input_channels + channel) * stride, stride,
                    layer.input_channels - channel);
}

vec4 load_right(int depth, int column) {
  if (depth >= 4 * quads || column >= layer.window.channels) return vec4(0);
  return second_vectors[filter_start + (1 + depth) * filter_width + (column >> 2)];
}

void finish(int row, int column, vec4 sums) {
  const int x = take(row, layer.window.x.outputs);
  const int y = take(row, layer.window.y.outputs);
  const int channel = group * layer.window.channels + column;
  const int count = layer.window.channels - column;
  sums = apply_epilogue(sums + second_vectors[filter_start + (column >> 2)],
                        pixel_at(layer.residual, row, y, x) + channel, 1, count, layer.alpha,
                        layer.beta);
  store(pixel_at(layer.window.result, row, y, x) + channel, 1, count, sums);
}

#include "product.glsl"

void main() {
  const int rows = layer.window.images * layer.window.y.outputs * layer.window.x.outputs;
  int row;
  int column;
  group = find_tile(rows, layer.window.channels, row, column);
  if (group >= layer.groups) return;
  quads_per_tap = ceil_divide(layer.input_channels, 4);
  quads = quads_per_tap * layer.window.y.taps * layer.window.x.taps;
  filter_width = ceil_divide(layer.window.channels, 4);
  filter_start = group * (1 + 4 * quads) * filter_width;
  multiply(row, column, rows, layer.window.channels, quads);
}
