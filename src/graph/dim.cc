#include "graph/dim.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <numeric>

#include "base/arithmetic.h"
#include "base/text.h"
#include "graph/dim_variables.h"

namespace kerf {

/// A variable of a polynomial.
struct Dim::Atom {
  enum class Kind { Symbol, Unknown, Quotient, Minimum, Maximum, Broadcast };

  Kind kind;
  /// Two atoms are equal if their kinds and keys are.
  std::string key;
  /// How it is printed; empty if it rests on an unknown size.
  std::string text;
  Dims operands;
  bool never_negative;
};

struct Dim::Term {
  int64_t coefficient;
  /// Sorted, with a power as a repeat.
  std::vector<std::shared_ptr<const Atom>> factors;
};

namespace {

using Atom = Dim::Atom;
using AtomPtr = std::shared_ptr<const Atom>;
using Kind = Atom::Kind;
using Term = Dim::Term;

/// Larger expressions become unknowns, or a deep graph could make them grow exponentially.
constexpr size_t kLongestKey = 400;
constexpr size_t kMostFactors = 48;

bool atom_before(const AtomPtr& a, const AtomPtr& b) {
  return std::tie(a->kind, a->key) < std::tie(b->kind, b->key);
}

bool factors_before(const Term& a, const Term& b) {
  return std::ranges::lexicographical_compare(a.factors, b.factors, atom_before);
}

bool same_factors(const Term& a, const Term& b) {
  return !factors_before(a, b) && !factors_before(b, a);
}

}  // namespace

/// A Dim taken apart, for arithmetic.
struct Polynomial {
  int64_t constant = 0;
  std::vector<Term> terms;

  Polynomial() = default;
  explicit Polynomial(const Dim& dim) : constant(dim.constant_) {
    if (dim.terms_) terms = *dim.terms_;
  }

  static Dim of(Atom atom) { return of(std::make_shared<const Atom>(std::move(atom))); }

  static Dim of(AtomPtr atom) {
    Dim dim;
    dim.terms_ = std::make_shared<const std::vector<Term>>(
        1, Term{.coefficient = 1, .factors = {std::move(atom)}});
    return dim;
  }

  static Dim unknown(bool never_negative) {
    static std::atomic<uint64_t> count = 0;
    return of({Kind::Unknown, std::to_string(count++), "", {}, never_negative});
  }

  /// The atom of this kind that `dim` consists of, if it does.
  static const Atom* as_atom(const Dim& dim, Kind kind) {
    if (!dim.terms_ || dim.constant_ != 0 || dim.terms_->size() != 1) return nullptr;
    const Term& term = dim.terms_->front();
    const bool alone = term.coefficient == 1 && term.factors.size() == 1;
    return alone && term.factors[0]->kind == kind ? term.factors[0].get() : nullptr;
  }

  static std::span<const Term> terms_of(const Dim& dim) {
    return dim.terms_ ? std::span<const Term>(*dim.terms_) : std::span<const Term>();
  }

  static int64_t constant_of(const Dim& dim) { return dim.constant_; }

  /// Brings the terms into canonical form.
  Dim finish() {
    std::ranges::sort(terms, factors_before);
    std::vector<Term> merged;
    size_t factors = 0;
    for (Term& term : terms) {
      if (term.factors.empty()) {
        constant = checked_add(constant, term.coefficient);
      } else if (!merged.empty() && same_factors(merged.back(), term)) {
        merged.back().coefficient = checked_add(merged.back().coefficient, term.coefficient);
      } else {
        factors += term.factors.size();
        merged.push_back(std::move(term));
      }
    }
    std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
    Dim dim(constant);
    if (!merged.empty()) dim.terms_ = std::make_shared<const std::vector<Term>>(std::move(merged));
    return factors > kMostFactors ? unknown(dim.is_never_negative()) : dim;
  }

  std::string key() const {
    std::string key = std::to_string(constant);
    for (const Term& term : terms) {
      key += fmt::format("{:+}", term.coefficient);
      for (const AtomPtr& atom : term.factors) {
        key += fmt::format("*{}:{}:{}", static_cast<int>(atom->kind), atom->key.size(), atom->key);
      }
    }
    return key;
  }

