// Resizes, pads or gathers along one axis. Only the result and the table, which is the second
// source, advance along it. For each tap of a position, the table has an offset and a weight.
#version 450
#extension GL_GOOGLE_include_directive : require

#include "bindings.glsl"
#include "walk.glsl"

layout(binding = 2) readonly buffer table_block { ivec2 table[]; };

vec4 sample_run(int source, int stride, int count, int entry) {
  const ivec2 first = table[entry >> 1];
  if (first.x == kOutside) return vec4(walk.alpha);
  vec4 sum = load_first(source + first.x, stride, count) * intBitsToFloat(first.y);
  for (int i = 1; i < walk.count; ++i) {
    const ivec2 tap = table[(entry >> 1) + i];
    sum += load_first(source + tap.x, stride, count) * intBitsToFloat(tap.y);
  }
  return sum;
}

void main() {
  ivec4 at;
  int count;
  if (!locate_run(at, count)) return;
  const ivec4 strides = STRIDES(4);
  if (strides[2] == 0) {
    store(at[0], strides[0], count, sample_run(at[1], strides[1], count, at[2]));
    return;
  }
  for (int i = 0; i < min(count, 4); ++i, at += strides)
    result_floats[at[0]] = sample_run(at[1], 0, 1, at[2]).x;
}
