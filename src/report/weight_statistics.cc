#include "report/weight_statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "format/weight_reader.h"

namespace kerf {
namespace {

/// Folds the numbers into separate lanes, which the compiler makes vectors of, and then joins
/// those.
template <typename Step, typename Join>
double fold(std::span<const double> numbers, double start, const Step& step, const Join& join) {
  constexpr size_t kLanes = 8;
  std::array<double, kLanes> lanes;
  lanes.fill(start);
  size_t done = 0;
  for (; done + kLanes <= numbers.size(); done += kLanes) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kLanes; ++i) lanes[i] = step(lanes[i], numbers[done + i]);
  }
  for (const double number : numbers.subspan(done)) lanes[0] = step(lanes[0], number);
  return std::accumulate(lanes.begin(), lanes.end(), start, join);
}

template <typename Term>
double sum_of(std::span<const double> numbers, const Term& term) {
  return fold(numbers, 0, [&](double sum, double x) { return sum + term(x); }, std::plus());
}

/// Gathers statistics block by block. Each block's spread is taken around its own mean, so a small
/// deviation survives a large mean.
class Accumulator {
 public:
  /// Changes the numbers.
  void add(std::vector<double>& numbers) {
    // Zero times a number is NaN only if that is not finite.
    if (std::isnan(sum_of(numbers, [](double x) { return 0 * x; }))) take_out_non_finite(numbers);
    if (numbers.empty()) return;

    const auto lesser = [](double a, double b) { return a < b ? a : b; };
    const auto greater = [](double a, double b) { return a > b ? a : b; };
    const double least = fold(numbers, numbers[0], lesser, lesser);
    const double most = fold(numbers, numbers[0], greater, greater);
    widen_range(least);
    widen_range(most);
    result_.zeros +=
        static_cast<size_t>(sum_of(numbers, [](double x) { return x == 0 ? 1. : 0.; }));

    // In this unit neither sums nor squares overflow, even of float64.
    const double unit = std::ldexp(1, std::ilogb(std::max({-least, most, 0x1p-1000})));
    const double scale = 1 / unit;
    const auto count = static_cast<double>(numbers.size());
    const double mean = sum_of(numbers, [&](double x) { return x * scale; }) / count;
    const double squares =
        sum_of(numbers, [&](double x) { return (x * scale - mean) * (x * scale - mean); });
    merge(count, mean * unit, std::sqrt(squares / count) * unit);
  }

  void add_zeros(size_t count) {
    if (count == 0) return;
    result_.zeros += count;
    widen_range(0);
    merge(static_cast<double>(count), 0, 0);
  }

  const WeightStatistics& result() const { return result_; }

 private:
  void take_out_non_finite(std::vector<double>& numbers) {
    for (const double number : numbers) {
      result_.nans += size_t{std::isnan(number)};
      if (!std::isinf(number)) continue;
      ++result_.infinities;
      widen_range(number);
    }
    std::erase_if(numbers, [](double number) { return !std::isfinite(number); });
  }

  void widen_range(double number) {
    result_.minimum = std::fmin(result_.minimum, number);
    result_.maximum = std::fmax(result_.maximum, number);
  }

  /// Chan's rule for the moments of a union, written so that nothing is squared.
  void merge(double count, double mean, double deviation) {
    if (finite_ == 0) {
      result_.mean = mean;
      result_.deviation = deviation;
    } else {
      const double old_share = finite_ / (finite_ + count);
      const double new_share = count / (finite_ + count);
      const double half_step = mean / 2 - result_.mean / 2;
      result_.deviation =
          std::hypot(result_.deviation * std::sqrt(old_share), deviation * std::sqrt(new_share),
                     half_step * (2 * std::sqrt(old_share * new_share)));
      result_.mean += half_step * new_share * 2;
    }
    finite_ += count;
  }

  WeightStatistics result_;
  double finite_ = 0;
};

void take_magnitudes(std::vector<double>& pairs) {
  for (size_t i = 0; i < pairs.size() / 2; ++i)
    pairs[i] = std::hypot(pairs[2 * i], pairs[2 * i + 1]);
  pairs.resize(pairs.size() / 2);
}

}  // namespace

WeightStatistics weight_statistics(const Weight& weight) {
  if (weight.type() == ElementType::String) return {};
  Accumulator accumulator;
  const Weight* listed = &weight;
  if (const StoredWeight* sparse = as_sparse(weight)) {
    listed = sparse->record().values.get();
    if (listed->size() > weight.size()) {
      fail(ErrorCode::InvalidModel,
           "the sparse tensor {} has more values than elements; export the model again",
           quote(sparse->record().name));
    }
    accumulator.add_zeros(weight.size() - listed->size());
  }
  std::vector<double> numbers;
  WeightReader reader(*listed);
  for (Tensor block = reader.next(); block.size() > 0; block = reader.next()) {
    read_numbers(block, numbers);
    if (is_complex(block.type())) take_magnitudes(numbers);
    accumulator.add(numbers);
  }
  return accumulator.result();
}

}  // namespace kerf