  /// Empty if it rests on an unknown size.
  std::string text() const {
    std::string text;
    for (const Term& term : terms) {
      std::vector<std::string> parts;
      const bool has_unit_weight = term.coefficient == 1 || term.coefficient == -1;
      if (!has_unit_weight) parts.push_back(std::to_string(term.coefficient));
      for (const AtomPtr& atom : term.factors) {
        if (atom->text.empty()) return "";
        const bool alone = term.coefficient == 1 && term.factors.size() == 1;
        parts.push_back(atom->kind == Kind::Quotient && !alone ? "(" + atom->text + ")"
                                                               : atom->text);
      }
      if (term.coefficient == -1) text += '-';
      if (term.coefficient > 0 && !text.empty()) text += '+';
      text += join(parts, "*");
    }
    if (terms.empty()) return std::to_string(constant);
    return constant == 0 ? text : fmt::format("{}{:+}", text, constant);
  }
};

namespace {

/// An operation that does not simplify. All but a quotient ignore the order of their operands.
Dim operation(Kind kind, std::string_view name, Dims operands, bool never_negative) {
  const auto key_of = [](const Dim& dim) { return Polynomial(dim).key(); };
  if (kind != Kind::Quotient) std::ranges::sort(operands, std::greater(), key_of);
  std::string key;
  std::vector<std::string> texts;
  for (const Dim& operand : operands) {
    key += key_of(operand) + ";";
    const bool is_simple = operand.is_number() || Polynomial::as_atom(operand, Kind::Symbol);
    const std::string text = Polynomial(operand).text();
    texts.push_back(kind != Kind::Quotient || is_simple || text.empty() ? text : "(" + text + ")");
  }
  if (key.size() > kLongestKey) return Polynomial::unknown(never_negative);
  std::string text;
  if (std::ranges::none_of(texts, &std::string::empty)) {
    text =
        kind == Kind::Quotient ? join(texts, "/") : fmt::format("{}({})", name, join(texts, ","));
  }
  return Polynomial::of({kind, key, text, std::move(operands), never_negative});
}

/// a / b, if b is a single term that divides every term of a.
std::optional<Dim> divide_exactly(const Dim& a, const Dim& b) {
  const Polynomial divisor(b);
  Polynomial result(a);
  if (divisor.constant != 0 || divisor.terms.size() != 1 || result.constant != 0) return {};
  const Term& unit = divisor.terms[0];
  for (Term& term : result.terms) {
    if (unit.coefficient < 0 || term.coefficient % unit.coefficient != 0 ||
        !std::ranges::includes(term.factors, unit.factors, atom_before)) {
      return {};
    }
    std::vector<AtomPtr> rest;
    std::ranges::set_difference(term.factors, unit.factors, std::back_inserter(rest), atom_before);
    term = {.coefficient = term.coefficient / unit.coefficient, .factors = std::move(rest)};
  }
  return result.finish();
}

Dim divide_by_number(const Dim& a, int64_t divisor) {
  // a = divisor * whole + rest, where rest keeps the terms that the divisor does not divide.
  Polynomial whole;
  Polynomial rest;
  const Polynomial dividend(a);
  whole.constant = floor_divide(dividend.constant, divisor);
  rest.constant = (dividend.constant % divisor + divisor) % divisor;
  int64_t common = divisor;
  for (const Term& term : dividend.terms) {
    if (term.coefficient % divisor == 0) {
      whole.terms.push_back({.coefficient = term.coefficient / divisor, .factors = term.factors});
    } else {
      rest.terms.push_back(term);
      common = std::gcd(common, term.coefficient);
    }
  }
  if (rest.terms.empty()) return whole.finish();
  for (Term& term : rest.terms) term.coefficient /= common;
  const int64_t offset = rest.constant / common;
  rest.constant = 0;
  divisor /= common;
  const Dim variable = rest.finish();

  // (x/p + offset)/q is (x + offset*p)/(p*q), so a chain of strided layers stays one quotient.
  const Atom* inner = Polynomial::as_atom(variable, Kind::Quotient);
  if (inner && inner->operands[1].is_number()) {
    const Dim& first = inner->operands[1];
    return whole.finish() + floor_divide(inner->operands[0] + first * offset, first * divisor);
  }
  return whole.finish() +
         operation(Kind::Quotient, "", {variable + offset, divisor}, variable.is_never_negative());
}

/// Whether `clipped` is min(size, n) for some n above 1, as when positions are sliced from a table.
/// Such a size is 1 only if `size` is, so it never stretches it.
bool is_clipped(const Dim& clipped, const Dim& size) {
  const Atom* atom = Polynomial::as_atom(clipped, Kind::Minimum);
  return atom && std::ranges::count(atom->operands, size) == 1 &&
         std::ranges::any_of(atom->operands,
                             [](const Dim& dim) { return dim.is_number() && dim.number() > 1; });
}

/// Whether `a` is certain not to exceed `b`.
bool is_at_most(const Dim& a, const Dim& b) {
  if ((b - a).is_never_negative()) return true;
  const Atom* largest = Polynomial::as_atom(a, Kind::Maximum);
  return largest && std::ranges::all_of(largest->operands, [&](const Dim& operand) {
           return (b - operand).is_never_negative();
         });
}

void collect_variables(const Dim& dim, Dims& variables) {
  for (const Term& term : Polynomial::terms_of(dim)) {
    for (const AtomPtr& atom : term.factors) {
      for (const Dim& operand : atom->operands) collect_variables(operand, variables);
      const Dim factor = Polynomial::of(atom);
      if (is_variable(factor) && std::ranges::count(variables, factor) == 0)
        variables.push_back(factor);
    }
  }
}

Dim substitute_atom(const AtomPtr& atom, std::span<const Dim> variables,
                    std::span<const Dim> values) {
  if (atom->operands.empty()) {
    for (size_t i = 0; i < variables.size(); ++i) {
      const Atom* variable = Polynomial::as_atom(variables[i], atom->kind);
      if (variable && variable->key == atom->key) return values[i];
    }
    return Polynomial::of(atom);
  }
  Dim result = substitute(atom->operands[0], variables, values);
  for (const Dim& operand : std::span(atom->operands).subspan(1)) {
    const Dim next = substitute(operand, variables, values);
    if (atom->kind == Kind::Quotient) {
      result = floor_divide(result, next);
    } else if (atom->kind != Kind::Broadcast) {
      result = atom->kind == Kind::Minimum ? minimum(result, next) : maximum(result, next);
    } else if (const std::optional<Dim> size = broadcast(result, next)) {
      result = *size;
    } else {
      fail(ErrorCode::InvalidModel, "the sizes {} and {} cannot be broadcast", result.number(),
           next.number());
    }
  }
  return result;
}

}  // namespace

bool is_variable(const Dim& dim) {
  return Polynomial::as_atom(dim, Kind::Symbol) || Polynomial::as_atom(dim, Kind::Unknown);
}

Dims variables_of(const Dims& dims) {
  Dims variables;
  for (const Dim& dim : dims) collect_variables(dim, variables);
  return variables;
}

Dim substitute(const Dim& dim, std::span<const Dim> variables, std::span<const Dim> values) {
  Dim sum = Polynomial::constant_of(dim);
  for (const Term& term : Polynomial::terms_of(dim)) {
    Dim product = term.coefficient;
    for (const AtomPtr& atom : term.factors)
      product = product * substitute_atom(atom, variables, values);
    sum = sum + product;
  }
  return sum;
}

Dim Dim::symbol(std::string name) {
  std::string text = name;
  return Polynomial::of({Kind::Symbol, std::move(name), std::move(text), {}, true});
}

Dim Dim::unknown() { return Polynomial::unknown(true); }

int64_t Dim::number() const {
  if (terms_) fail(ErrorCode::Internal, "the size {} is not a number", quote(to_string()));
  return constant_;
}

bool Dim::is_never_negative() const {
  const auto is_positive = [](const Term& term) {
    return term.coefficient > 0 && std::ranges::all_of(term.factors, &Atom::never_negative);
  };
  return constant_ >= 0 && (!terms_ || std::ranges::all_of(*terms_, is_positive));
}

std::string Dim::to_string() const {
  const std::string text = Polynomial(*this).text();
  return text.empty() ? "?" : text;
}

bool operator==(const Dim& a, const Dim& b) {
  if (a.constant_ != b.constant_) return false;
  if (a.terms_ == b.terms_) return true;
  return a.terms_ && b.terms_ &&
         std::ranges::equal(*a.terms_, *b.terms_, [](const Term& x, const Term& y) {
           return x.coefficient == y.coefficient && same_factors(x, y);
         });
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_number() || b.is_number()) {
    Dim sum = a.is_number() ? b : a;
    sum.constant_ = checked_add(a.constant_, b.constant_);
    return sum;
  }
  Polynomial sum(a);
  sum.constant = checked_add(a.constant_, b.constant_);
  sum.terms.insert(sum.terms.end(), b.terms_->begin(), b.terms_->end());
  return sum.finish();
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number()) return checked_multiply(a.constant_, b.constant_);
  if (a == 1) return b;
  if (b == 1) return a;
  const auto all_terms = [](const Dim& dim) {
    std::vector<Term> terms = Polynomial(dim).terms;
    if (dim.constant_ != 0) terms.push_back({.coefficient = dim.constant_, .factors = {}});
    return terms;
  };
  Polynomial result;
  for (const Term& x : all_terms(a)) {
    for (const Term& y : all_terms(b)) {
      Term& term = result.terms.emplace_back();
      term.coefficient = checked_multiply(x.coefficient, y.coefficient);
      std::ranges::merge(x.factors, y.factors, std::back_inserter(term.factors), atom_before);
    }
  }
  return result.finish();
}

