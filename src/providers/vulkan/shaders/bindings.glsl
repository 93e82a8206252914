// The buffers, the specialization constants and the workgroups of every shader.
#extension GL_EXT_control_flow_attributes : require

#include "interface.h"

layout(local_size_x = kGroupSize) in;

layout(constant_id = 0) const int kVariant = 0;
layout(constant_id = 1) const int kFunction = 0;
layout(constant_id = 2) const int kResidual = 0;

// Each buffer is seen both as floats and as vectors. load_NAME() gives `count` floats that lie
// `stride` apart, or four if that is less, and zeros for the rest.
#define DECLARE_SOURCE(BINDING, NAME)                                                            \
  layout(binding = BINDING) readonly buffer NAME##_float_block { float NAME##_floats[]; };       \
  layout(binding = BINDING) readonly buffer NAME##_vector_block { vec4 NAME##_vectors[]; };      \
  vec4 load_##NAME(int at, int stride, int count) {                                              \
    if (stride == 1 && count >= 4 && (at & 3) == 0) return NAME##_vectors[at >> 2];              \
    vec4 loaded = vec4(0);                                                                       \
    [[unroll]] for (int i = 0; i < 4; ++i) {                                                     \
      if (i < count) loaded[i] = NAME##_floats[at + i * stride];                                 \
    }                                                                                            \
    return loaded;                                                                               \
  }

DECLARE_SOURCE(1, first)
DECLARE_SOURCE(2, second)
DECLARE_SOURCE(3, third)

layout(binding = 0) writeonly buffer result_float_block { float result_floats[]; };
layout(binding = 0) writeonly buffer result_vector_block { vec4 result_vectors[]; };

void store(int at, int stride, int count, vec4 values) {
  if (stride == 1 && count >= 4 && (at & 3) == 0) {
    result_vectors[at >> 2] = values;
    return;
  }
  [[unroll]] for (int i = 0; i < 4; ++i) {
    if (i < count) result_floats[at + i * stride] = values[i];
  }
}

// Workgroups form a grid only since one axis may not hold them all. Its last row may have too many.
int group_index() { return int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x); }
int local_index() { return int(gl_LocalInvocationID.x); }
int global_index() { return group_index() * kGroupSize + local_index(); }

int ceil_divide(int a, int b) { return int(uint(a + b - 1) / uint(b)); }

// Takes the fastest coordinate off an index, and returns it.
int take(inout int index, int size) {
  const int rest = int(uint(index) / uint(size));
  const int coordinate = index - rest * size;
  index = rest;
  return coordinate;
}

int pixel_at(Pixels pixels, int image, int y, int x) {
  return pixels.offset + image * pixels.image + y * pixels.y + x * pixels.x;
}

bool is_within(int position, int size) { return uint(position) < uint(size); }
