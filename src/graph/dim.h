#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kerf/tensor.h"
#include "kerf/tensor_info.h"

namespace kerf {

/// A size, or an element of a small integer tensor: a number, or an expression over symbols.
///
/// Expressions are polynomials in a canonical form, whose variables are symbols and the results
/// of operations that do not simplify. So `a == b` means that the two are equal in every run,
/// while `a != b` means only that this is not known. A number costs no allocation.
class Dim {
 public:
  Dim(int64_t number = 0) : constant_(number) {}

  /// A named size, which is never negative. Symbols of one name are equal.
  static Dim symbol(std::string name);
  /// A size that nothing is known about, equal only to itself.
  static Dim unknown();

  bool is_number() const { return !terms_; }
  /// Requires is_number().
  int64_t number() const;
  bool is_never_negative() const;

  /// Such as "3", "2*batch" or "(height+1)/2"; "?" if it rests on an unknown size.
  std::string to_string() const;

  friend bool operator==(const Dim& a, const Dim& b);
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }

  /// Rounds down. `b` must be positive.
  friend Dim floor_divide(const Dim& a, const Dim& b);
  friend Dim minimum(const Dim& a, const Dim& b);
  friend Dim maximum(const Dim& a, const Dim& b);
  /// The size that two axes broadcast to, or nothing if they are numbers that do not fit.
  friend std::optional<Dim> broadcast(const Dim& a, const Dim& b);

  struct Atom;
  struct Term;

 private:
  friend struct Polynomial;

  int64_t constant_;
  /// Sorted, and null in place of empty.
  std::shared_ptr<const std::vector<Term>> terms_;
};

using Dims = std::vector<Dim>;

inline Dim ceil_divide(const Dim& a, const Dim& b) { return floor_divide(a + b - 1, b); }

/// Whether the two are certain to be unequal, which is a fault where they must match.
inline bool differ(const Dim& a, const Dim& b) {
  return a.is_number() && b.is_number() && a.number() != b.number();
}

/// Whether two shapes have one rank, and no sizes that are certain to differ.
bool may_match(const Dims& a, const Dims& b);

Dim product(std::span<const Dim> dims);
Dims unknown_dims(size_t rank);
inline Dims to_dims(const Shape& shape) { return {shape.begin(), shape.end()}; }
/// The numbers, if all are numbers.
std::optional<Shape> to_shape(const Dims& dims);
std::string format_dims(const Dims& dims);

Dim to_dim(const Dimension& dimension);
Dimension to_dimension(const Dim& dim);

}  // namespace kerf