Dim floor_divide(const Dim& a, const Dim& b) {
  if (b.is_number()) {
    if (b.constant_ <= 0) fail(ErrorCode::InvalidModel, "a size is divided by {}", b.constant_);
    return a.is_number() ? floor_divide(a.constant_, b.constant_)
                         : divide_by_number(a, b.constant_);
  }
  if (a == b) return 1;
  if (const std::optional<Dim> quotient = divide_exactly(a, b)) return *quotient;
  return operation(Kind::Quotient, "", {a, b}, a.is_never_negative());
}

Dim minimum(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number()) return std::min(a.constant_, b.constant_);
  if (is_at_most(a, b)) return a;
  if (is_at_most(b, a)) return b;
  return operation(Kind::Minimum, "min", {a, b}, a.is_never_negative() && b.is_never_negative());
}

Dim maximum(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number()) return std::max(a.constant_, b.constant_);
  if (is_at_most(a, b)) return b;
  if (is_at_most(b, a)) return a;
  return operation(Kind::Maximum, "max", {a, b}, a.is_never_negative() || b.is_never_negative());
}

std::optional<Dim> broadcast(const Dim& a, const Dim& b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  if (differ(a, b)) return {};
  if (a.is_number() || is_clipped(b, a)) return a;
  if (b.is_number() || is_clipped(a, b)) return b;
  // Both are sizes, so neither is negative, although a convolution's formula may not show that.
  if (a == maximum(b, 0)) return b;
  if (b == maximum(a, 0)) return a;
  Dims sizes;
  for (const Dim& side : {a, b}) {
    const Atom* nested = Polynomial::as_atom(side, Kind::Broadcast);
    for (const Dim& size : nested ? nested->operands : Dims{side}) {
      if (std::ranges::count(sizes, size) == 0) sizes.push_back(size);
    }
  }
  return operation(Kind::Broadcast, "broadcast", std::move(sizes), true);
}

