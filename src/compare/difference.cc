#include "compare/difference.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "kerf/text.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf {
namespace {

bool have_same_form(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() &&
         (a.type() == b.type() || (is_floating(a.type()) && is_floating(b.type())));
}

}  // namespace

double relative_difference(const Tensor& expected, const Tensor& actual) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (!have_same_form(expected, actual)) return kInfinity;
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

std::string explain_incomparable(const Tensor& expected, const Tensor& actual) {
  if (!have_same_form(expected, actual)) {
    return fmt::format("is {}{}, where {}{} is expected", to_string(actual.type()),
                       format_shape(actual.shape()), to_string(expected.type()),
                       format_shape(expected.shape()));
  }
  if (expected.type() == ElementType::String) return "has other strings";
  if (is_container(expected.type())) return "has other items";
  const auto is_zero = [](double value) { return value == 0; };
  return std::ranges::all_of(to_vector<double>(expected), is_zero)
             ? "is not all zeros, as expected"
             : "differs where one side has a NaN or an infinity";
}

double default_tolerance(ElementType type) { return is_narrow_float(type) ? 1e-2 : 1e-4; }

void check_tolerance(std::optional<double> tolerance) {
  if (tolerance && !(*tolerance >= 0))
    fail(ErrorCode::InvalidArgument, "the tolerance is {}; give one from 0 up", *tolerance);
}

}  // namespace kerf
