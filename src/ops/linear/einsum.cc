// Einsum, spelled out as one MatMul for each operand after the first.

#include <algorithm>
#include <string>
#include <string_view>

#include "base/fail.h"
#include "kerf/text.h"
#include "ops/registry.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// One character for each axis. The axes of an ellipsis get the codes below 'A', counting down to 1
/// for the last, so that they line up as in broadcasting.
using Labels = std::string;

bool contains(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

/// Those of `labels` that are among `others`, or those that are not.
Labels among(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return !contains(others, label); });
  return labels;
}

Labels except(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return contains(others, label); });
  return labels;
}

Labels ellipsis_labels(size_t count) {
  Labels labels;
  for (; count > 0; --count) labels += static_cast<char>(count);
  return labels;
}

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
};

Equation parse(const std::string& given, const Operands& operands) {
  const auto reject = [&](std::string_view reason) {
    fail(ErrorCode::InvalidModel, "the equation {} {}", quote(given), reason);
  };
  const auto without_ellipsis = [&](std::string term) {
    if (const size_t dots = term.find("..."); dots != std::string::npos) term.erase(dots, 3);
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    if (!std::ranges::all_of(term, is_letter))
      reject("may have only letters and one ellipsis in a term");
    return term;
  };
  const std::string text = except(given, " ");
  const size_t arrow = text.find("->");
  std::vector<std::string> terms(1);
  for (const char c : text.substr(0, arrow)) {
    if (c == ',') {
      terms.emplace_back();
    } else {
      terms.back() += c;
    }
  }
  if (terms.size() != operands.size()) reject("must have one term for each input");

  Labels letters;
  size_t ellipsis_rank = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    const Labels named = without_ellipsis(terms[i]);
    letters += named;
    const bool has_ellipsis = named != terms[i];
    const size_t rank = has_ellipsis || operands[i].dims ? operands.rank(i) : named.size();
    if (rank < named.size() || (rank > named.size() && !has_ellipsis) || rank > kMaxRank)
      reject(fmt::format("does not fit the {} axes of input number {}", rank, i + 1));
    if (has_ellipsis) terms[i].replace(terms[i].find('.'), 3, ellipsis_labels(rank - named.size()));
    ellipsis_rank = std::max(ellipsis_rank, rank - named.size());
  }

  if (arrow == std::string::npos) {
    Labels output = letters;
    std::erase_if(output, [&](char label) { return std::ranges::count(letters, label) > 1; });
    std::ranges::sort(output);
    return {terms, ellipsis_labels(ellipsis_rank) + output};
  }
  Labels output = text.substr(arrow + 2);
  for (const char label : without_ellipsis(output)) {
    if (!contains(letters, label) || std::ranges::count(output, label) > 1)
      reject("must name each axis of the output once, with a letter that an input has");
  }
  if (contains(output, '.')) output.replace(output.find('.'), 3, ellipsis_labels(ellipsis_rank));
  return {terms, output};
}

/// A tensor with labelled axes.
struct Term {
  Value* value;
  Labels labels;
};

class Contraction {
 public:
  explicit Contraction(Composer& composer)
      : composer_(composer),
        equation_(
            parse(composer.attributes().required<std::string>("equation"), composer.inputs())) {}

  Value* compose() {
    // MatMul and ReduceSum take no narrow integers. Wider ones wrap around to the same result.
    const ElementType type = composer_.inputs().type(0);
    const bool widens = is_integer(type) && element_size(type) < 4;
    Term result{};
    for (size_t i = 0; i < equation_.inputs.size(); ++i) {
      Labels later = equation_.output;
      for (size_t j = i + 1; j < equation_.inputs.size(); ++j) later += equation_.inputs[j];
      Term term = operand(i);
      if (widens) term.value = composer_.cast(term.value, ElementType::Int32);
      term = summed(without_repeats(term), result.labels + later);
      result = i == 0 ? term : multiplied(result, term, later);
    }
    Value* output = arranged(result, equation_.output).value;
    return widens ? composer_.cast(output, type) : output;
  }

 private:
  static Shape positions(const Term& term, const Labels& labels) {
    Shape axes;
    for (const char label : labels) axes.push_back(static_cast<int64_t>(term.labels.find(label)));
    return axes;
  }

  Value* sizes(const Term& term, const Labels& labels) {
    if (labels.empty()) return composer_.integers({});
    return composer_.add("Gather", {composer_.add("Shape", {term.value}),
                                    composer_.integers(positions(term, labels))});
  }

  Value* joined(const std::vector<Value*>& lists) {
    return composer_.add("Concat", lists, {{"axis", int64_t{0}}});
  }

  /// The product of the sizes of some axes, as a list of one.
  Value* merged_size(const Term& term, const Labels& labels) {
    if (labels.empty()) return composer_.integers({1});
    Value* product = sizes(term, labels.substr(0, 1));
    for (const char label : labels.substr(1))
      product = composer_.add("Mul", {product, sizes(term, {label})});
    return product;
  }

