#include "report/diff/weight_distance.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/fail.h"
#include "report/weight_reader.h"
#include "tensor/types.h"

namespace kerf::matching {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::vector<size_t> offsets_of(const StoredWeight& sparse) {
  return with_context([&] { return "tensor " + quote(sparse.record().name); },
                      [&] { return sparse.sparse_offsets(); });
}

/// A sparse weight's elements at these sorted offsets, which include all that it lists.
WeightPtr gather(const StoredWeight& sparse, const std::vector<size_t>& offsets) {
  const Tensor values = sparse.record().values->values();
  Tensor gathered(sparse.type(), {std::ssize(offsets)});
  auto* const out = static_cast<char*>(gathered.mutable_data());
  std::fill_n(out, gathered.byte_size(), 0);
  const size_t size = element_size(sparse.type());
  const char* value = static_cast<const char*>(values.data());
  for (const size_t offset : sparse.sparse_offsets()) {
    std::copy_n(value, size,
                out + (std::ranges::lower_bound(offsets, offset) - offsets.begin()) * size);
    value += size;
  }
  // Cloning makes a tensor own its strings.
  return Weight::of(sparse.type() == ElementType::String ? gathered.clone() : gathered);
}

/// Calls `visit` with corresponding blocks of two weights of one size, until it returns false.
/// Elements that two sparse weights both omit are left out, since they may be too many to visit.
template <typename Visit>
bool all_blocks(const Weight& a, const Weight& b, const Visit& visit) {
  if (as_sparse(a) && as_sparse(b)) {
    std::vector<size_t> offsets = offsets_of(*as_sparse(a));
    std::ranges::copy(offsets_of(*as_sparse(b)), std::back_inserter(offsets));
    std::ranges::sort(offsets);
    offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
    return all_blocks(*gather(*as_sparse(a), offsets), *gather(*as_sparse(b), offsets), visit);
  }
  WeightReader first(a);
  WeightReader second(b);
  for (Tensor block = first.next(); block.size() > 0; block = first.next()) {
    if (!visit(block, second.next())) return false;
  }
  return true;
}

/// For blocks of one type. Bits are compared, since a double does not hold every int64.
size_t count_changed(const Tensor& a, const Tensor& b) {
  size_t count = 0;
  if (a.type() == ElementType::String) {
    const auto first = a.values<std::string_view>();
    const auto second = b.values<std::string_view>();
    for (size_t i = 0; i < first.size(); ++i) count += size_t{first[i] != second[i]};
  } else if (bytes_of(a) != bytes_of(b)) {
    visit_size(a.type(), [&]<typename Bits>(Bits) {
      const auto* first = static_cast<const char*>(a.data());
      const auto* second = static_cast<const char*>(b.data());
      const size_t end = a.byte_size();
      for (size_t at = 0; at < end; at += sizeof(Bits))
        count += size_t{std::memcmp(first + at, second + at, sizeof(Bits)) != 0};
    });
  }
  return count;
}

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

bool are_equal(const Weight& a, const Weight& b) {
  if (a.type() != b.type() || a.shape() != b.shape()) return false;
  return a.identity() == b.identity() || all_blocks(a, b, [](const Tensor& x, const Tensor& y) {
           return count_changed(x, y) == 0;
         });
}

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
