#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/arithmetic.h"
#include "ops/lines.h"
#include "ops/registry.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

struct RunningSum {
  static constexpr int kEmpty = 0;
  auto operator()(auto total, auto x) const { return total + x; }
};

struct RunningProduct {
  static constexpr int kEmpty = 1;
  auto operator()(auto total, auto x) const { return total * x; }
};

struct RunningLogSumExp {
  static constexpr double kEmpty = -std::numeric_limits<double>::infinity();

  double operator()(double total, double x) const {
    if (total == x) return x + std::log(2.0);  // The difference of equal infinities is NaN.
    return std::max(total, x) + std::log1p(std::exp(-std::fabs(total - x)));
  }
};

struct Direction {
  bool excludes_own = false;
  bool is_reversed = false;
};

/// Neighbouring lines advance together in strips, so that memory is read in runs.
template <typename T, typename Step>
Kernel cumulative_kernel(const Lines& lines, Direction direction) {
  using Total = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
  static constexpr size_t kStripWidth = 64;
  const size_t strips = ceil_divide(lines.stride, kStripWidth);
  const auto run_strip = [=](const T* in, T* out, size_t width) {
    std::array<Total, kStripWidth> totals;
    std::fill_n(totals.begin(), width, Step::kEmpty);
    for (size_t step = 0; step < lines.length; ++step) {
      const size_t row = (direction.is_reversed ? lines.length - 1 - step : step) * lines.stride;
      for (size_t i = 0; i < width; ++i) {
        const Total before = totals[i];
        totals[i] = Step()(before, static_cast<Total>(in[row + i]));
        out[row + i] = static_cast<T>(direction.excludes_own ? before : totals[i]);
      }
    }
  };
  return [=](const Buffers& buffers) {
    const size_t cost = 2 * lines.length * std::min(lines.stride, kStripWidth);
    buffers.team().for_ranges(lines.outer * strips, cost, [&](size_t begin, size_t end) {
      for (size_t strip = begin; strip < end; ++strip) {
        const size_t column = strip % strips * kStripWidth;
        const size_t start = strip / strips * lines.length * lines.stride + column;
        run_strip(buffers.in<T>(0) + start, buffers.out<T>() + start,
                  std::min(kStripWidth, lines.stride - column));
      }
    });
  };
}

/// CumSum and CumProd.
template <typename Step>
class Cumulative final : public Operator {
 public:
  explicit Cumulative(const Node& node)
      : Operator({.shaping = {1}, .overwritable = {0}, .widens = true}),
        direction_{.excludes_own = node.attributes.flag("exclusive"),
                   .is_reversed = node.attributes.flag("reverse")} {}

  void infer(Inference& inference) const override {
    inference.output().dims = inference[0].dims;
    resolve_axis(inference.integer(1), inference.rank(0));
  }

  Kernel prepare(Preparation& preparation) const override {
    const Lines lines(preparation.shape(0),
                      resolve_axis(preparation.integer(1), preparation.rank(0)));
    switch (preparation.type(0)) {  // Wrapping arithmetic is the same with and without a sign.
      case ElementType::Int32:
      case ElementType::UInt32: return cumulative_kernel<uint32_t, Step>(lines, direction_);
      case ElementType::Int64:
      case ElementType::UInt64: return cumulative_kernel<uint64_t, Step>(lines, direction_);
      default:
        return visit_float(preparation.type(0), [&]<typename T>(T) {
          return cumulative_kernel<T, Step>(lines, direction_);
        });
    }
  }

 private:
  Direction direction_;
};

class LogCumSumExp final : public Operator {
 public:
  explicit LogCumSumExp(const Node& node)
      : Operator({.overwritable = {0}, .widens = true}),
        axis_(node.attributes.integer("axis", 0)) {}

  void infer(Inference& inference) const override {
    inference.output().dims = inference[0].dims;
    resolve_axis(axis_, inference.rank(0));
  }

  Kernel prepare(Preparation& preparation) const override {
    const Lines lines(preparation.shape(0), resolve_axis(axis_, preparation.rank(0)));
    return visit_float(preparation.type(0), [&]<typename T>(T) {
      return cumulative_kernel<T, RunningLogSumExp>(lines, {});
    });
  }

 private:
  int64_t axis_;
};

}  // namespace

void register_cumulative(Registry& registry) {
  registry.add<Cumulative<RunningSum>>("CumSum");
  registry.add<Cumulative<RunningProduct>>("CumProd");
  registry.add<LogCumSumExp>("LogCumSumExp");
}

}  // namespace kerf::ops
