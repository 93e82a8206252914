// Reduces or normalizes lines, which run along the last two axes of the walk. Several invocations
// share a line, and a workgroup takes as many lines as that leaves room for.
#version 450
#extension GL_GOOGLE_include_directive : require

#include "bindings.glsl"
#include "functions.glsl"
#include "walk.glsl"

shared float partials[kGroupSize];

ivec4 start;
// 0 for an invocation without a line, which must still reach the barriers.
int line_length;
// Its place among those that share its line, and how far apart those are in the workgroup.
int member;
int spacing;

ivec4 element(int index) {
  if (walk.sizes[3] == 1) return start + index * STRIDES(4);
  const int column = take(index, walk.sizes[4]);
  return start + index * STRIDES(3) + column * STRIDES(4);
}

float merge(int reduction, float a, float b) {
  if (reduction == kLeast) return minimum(vec4(a), vec4(b)).x;
  if (reduction == kGreatest) return maximum(vec4(a), vec4(b)).x;
  return reduction == kProduct ? a * b : a + b;
}

// Reduces the line less `centre`, for all who share it. It takes no logarithm, and no mean.
float reduce(int reduction, float centre) {
  float total = reduction == kLeast ? INFINITY : reduction == kGreatest ? -INFINITY : 0;
  if (reduction == kProduct) total = 1;
  for (int i = member; i < line_length; i += walk.count) {
    float term = first_floats[element(i)[1]] - centre;
    if (reduction == kSumOfMagnitudes) term = abs(term);
    if (reduction == kSumOfSquares) term *= term;
    if (reduction == kLogOfSumOfExponentials) term = exponential(vec4(term)).x;
    total = merge(reduction, total, term);
  }
  const int own = local_index();
  barrier();
  partials[own] = total;
  barrier();
  for (int reach = walk.count / 2; reach > 0; reach /= 2) {
    if (member < reach)
      partials[own] = merge(reduction, partials[own], partials[own + reach * spacing]);
    barrier();
  }
  return partials[own - member * spacing];
}

void write_softmax() {
  const float greatest = reduce(kGreatest, 0);
  const float sum = reduce(kLogOfSumOfExponentials, greatest);
  const float log_of_sum = logarithm(vec4(sum)).x;
  for (int i = member; i < line_length; i += walk.count) {
    const ivec4 at = element(i);
    const float x = first_floats[at[1]] - greatest;
    result_floats[at[0]] = kVariant == kSoftmax ? exponential(vec4(x)).x / sum : x - log_of_sum;
  }
}

// The second source is the scale, the third is the bias, and alpha is epsilon.
void write_normalized(float size) {
  const float mean = kVariant == kStandardize ? reduce(kSum, 0) / size : 0;
  const float factor = inversesqrt(reduce(kSumOfSquares, mean) / size + walk.alpha);
  for (int i = member; i < line_length; i += walk.count) {
    const ivec4 at = element(i);
    result_floats[at[0]] =
        (first_floats[at[1]] - mean) * factor * second_floats[at[2]] + third_floats[at[3]];
  }
}

void write_reduced(float size) {
  float total;
  if (kVariant == kLogOfSumOfExponentials) {
    const float greatest = reduce(kGreatest, 0);
    const float rest = logarithm(vec4(reduce(kVariant, greatest))).x;
    total = abs(greatest) < INFINITY ? greatest + rest : greatest;
  } else {
    total = reduce(kVariant, 0);
  }
  if (kVariant == kMean) total /= size;
  if (member == 0 && line_length > 0)
    result_floats[start[0]] = apply_function(vec4(total), walk.alpha, walk.beta).x;
}

void main() {
  // Neighbouring invocations read neighbouring floats, be those in one line or in several.
  const int lines = kGroupSize / walk.count;
  const bool is_dense = abs(walk.operands[1].strides[4]) == 1;
  spacing = is_dense ? 1 : lines;
  member = local_index() / spacing % walk.count;
  const int line = is_dense ? local_index() / walk.count : local_index() % lines;
  const int size = walk.sizes[3] * walk.sizes[4];
  line_length = locate_outer(group_index() * lines + line, start) ? size : 0;

  if (kVariant >= kStandardize) {
    write_normalized(size);
  } else if (kVariant >= kSoftmax) {
    write_softmax();
  } else {
    write_reduced(size);
  }
}
