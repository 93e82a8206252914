#include "kernels/softmax.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/softmax.cc"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"
#include "kernels/row_groups-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

constexpr float kLowest = -std::numeric_limits<float>::infinity();

/// Which of the first `count` flags are zero.
HWY_INLINE hn::Mask<Floats> clear_flags(const uint8_t* flags, size_t count) {
  const hn::RebindToSigned<Floats> integers;
  const hn::Rebind<uint8_t, Floats> bytes;
#if HWY_MEM_OPS_MIGHT_FAULT
  uint8_t padded[kLanes] = {};
  if (count < kLanes) std::memcpy(padded, flags, count);
  const auto loaded = hn::LoadU(bytes, count < kLanes ? padded : flags);
#else
  const auto loaded = count < kLanes ? hn::MaskedLoad(hn::FirstN(bytes, count), bytes, flags)
                                     : hn::LoadU(bytes, flags);
#endif
  return hn::RebindMask(Floats(), hn::PromoteTo(integers, loaded) == hn::Zero(integers));
}

/// The passes of a softmax over one group of rows.
template <size_t kRows>
class SoftmaxGroup {
 public:
  HWY_INLINE SoftmaxGroup(RowGroup<kRows> group, size_t stride, const float* in, float* out)
      : group_(group),
        stride_(stride),
        in_(in + group.first * stride),
        out_(out + group.first * stride) {}

  /// Finds the highest scores, without changing any.
  HWY_INLINE void scan() {
    find_highest([](Vector score, size_t, size_t, size_t) KERF_LAMBDA { return score; });
  }

  /// Scales the scores, and finds the highest.
  HWY_INLINE void scale(float factor) {
    change([=](Vector score, size_t, size_t, size_t) KERF_LAMBDA { return score * splat(factor); });
  }

  /// Scales and masks the scores, and finds the highest.
  HWY_INLINE void mask(const ScoreMask& whole, float factor) {
    const ScoreMask mask = whole.at(group_.first, 0);
    const Vector scale = splat(factor);
    const Vector fill = splat(mask.fill);
    const auto keeps_sum = hn::FirstN(Floats(), mask.kind == ScoreMask::Kind::AddFill ? kLanes : 0);
    const auto sets_hide = hn::FirstN(Floats(), mask.hiding_flag ? kLanes : 0);
    const auto hide = [&](Vector score, hn::Mask<Floats> is_clear) KERF_LAMBDA {
      const Vector seen = score * scale;
      const Vector hidden = hn::IfThenElse(keeps_sum, seen + fill, fill);
      return hn::IfThenElse(hn::Xor(is_clear, sets_hide), hidden, seen);
    };
    if (mask.repeats) {
      change([&](Vector score, size_t row, size_t, size_t) KERF_LAMBDA {
        const size_t at = row * mask.row_stride;
        return mask.bias ? hn::MulAdd(score, scale, splat(mask.bias[at]))
                         : hide(score, splat(mask.flags[at]) == splat(0));
      });
    } else if (mask.bias) {
      change([&](Vector score, size_t row, size_t i, size_t lanes) KERF_LAMBDA {
        return hn::MulAdd(score, scale, load(mask.bias + row * mask.row_stride + i, lanes));
      });
    } else {
      change([&](Vector score, size_t row, size_t i, size_t lanes) KERF_LAMBDA {
        return hide(score, clear_flags(mask.flags + row * mask.row_stride + i, lanes));
      });
    }
  }

  /// Writes e^((score - highest) * scale), and gives the factor that makes each row's sum 1.
  HWY_INLINE void exponentiate(float scale, UndefinedRows undefined, float* factors) {
    const Vector slope = splat(scale * std::numbers::log2e_v<float>);
    Vector shifts[kRows];
    Vector totals[kRows];
    group_.for_rows([&](size_t row) KERF_LAMBDA {
      // A row that is all -infinity gets the sum 0, which tells it from one with NaN.
      const Vector highest = hn::MaxOfLanes(Floats(), highest_[row]);
      shifts[row] = hn::IfThenZeroElse(highest == splat(kLowest), highest);
      totals[row] = splat(0);
    });
    group_.sweep([&](size_t row, size_t i, size_t lanes) KERF_LAMBDA {
      const Vector power = exp2((load(in_ + row * stride_ + i, lanes) - shifts[row]) * slope);
      store(power, out_ + row * stride_ + i, lanes);
      totals[row] = totals[row] + first_lanes(power, lanes, 0);
    });
    group_.for_rows([&](size_t row) KERF_LAMBDA {
      const float total = sum_of_lanes(totals[row]);
      factors[row] = 1 / total;
      if (HWY_LIKELY(total > 0) || undefined == UndefinedRows::AreNan) return;
      if (total != 0 && undefined == UndefinedRows::AreZeroIfHidden) return;
      std::fill_n(out_ + row * stride_, group_.columns, 0.0F);
      factors[row] = 0;
    });
  }

