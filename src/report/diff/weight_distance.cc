#include "report/diff/weight_distance.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compare/weight_blocks.h"
#include "format/weight_reader.h"

namespace kerf::matching {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Sums over pairs of numbers.
struct Totals {
  void add(double a, double b) {
    if (std::isfinite(a)) magnitude = std::max(magnitude, std::fabs(a));
    if (!std::isfinite(a) || !std::isfinite(b)) {
      if (a == b || (std::isnan(a) && std::isnan(b))) return;
      ++unequal;
      largest = sum = kInfinity;
      return;
    }
    unequal += size_t{a != b};
    largest = std::max(largest, std::fabs(a - b));
    sum += std::fabs(a - b);
    products += a * b;
    squares_a += a * a;
    squares_b += b * b;
  }

  size_t unequal = 0;
  double magnitude = 0;
  double largest = 0;
  double sum = 0;
  double products = 0;
  double squares_a = 0;
  double squares_b = 0;
};

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

bool do_elements_correspond(const Weight& a, const Weight& b) {
  const auto is_real = [](ElementType type) {
    return type != ElementType::String && !is_complex(type);
  };
  return without_ones(a.shape()) == without_ones(b.shape()) &&
         (a.type() == b.type() || (is_real(a.type()) && is_real(b.type())));
}

}  // namespace

std::optional<WeightDistance> distance_between(const Weight& a, const Weight& b) {
  if (!do_elements_correspond(a, b)) return std::nullopt;
  size_t changed = 0;
  Totals totals;
  std::vector<double> numbers_a;
  std::vector<double> numbers_b;
  all_blocks(a, b, [&](const Tensor& x, const Tensor& y) {
    if (a.type() == b.type()) changed += count_changed(x, y);
    if (a.type() == ElementType::String) return true;
    read_numbers(x, numbers_a);
    read_numbers(y, numbers_b);
    Totals local = totals;  // Nothing can alias these, so they stay in registers.
    for (size_t i = 0; i < numbers_a.size(); ++i) local.add(numbers_a[i], numbers_b[i]);
    totals = local;
    return true;
  });

  const double numbers = static_cast<double>(a.size()) * (is_complex(a.type()) ? 2 : 1);
  const double cosine = totals.products / std::sqrt(totals.squares_a) / std::sqrt(totals.squares_b);
  return WeightDistance{.changed_elements = a.type() == b.type() ? changed : totals.unequal,
                        .largest = totals.largest,
                        .mean = totals.sum / std::max(numbers, 1.0),
                        .relative = totals.largest == 0 ? 0 : totals.largest / totals.magnitude,
                        .cosine_similarity = std::isfinite(cosine)
                                                 ? std::optional(std::clamp(cosine, -1.0, 1.0))
                                                 : std::nullopt};
}

}  // namespace kerf::matching
