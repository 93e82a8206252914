#include "kernels/softmax.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/softmax.cc"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

constexpr float kLowest = -std::numeric_limits<float>::infinity();

/// Stores `change(score, column, lanes)` for a row, and returns the highest result in each lane.
template <typename Change>
HWY_INLINE Vector change_row(const float* in, float* out, size_t count, const Change& change) {
  Vector highest = splat(kLowest);
  for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
    const Vector score = change(load(in + i, lanes), i, lanes);
    store(score, out + i, lanes);
    highest = hn::Max(highest, first_lanes(score, lanes, kLowest));
  });
  return highest;
}

/// Which of the first `count` flags are zero.
HWY_INLINE hn::Mask<Floats> clear_flags(const uint8_t* flags, size_t count) {
  const hn::RebindToSigned<Floats> integers;
  uint8_t padded[kLanes] = {};
  if (count < kLanes) std::memcpy(padded, flags, count);
  const auto bytes = hn::LoadU(hn::Rebind<uint8_t, Floats>(), count < kLanes ? padded : flags);
  return hn::RebindMask(Floats(), hn::PromoteTo(integers, bytes) == hn::Zero(integers));
}

/// Scales and masks a row, and returns the highest result in each lane.
HWY_INLINE Vector mask_row(const ScoreMask& mask, float factor, const float* in, float* out,
                           size_t count) {
  const Vector scale = splat(factor);
  const bool adds_fill = mask.kind == ScoreMask::Kind::AddFill;
  if (mask.repeats) {
    const bool hides = mask.flags && (*mask.flags != 0) == mask.hiding_flag;
    const bool replaces = hides && !adds_fill;
    const Vector shift = splat(mask.bias ? *mask.bias : hides ? mask.fill : 0);
    return change_row(in, out, count, [=](Vector score, size_t, size_t) KERF_LAMBDA {
      return replaces ? shift : hn::MulAdd(score, scale, shift);
    });
  }
  if (const float* bias = mask.bias) {
    return change_row(in, out, count, [=](Vector score, size_t i, size_t lanes) KERF_LAMBDA {
      return hn::MulAdd(score, scale, load(bias + i, lanes));
    });
  }
  return change_row(in, out, count, [=](Vector score, size_t i, size_t lanes) KERF_LAMBDA {
    const Vector seen = score * scale;
    const Vector hidden = adds_fill ? seen + splat(mask.fill) : splat(mask.fill);
    const auto is_clear = clear_flags(mask.flags + i, lanes);
    return mask.hiding_flag ? hn::IfThenElse(is_clear, seen, hidden)
                            : hn::IfThenElse(is_clear, hidden, seen);
  });
}

void mask_vectors(const ScoreMask& mask, float* scores, size_t count) {
  mask_row(mask, 1, scores, scores, count);
}

/// Stores a row's scaled and masked scores, and returns the highest.
HWY_INLINE float settle_scores(const Softmax& task, size_t row, const float* in, float* out) {
  float scale = task.scale;
  Vector highest = splat(kLowest);
  if (task.masks.empty()) {
    highest = change_row(in, out, task.columns, [=](Vector score, size_t, size_t) KERF_LAMBDA {
      return score * splat(scale);
    });
  }
  for (const ScoreMask& mask : task.masks) {
    highest = mask_row(mask.at(row, 0), scale, in, out, task.columns);
    in = out;
    scale = 1;
  }
  return hn::GetLane(hn::MaxOfLanes(Floats(), highest));
}

/// Replaces each score by e^(score - highest), and returns their sum.
HWY_INLINE float exponentiate(float* scores, size_t count, float highest) {
  // A row that is all -infinity gets the sum 0, which tells it from one with NaN.
  const Vector shift = splat(highest == kLowest ? 0 : highest);
  Vector total = splat(0);
  for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
    const Vector power = first_lanes(bounded_exp(load(scores + i, lanes) - shift), lanes, 0);
    store(power, scores + i, lanes);
    total = total + power;
  });
  return sum_of_lanes(total);
}

HWY_INLINE void divide_row(float* powers, size_t count, float total, UndefinedRows undefined) {
  if ((total == 0 && undefined != UndefinedRows::AreNan) ||
      (std::isnan(total) && undefined == UndefinedRows::AreZero)) {
    std::fill_n(powers, count, 0.0F);
    return;
  }
  const Vector inverse = splat(1 / total);
  for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
    store(load(powers + i, lanes) * inverse, powers + i, lanes);
  });
}

void softmax_vectors(const Softmax& task, const float* in, float* out) {
  // Each pass waits for the last one's sum over lanes. A group of rows, which stays in the
  // first-level cache, goes through a pass together, so that those waits overlap.
  constexpr size_t kMostRows = 16;
  constexpr size_t kGroupFloats = 4096;
  const size_t count = task.columns;
  const size_t stride = task.row_stride;
  const size_t group = std::clamp<size_t>(kGroupFloats / (count + 1), 1, kMostRows);
  for (size_t first = 0; first < task.rows; first += group) {
    const size_t rows = std::min(group, task.rows - first);
    float* const scores = out + first * stride;
    float highest[kMostRows];
    float totals[kMostRows];
    for (size_t i = 0; i < rows; ++i)
      highest[i] = settle_scores(task, first + i, in + (first + i) * stride, scores + i * stride);
    for (size_t i = 0; i < rows; ++i)
      totals[i] = exponentiate(scores + i * stride, count, highest[i]);
    for (size_t i = 0; i < rows; ++i)
      divide_row(scores + i * stride, count, totals[i], task.undefined_rows);
  }
}

void log_softmax_vectors(const float* in, float* out, size_t count) {
  const Vector highest = hn::MaxOfLanes(
      Floats(),
      change_row(in, out, count, [](Vector score, size_t, size_t) KERF_LAMBDA { return score; }));

  // The maxima's powers of 1 are counted apart: beside them, the others could be lost in rounding.
  Vector maxima = splat(0);
  Vector others = splat(0);
  for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
    const Vector shifted = load(out + i, lanes) - highest;
    const Vector power = first_lanes(bounded_exp(shifted), lanes, 0);
    maxima = maxima + hn::IfThenElseZero(shifted == splat(0), power);
    others = others + hn::IfThenZeroElse(shifted == splat(0), power);
  });

  const Vector logarithm = splat(std::log1p(sum_of_lanes(maxima) - 1 + sum_of_lanes(others)));
  for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
    store(load(out + i, lanes) - highest - logarithm, out + i, lanes);
  });
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(mask_vectors);
HWY_EXPORT(softmax_vectors);
HWY_EXPORT(log_softmax_vectors);

void apply_mask(const ScoreMask& mask, float* scores, size_t count) {
  if (count > 0) HWY_DYNAMIC_DISPATCH(mask_vectors)(mask, scores, count);
}

void softmax(const Softmax& task, const float* in, float* out) {
  if (task.columns > 0) HWY_DYNAMIC_DISPATCH(softmax_vectors)(task, in, out);
}

void log_softmax(const float* in, float* out, size_t count) {
  HWY_DYNAMIC_DISPATCH(log_softmax_vectors)(in, out, count);
}

}  // namespace kerf::kernels
#endif
