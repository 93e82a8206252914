#include "compare/difference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/fail.h"
#include "kerf/text.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf {
namespace {

/// Sums over the pairs of numbers in two tensors, and in their items if they have any.
struct Totals {
  void add(const Tensor& expected, const Tensor& actual) {
    const bool are_floats = is_floating(expected.type()) && is_floating(actual.type());
    if (expected.shape() != actual.shape() || (expected.type() != actual.type() && !are_floats)) {
      fault = fmt::format("is {}{}, where {}{} is expected", to_string(actual.type()),
                          format_shape(actual.shape()), to_string(expected.type()),
                          format_shape(expected.shape()));
    } else if (is_container(expected.type())) {
      for (size_t i = 0; i < expected.size(); ++i) add_item(expected.items()[i], actual.items()[i]);
    } else if (expected.type() == ElementType::String) {
      if (!std::ranges::equal(expected.values<std::string_view>(),
                              actual.values<std::string_view>()))
        fault = "has other strings";
    } else if (is_convertible(expected.type())) {
      add_numbers(aligned(expected), aligned(actual));
    } else if (expected.size() > 0 &&
               std::memcmp(expected.data(), actual.data(), expected.byte_size()) != 0) {
      fault = "has other elements";
    }
  }

  /// Each item is judged by its own magnitude.
  void add_item(const Tensor& expected, const Tensor& actual) {
    magnitude = 0;
    error = 0;
    add(expected, actual);
  }

  void add_numbers(const Tensor& expected, const Tensor& actual) {
    constexpr size_t kBlock = 1024;
    std::array<double, kBlock> wanted;
    std::array<double, kBlock> got;
    for (size_t first = 0; first < expected.size(); first += kBlock) {
      const size_t length = std::min(kBlock, expected.size() - first);
      const auto read = [&](const Tensor& tensor, double* numbers) {
        const auto* bytes = static_cast<const std::byte*>(tensor.data());
        convert_elements(tensor.type(), bytes + first * element_size(tensor.type()),
                         ElementType::Float64, numbers, length);
      };
      read(expected, wanted.data());
      read(actual, got.data());
      for (size_t i = 0; i < length; ++i) add_pair(wanted[i], got[i]);
    }
    largest_error = std::max(largest_error, error);
    if (error > 0 && magnitude == 0) fault = "has other numbers where only zeros are expected";
    if (magnitude > 0) difference = std::max(difference, error / magnitude);
  }

  void add_pair(double wanted, double got) {
    if (!std::isfinite(wanted) || !std::isfinite(got)) {
      const bool are_alike = wanted == got || (std::isnan(wanted) && std::isnan(got));
      if (!are_alike && fault.empty())
        fault = fmt::format("has {:.4g} where {:.4g} is expected", got, wanted);
      return;
    }
    ++count;
    error = std::max(error, std::fabs(wanted - got));
    magnitude = std::max(magnitude, std::fabs(wanted));
    error_sum += std::fabs(wanted - got);
    product_sum += wanted * got;
    wanted_squares += wanted * wanted;
    got_squares += got * got;
  }

  std::optional<double> cosine_similarity() const {
    if (count > 0 && error_sum == 0) return 1;
    const double cosine = product_sum / std::sqrt(wanted_squares) / std::sqrt(got_squares);
    return std::isfinite(cosine) ? std::optional(std::clamp(cosine, -1.0, 1.0)) : std::nullopt;
  }

  /// Of the tensor at hand.
  double error = 0;
  double magnitude = 0;

  double count = 0;
  double difference = 0;
  double largest_error = 0;
  double error_sum = 0;
  double product_sum = 0;
  double wanted_squares = 0;
  double got_squares = 0;
  std::string fault;
};

}  // namespace

TensorComparison compare_tensors(std::string name, const Tensor& expected, const Tensor& actual,
                                 std::optional<double> tolerance) {
  Totals totals;
  totals.add(expected, actual);
  return {.name = std::move(name),
          .type = expected.type(),
          .shape = expected.shape(),
          .difference =
              totals.fault.empty() ? totals.difference : std::numeric_limits<double>::infinity(),
          .tolerance = tolerance.value_or(
              std::max(default_tolerance(expected.type()), default_tolerance(actual.type()))),
          .largest_error = totals.largest_error,
          .mean_error = totals.error_sum / std::max(totals.count, 1.0),
          .cosine_similarity = totals.cosine_similarity(),
          .fault = totals.fault};
}

double relative_difference(const Tensor& expected, const Tensor& actual) {
  return compare_tensors("", expected, actual).difference;
}

double default_tolerance(ElementType type) { return is_narrow_float(type) ? 1e-2 : 1e-4; }

void check_tolerance(std::optional<double> tolerance) {
  if (tolerance && !(*tolerance >= 0))
    fail(ErrorCode::InvalidArgument, "the tolerance is {}; give a number from 0 up", *tolerance);
}

}  // namespace kerf
