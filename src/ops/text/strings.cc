#include <algorithm>
#include <unordered_set>

#include "base/fail.h"
#include "base/letter_case.h"
#include "base/unicode.h"
#include "ops/elementwise/broadcast.h"
#include "ops/registry.h"
#include "ops/text/regex.h"

namespace kerf::ops {
namespace {

/// The position of the element that broadcasting puts at `index` of a tensor of shape `target`.
size_t source_position(size_t index, const Shape& target, const Shape& strides) {
  size_t position = 0;
  for (size_t axis = target.size(); axis-- > 0; index /= target[axis]) {
    position += index % target[axis] * strides[axis];
  }
  return position;
}

class StringConcat final : public Operator {
 public:
  explicit StringConcat(const Node& /*node*/) : Operator({.data_dependent = true}) {}

  void infer(Inference& inference) const override {
    inference.output().dims = broadcast_dims(inference);
  }

  std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const override {
    const Shape shape =
        *to_shape(broadcast_dims(to_dims(inputs[0].shape()), to_dims(inputs[1].shape())));
    std::vector<std::string> joined(element_count(shape));
    for (const Tensor& input : inputs) {
      const Shape strides = broadcast_strides(input.shape(), shape);
      const auto texts = input.values<std::string_view>();
      for (size_t i = 0; i < joined.size(); ++i)
        joined[i] += texts[source_position(i, shape, strides)];
    }
    return {Tensor::of_strings(shape, std::move(joined))};
  }
};

class StringSplit final : public Operator {
 public:
  explicit StringSplit(const Node& node)
      : Operator({.data_dependent = true}),
        delimiter_(node.attributes.text("delimiter", "")),
        most_splits_(node.attributes.integer("maxsplit", -1)) {}

  void infer(Inference& inference) const override {
    Dims dims = inference.dims(0);
    inference.output(1).dims = dims;
    dims.push_back(Dim::unknown());
    inference.output(0).dims = dims;
  }

  std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const override {
    std::vector<std::string_view> pieces;
    Shape counts;
    for (const std::string_view text : inputs[0].values<std::string_view>()) {
      const int64_t before = std::ssize(pieces);
      split(text, pieces);
      counts.push_back(std::ssize(pieces) - before);
    }
    const int64_t width = counts.empty() ? 0 : std::ranges::max(counts);
    Shape shape = inputs[0].shape();
    shape.push_back(width);
    std::vector<std::string> padded(element_count(shape));
    for (size_t row = 0, piece = 0; row < counts.size(); piece += counts[row++]) {
      std::copy_n(pieces.begin() + piece, counts[row], padded.begin() + row * width);
    }
    return {Tensor::of_strings(shape, std::move(padded)), Tensor::of(inputs[0].shape(), counts)};
  }

 private:
  /// Without a delimiter, runs of spaces separate. An empty text has no pieces.
  void split(std::string_view text, std::vector<std::string_view>& pieces) const {
    constexpr size_t kNone = std::string_view::npos;
    const bool splits_at_spaces = delimiter_.empty();
    const std::string_view delimiter = splits_at_spaces ? std::string_view(" ") : delimiter_;
    if (splits_at_spaces) text = text.substr(0, text.find_last_not_of(' ') + 1);
    if (text.empty()) return;
    for (int64_t splits = 0;; ++splits) {
      if (splits_at_spaces) text.remove_prefix(text.find_first_not_of(' '));
      const size_t end = splits == most_splits_ ? kNone : text.find(delimiter);
      pieces.push_back(text.substr(0, end));
      if (end == kNone) return;
      text.remove_prefix(end + delimiter.size());
    }
  }

  std::string delimiter_;
  int64_t most_splits_;
};

enum class Case { Unchanged, Lower, Upper };

std::string change_case(std::string_view text, Case to) {
  if (to == Case::Unchanged) return std::string(text);
  const std::optional<std::u32string> points = decode_utf8(text);
  if (!points)
    fail(ErrorCode::InvalidInput, "the string {} is not UTF-8; encode it so", quote(text));
  const char32_t first = to == Case::Lower ? 'A' : 'a';
  std::string changed;
  for (char32_t c : *points) {
    if (c >= 0x80) {
      c = to == Case::Lower ? to_lower_case(c) : to_upper_case(c);
    } else if (c >= first && c < first + 26) {
      c ^= 0x20;
    }
    append_utf8(c, changed);
  }
  return changed;
}

class StringNormalizer final : public Operator {
 public:
  explicit StringNormalizer(const Node& node)
      : Operator({.data_dependent = true}),
        result_case_(node.attributes.choice<Case>(
            "case_change_action",
            {{"NONE", Case::Unchanged}, {"LOWER", Case::Lower}, {"UPPER", Case::Upper}})),
        compared_case_(node.attributes.flag("is_case_sensitive") ? Case::Unchanged : Case::Lower) {
    const std::string locale = node.attributes.text("locale", "");
    if (locale.starts_with("tr") || locale.starts_with("az")) {
      fail(ErrorCode::Unsupported,
           "the locale {} has its own rules of case; change case before the model", quote(locale));
    }
    if (const auto words = node.attributes.find<std::vector<std::string>>("stopwords")) {
      for (const std::string& word : *words) stopwords_.insert(change_case(word, compared_case_));
    }
  }

  void infer(Inference& inference) const override {
    Dims dims = inference.dims(0);
    if (dims.size() != 1 && (dims.size() != 2 || differ(dims[0], 1))) {
      fail(ErrorCode::InvalidModel, "its input must be [words] or [1, words]; reshape it");
    }
    dims.back() = stopwords_.empty() ? maximum(dims.back(), 1) : Dim::unknown();
    inference.output().dims = dims;
  }

  std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const override {
    std::vector<std::string> kept;
    for (const std::string_view word : inputs[0].values<std::string_view>()) {
      if (stopwords_.empty() || !stopwords_.contains(change_case(word, compared_case_))) {
        kept.push_back(change_case(word, result_case_));
      }
    }
    if (kept.empty()) kept.emplace_back();
    Shape shape = inputs[0].shape();
    shape.back() = std::ssize(kept);
    return {Tensor::of_strings(shape, std::move(kept))};
  }

 private:
  Case result_case_;
  Case compared_case_;
  std::unordered_set<std::string> stopwords_;
};

/// Matching allocates, which a kernel may not.
class RegexFullMatch final : public Operator {
 public:
  explicit RegexFullMatch(const Node& node)
      : Operator({.data_dependent = true}),
        regex_(node.attributes.required<std::string>("pattern")) {}

  void infer(Inference& inference) const override { inference.output().dims = inference.dims(0); }

  std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const override {
    Tensor result(ElementType::Bool, inputs[0].shape());
    std::ranges::transform(inputs[0].values<std::string_view>(),
                           result.mutable_values<bool>().begin(),
                           [&](std::string_view text) { return regex_.matches(text); });
    return {result};
  }

 private:
  Regex regex_;
};

}  // namespace

void register_strings(Registry& registry) {
  registry.add<StringConcat>("StringConcat");
  registry.add<StringSplit>("StringSplit");
  registry.add<StringNormalizer>("StringNormalizer");
  registry.add<RegexFullMatch>("RegexFullMatch");
}

}  // namespace kerf::ops
