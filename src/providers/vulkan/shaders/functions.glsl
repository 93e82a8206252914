// Functions of numbers. GLSL leaves min(), max() and clamp() of NaN to the driver, and also log(),
// sqrt() and pow() outside their domains, and some drivers' tanh() overflows. These do not.

#define INFINITY uintBitsToFloat(0x7F800000u)
#define NOT_A_NUMBER uintBitsToFloat(0x7FC00000u)

// A compiler that assumes finite numbers would fold isnan() away.
bvec4 is_nan(vec4 x) { return greaterThan(floatBitsToUint(x) & 0x7FFFFFFFu, uvec4(0x7F800000u)); }

vec4 with_nans_of(vec4 x, vec4 result) { return mix(result, x, is_nan(x)); }
vec4 minimum(vec4 a, vec4 b) { return with_nans_of(a, with_nans_of(b, min(a, b))); }
vec4 maximum(vec4 a, vec4 b) { return with_nans_of(a, with_nans_of(b, max(a, b))); }
vec4 bounded(vec4 x, float low, float high) { return with_nans_of(x, min(max(x, low), high)); }

vec4 where_below(vec4 x, float bound, vec4 below, vec4 otherwise) {
  return mix(otherwise, below, lessThan(x, vec4(bound)));
}

vec4 exponential(vec4 x) { return exp(bounded(x, -104, 89)); }

vec4 logarithm(vec4 x) {
  const vec4 result = mix(log(x), vec4(-INFINITY), equal(x, vec4(0)));
  return where_below(x, 0, vec4(NOT_A_NUMBER), where_below(x, INFINITY, result, x));
}

// Division is exact enough only by numbers up to 2^126.
vec4 sigmoid(vec4 x) { return where_below(x, -87, vec4(0), 1 / (1 + exp(bounded(-x, -87, 87)))); }

vec4 exponential_minus_one(vec4 x) {
  const vec4 series = x * (1 + x * (1.0 / 2 + x * (1.0 / 6 + x * (1.0 / 24 + x / 120))));
  return where_below(abs(x), 0.125, series, exponential(x) - 1);
}

vec4 hyperbolic_tangent(vec4 x) {
  const vec4 grown = exponential_minus_one(2 * bounded(x, -10, 10));
  return grown / (grown + 2);
}

vec4 softplus(vec4 x) {
  const vec4 small = exponential(-abs(x));
  const vec4 series = small * (1 - small * (1.0 / 2 - small * (1.0 / 3 - small / 4)));
  return bounded(x, 0, INFINITY) + where_below(small, 0.03, series, log(1 + small));
}

// 1 - erf(|x|), by the fit that kernels/math-inl.h has.
vec4 error_tail(vec4 x) {
  const vec4 t = bounded(abs(x), 0, 10);
  vec4 sum = -4.53585173e-05 * t + 0.000445507006;
  sum = ((sum * t - 0.00148943964) * t - 0.000774632743) * t + 0.0282536836;
  sum = ((sum * t - 0.148481617) * t - 0.918416392) * t - 1.62790859;
  return exp2(bounded(sum * t, -150, 0));
}

vec4 error_function(vec4 x) {
  const vec4 square = x * x;
  const vec4 series = 1.12837917 * x * (1 - square * (1.0 / 3 - square * (0.1 - square / 42)));
  const vec4 size = 1 - error_tail(x);
  return where_below(abs(x), 0.25, series, where_below(x, 0, -size, size));
}

vec4 gelu(vec4 x) {
  const vec4 tail = 0.5 * error_tail(0.707106781 * x);
  return x * where_below(x, 0, tail, 1 - tail);
}

// packHalf2x16() may round either way.
vec4 round_to_half(vec4 x) {
  const uvec4 bits = floatBitsToUint(x);
  const vec4 normal = uintBitsToFloat((bits + 0xFFFu + ((bits >> 13) & 1u)) & 0xFFFFE000u);
  const vec4 finite = where_below(abs(x), 1.0 / 16384, roundEven(x * 16777216) / 16777216, normal);
  const vec4 endless = uintBitsToFloat((bits & 0x80000000u) | 0x7F800000u);
  return with_nans_of(x, where_below(abs(x), 65520, finite, endless));
}

// As C's pow().
vec4 power(vec4 base, vec4 exponent) {
  const vec4 size = exponential(exponent * logarithm(abs(base)));
  const vec4 halved = 0.5 * exponent;
  vec4 of_negative = mix(-size, size, equal(floor(halved), halved));
  of_negative = mix(vec4(NOT_A_NUMBER), of_negative, equal(floor(exponent), exponent));
  const vec4 result = mix(where_below(base, 0, of_negative, size), vec4(1), equal(base, vec4(1)));
  return mix(result, vec4(1), equal(exponent, vec4(0)));
}

vec4 apply_function(vec4 x, float alpha, float beta) {
  switch (kFunction) {
    case kClamp: return bounded(x, alpha, beta);
    case kLeakyRelu: return where_below(x, 0, alpha * x, x);
    case kHardSigmoid: return bounded(alpha * x + beta, 0, 1);
    case kHardSwish: return x * bounded(alpha * x + beta, 0, 1);
    case kSigmoid: return sigmoid(x);
    case kSwish: return x * sigmoid(alpha * x);
    case kTanh: return hyperbolic_tangent(x);
    case kGelu: return gelu(x);
    case kGeluTanh: return x * sigmoid(1.59576912 * x * (1 + 0.044715 * x * x));
    case kExp: return exponential(x);
    case kErf: return error_function(x);
    case kSqrt: return where_below(x, 0, vec4(NOT_A_NUMBER), sqrt(x));
    case kNegate: return -x;
    case kAbsolute: return abs(x);
    case kReciprocal: return 1 / x;
    case kFloor: return floor(x);
    case kCeiling: return ceil(x);
    case kRound: return roundEven(x);
    case kLogarithm: return logarithm(x);
    case kSoftplus: return softplus(x);
    case kMish: return x * hyperbolic_tangent(softplus(x));
    case kSelu: return where_below(x, 0, beta * exponential_minus_one(x), alpha * x);
    case kCelu: return where_below(x, 0, alpha * exponential_minus_one(x / alpha), x);
    case kSoftsign: return x / (1 + abs(x));
    case kIsNan: return vec4(is_nan(x));
    case kRoundToHalf: return round_to_half(x);
  }
  return x;
}

// The residual is the third source.
vec4 apply_epilogue(vec4 sums, int residual, int stride, int count, float alpha, float beta) {
  if (kResidual == kResidualBeforeFunction) sums += load_third(residual, stride, count);
  sums = apply_function(sums, alpha, beta);
  if (kResidual == kResidualAfterFunction) sums += load_third(residual, stride, count);
  return sums;
}