  Value* reshaped(Value* value, const std::vector<Value*>& lists) {
    return composer_.add("Reshape", {value, joined(lists)}, {{"allowzero", int64_t{1}}});
  }

  Value* transposed(Value* value, const Shape& axes) {
    return composer_.add("Transpose", {value}, {{"perm", axes}});
  }

  Term arranged(const Term& term, const Labels& order) {
    return {order == term.labels ? term.value : transposed(term.value, positions(term, order)),
            order};
  }

  /// An input. If its rank is not known yet, an operator that moves nothing checks it.
  Term operand(size_t index) {
    Term term{composer_.input(index), equation_.inputs[index]};
    if (composer_.inputs()[index].dims) return term;
    const Labels axes = ellipsis_labels(term.labels.size());
    return {axes.empty() ? reshaped(term.value, {composer_.integers({})})
                         : transposed(term.value, positions({nullptr, axes}, axes)),
            term.labels};
  }

  /// Takes diagonals until no label repeats. That of n by n elements is every (n + 1)th.
  Term without_repeats(const Term& term) {
    size_t second = 0;
    while (second < term.labels.size() && term.labels.find(term.labels[second]) == second) ++second;
    if (second == term.labels.size()) return term;
    const size_t first = term.labels.find(term.labels[second]);
    const auto without_pair = [&](Labels labels) {
      return labels.erase(second, 1).erase(first, 1);
    };

    const Labels axes = ellipsis_labels(term.labels.size());  // They tell the pair apart.
    const Labels others = without_pair(axes);
    const Term square = arranged({term.value, axes}, others + axes[first] + axes[second]);
    Value* side = sizes(square, {axes[first]});
    Value* area = composer_.add("Mul", {side, side});
    Value* diagonal =
        composer_.add("Slice", {reshaped(square.value, {sizes(square, others), area}),
                                composer_.integers({0}), area, composer_.integers({-1}),
                                composer_.add("Add", {side, composer_.integers({1})})});
    return without_repeats({diagonal, without_pair(term.labels) + term.labels[first]});
  }

  /// Sums over the axes that are not among `needed`.
  Term summed(const Term& term, const Labels& needed) {
    const Labels dropped = except(term.labels, needed);
    if (dropped.empty()) return term;
    return {composer_.add("ReduceSum", {term.value, composer_.integers(positions(term, dropped))},
                          {{"keepdims", int64_t{0}}}),
            among(term.labels, needed)};
  }

  /// Whether every input that has the label is known to give it one size.
  bool has_one_size(char label) const {
    std::optional<Dim> size;
    for (size_t i = 0; i < equation_.inputs.size(); ++i) {
      const size_t axis = equation_.inputs[i].find(label);
      if (axis == Labels::npos) continue;
      const std::optional<Dims>& dims = composer_.inputs()[i].dims;
      if (!dims || (size && *size != (*dims)[axis])) return false;
      size = (*dims)[axis];
    }
    return true;
  }

  /// Multiplies [batch..., rows, depth] with [batch..., depth, columns].
  Term multiplied(Term left, Term right, const Labels& needed) {
    const Labels batch = among(among(left.labels, right.labels), needed);
    const Labels depth = except(among(left.labels, right.labels), needed);
    const Labels rows = except(left.labels, right.labels);
    const Labels columns = except(right.labels, left.labels);
    left = arranged(left, batch + rows + depth);
    right = arranged(right, batch + depth + columns);
    if (!std::ranges::all_of(depth, [&](char label) { return has_one_size(label); })) {
      // This broadcasts the axes of the depth, and rejects those that only agree in their product.
      left.value = composer_.add("Expand", {left.value, sizes(right, depth)});
      right.value = composer_.add(
          "Expand", {right.value,
                     joined({sizes(left, depth), composer_.integers(Shape(columns.size(), 1))})});
    }
    const auto matrices = [&](const Term& term, const Labels& down, const Labels& across) {
      if (down.size() == 1 && across.size() == 1) return term.value;
      return reshaped(term.value,
                      {sizes(term, batch), merged_size(term, down), merged_size(term, across)});
    };
    Term product{
        composer_.add("MatMul", {matrices(left, rows, depth), matrices(right, depth, columns)}),
        batch + rows + columns};
    if (rows.size() != 1 || columns.size() != 1) {
      product.value = reshaped(product.value,
                               {sizes(product, batch), sizes(left, rows), sizes(right, columns)});
    }
    return product;
  }

  Composer& composer_;
  Equation equation_;
};

}  // namespace

void register_einsum(Registry& registry) {
  registry.add_composite("Einsum", [](Composer& composer) -> std::vector<Value*> {
    return {Contraction(composer).compose()};
  });
}

}  // namespace kerf::ops