Dim product(std::span<const Dim> dims) {
  return std::accumulate(dims.begin(), dims.end(), Dim(1), std::multiplies());
}

Dims unknown_dims(size_t rank) {
  Dims dims(rank);
  std::ranges::generate(dims, Dim::unknown);
  return dims;
}

std::optional<Shape> to_shape(const Dims& dims) {
  if (!std::ranges::all_of(dims, &Dim::is_number)) return {};
  Shape shape(dims.size());
  std::ranges::transform(dims, shape.begin(), &Dim::number);
  return shape;
}

bool may_match(const Dims& a, const Dims& b) {
  return std::ranges::equal(a, b, std::not_fn(differ));
}

std::string format_dims(const Dims& dims) {
  std::vector<std::string> sizes;
  for (const Dim& dim : dims) sizes.push_back(printable(dim.to_string()));
  return "[" + join(sizes, ", ") + "]";
}

Dim to_dim(const Dimension& dimension) {
  if (dimension.size) return *dimension.size;
  // Some exporters give every open axis the same placeholder, which promises no equality.
  const std::string& name = dimension.name;
  const bool is_placeholder = name.empty() || name == "?" || name == "None" || name == "-1";
  return is_placeholder ? Dim::unknown() : Dim::symbol(name);
}

Dimension to_dimension(const Dim& dim) {
  if (dim.is_number()) return {.size = dim.number(), .name = ""};
  return {.size = std::nullopt, .name = Polynomial(dim).text()};
}

}  // namespace kerf
