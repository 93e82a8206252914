// A function of up to three tensors with any strides. It also does all copying.
#version 450
#extension GL_GOOGLE_include_directive : require

#include "bindings.glsl"
#include "functions.glsl"
#include "walk.glsl"

// Division may be off in its last bits, which would round exact halves to the wrong code.
vec4 refined_quotient(vec4 a, vec4 b) {
  const vec4 quotient = a / b;
  precise const vec4 correction = fma(-quotient, b, a) / b;
  return mix(quotient + correction, quotient, is_nan(correction));
}

vec4 combine(vec4 a, vec4 b, vec4 c) {
  switch (kVariant) {
    case kAdd: return a + b;
    case kSubtract: return a - b;
    case kMultiply: return a * b;
    case kDivide: return a / b;
    case kMinimum: return minimum(a, b);
    case kMaximum: return maximum(a, b);
    case kRectify: return where_below(a, 0, a * b, a);
    case kPower: return power(a, b);
    case kLess: return vec4(lessThan(a, b));
    case kEqual: return vec4(equal(a, b));
    case kMultiplyAdd: return a * b + c;
    case kSelect: return mix(b, c, equal(a, vec4(0)));
    case kQuantize: return roundEven(refined_quotient(a, b)) + c;
    case kDequantize: return (a - c) * b;
  }
  return a;
}

void main() {
  ivec4 at;
  int count;
  if (!locate_run(at, count)) return;
  const ivec4 strides = STRIDES(4);
  const vec4 a = load_first(at[1], strides[1], count);
  const vec4 b = kVariant != kCopy ? load_second(at[2], strides[2], count) : a;
  const vec4 c = kVariant >= kMultiplyAdd ? load_third(at[3], strides[3], count) : a;
  store(at[0], strides[0], count, apply_function(combine(a, b, c), walk.alpha, walk.beta));
}