 private:
  /// Over the results of `score_at(score, row, column, lanes)`.
  template <typename Function>
  HWY_INLINE void find_highest(const Function& score_at) {
    group_.for_rows([&](size_t row) KERF_LAMBDA { highest_[row] = splat(kLowest); });
    group_.sweep([&](size_t row, size_t i, size_t lanes) KERF_LAMBDA {
      const Vector score = score_at(load(in_ + row * stride_ + i, lanes), row, i, lanes);
      highest_[row] = hn::Max(highest_[row], first_lanes(score, lanes, kLowest));
    });
  }

  /// The same, and later passes read those results.
  template <typename Function>
  HWY_INLINE void change(const Function& score_at) {
    find_highest([&](Vector score, size_t row, size_t i, size_t lanes) KERF_LAMBDA {
      score = score_at(score, row, i, lanes);
      store(score, out_ + row * stride_ + i, lanes);
      return score;
    });
    in_ = out_;
  }

  RowGroup<kRows> group_;
  size_t stride_;
  const float* in_;
  float* out_;
  /// For each row, in each lane.
  Vector highest_[kRows];
};

template <size_t kRows>
HWY_INLINE void scale_group(RowGroup<kRows> group, const float* factors, float* rows,
                            size_t stride) {
  Vector scales[kRows];
  group.for_rows([&](size_t row) KERF_LAMBDA { scales[row] = splat(factors[row]); });
  group.sweep([&](size_t row, size_t i, size_t lanes) KERF_LAMBDA {
    float* const place = rows + (group.first + row) * stride + i;
    store(load(place, lanes) * scales[row], place, lanes);
  });
}

void mask_vectors(const ScoreMask& mask, float* scores, size_t count) {
  SoftmaxGroup<1>({0, count}, 0, scores, scores).mask(mask, 1);
}

void softmax_vectors(const Softmax& task, const float* in, float* out) {
  // A positive scale keeps the order of the scores, so without masks it can wait for the exponent.
  const bool scales_late = task.masks.empty() && task.scale > 0;
  for_row_groups(task.rows, task.columns, [&](auto rows) KERF_LAMBDA {
    SoftmaxGroup group(rows, task.row_stride, in, out);
    if (scales_late) {
      group.scan();
    } else if (task.masks.empty()) {
      group.scale(task.scale);
    } else {
      for (size_t i = 0; i < task.masks.size(); ++i)
        group.mask(task.masks[i], i == 0 ? task.scale : 1);
    }
    float own[decltype(rows)::kRows];
    float* const factors = task.factors ? task.factors + rows.first : own;
    group.exponentiate(scales_late ? task.scale : 1, task.undefined_rows, factors);
    if (!task.factors) scale_group(rows, factors, out, task.row_stride);
  });
}

void scale_row_vectors(const float* factors, float* data, size_t stride, size_t rows,
                       size_t columns) {
  for_row_groups(rows, columns, [&](auto group) KERF_LAMBDA {
    scale_group(group, factors + group.first, data, stride);
  });
}

void log_softmax_vectors(const float* in, float* out, size_t count) {
  Vector highest = splat(kLowest);
  for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
    highest = hn::Max(highest, first_lanes(load(in + i, lanes), lanes, kLowest));
  });
  highest = hn::MaxOfLanes(Floats(), highest);

  // The maxima's powers of 1 are counted apart: beside them, the others could be lost in rounding.
  Vector maxima = splat(0);
  Vector others = splat(0);
  for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
    const Vector shifted = load(in + i, lanes) - highest;
    const Vector power = first_lanes(bounded_exp(shifted), lanes, 0);
    maxima = maxima + hn::IfThenElseZero(shifted == splat(0), power);
    others = others + hn::IfThenZeroElse(shifted == splat(0), power);
  });

  const Vector logarithm = splat(std::log1p(sum_of_lanes(maxima) - 1 + sum_of_lanes(others)));
  for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
    store(load(in + i, lanes) - highest - logarithm, out + i, lanes);
  });
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(mask_vectors);
HWY_EXPORT(softmax_vectors);
HWY_EXPORT(scale_row_vectors);
HWY_EXPORT(log_softmax_vectors);

void apply_mask(const ScoreMask& mask, float* scores, size_t count) {
  if (count > 0) HWY_DYNAMIC_DISPATCH(mask_vectors)(mask, scores, count);
}

void softmax(const Softmax& task, const float* in, float* out) {
  if (task.columns > 0) {
    HWY_DYNAMIC_DISPATCH(softmax_vectors)(task, in, out);
  } else if (task.factors) {
    std::fill_n(task.factors, task.rows, 0.0F);
  }
}

void scale_rows(const float* factors, float* data, size_t stride, size_t rows, size_t columns) {
  HWY_DYNAMIC_DISPATCH(scale_row_vectors)(factors, data, stride, rows, columns);
}

void log_softmax(const float* in, float* out, size_t count) {
  HWY_DYNAMIC_DISPATCH(log_softmax_vectors)(in, out, count);
}

}  // namespace kerf::kernels
#endif
