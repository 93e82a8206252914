#include "compare/difference.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf {

double relative_difference(const Tensor& expected, const Tensor& actual) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (expected.type() != actual.type() || expected.shape() != actual.shape()) return kInfinity;
  if (expected.type() == ElementType::String) {
    return std::ranges::equal(expected.values<std::string_view>(),
                              actual.values<std::string_view>())
               ? 0
               : kInfinity;
  }
  if (is_container(expected.type())) {
    double largest = 0;
    for (size_t i = 0; i < expected.size(); ++i)
      largest = std::max(largest, relative_difference(expected.items()[i], actual.items()[i]));
    return largest;
  }
  const std::vector<double> wanted = to_vector<double>(expected);
  const std::vector<double> got = to_vector<double>(actual);
  double difference = 0;
  double magnitude = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (std::isfinite(wanted[i]) && std::isfinite(got[i])) {
      difference = std::max(difference, std::fabs(wanted[i] - got[i]));
      magnitude = std::max(magnitude, std::fabs(wanted[i]));
    } else if (wanted[i] != got[i] && !(std::isnan(wanted[i]) && std::isnan(got[i]))) {
      return kInfinity;
    }
  }
  return difference == 0 ? 0 : difference / magnitude;
}

double default_tolerance(ElementType type) { return is_narrow_float(type) ? 1e-2 : 1e-4; }

}  // namespace kerf
