#include "report/diff/properties.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compare/equality.h"
#include "report/attribute_text.h"
#include "report/diff/weight_distance.h"
#include "report/summary.h"

namespace kerf::matching {
namespace {

using Aspect = Difference::Aspect;
using Texts = std::map<std::string, std::string>;

constexpr size_t kMostItemsShown = 16;

/// Subgraphs are compared apart, node by node.
bool is_unchanged(const Attribute& a, const Attribute& b) {
  if (std::holds_alternative<GraphPtr>(a.value)) return a.value.index() == b.value.index();
  if (std::holds_alternative<OpaqueAttribute>(a.value) && a.other_fields != b.other_fields)
    return false;
  return same_value(a.value, b.value);
}

/// For two values of one kind that are too long for their texts to show the difference.
template <typename T>
std::string hidden_change(const T& /*a*/, const T& /*b*/) {
  return "other contents";
}

template <typename Item>
std::string hidden_change(const std::vector<Item>& a, const std::vector<Item>& b) {
  size_t count = 0;
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i)
    count += size_t{!same_value(a[i], b[i])};
  return fmt::format("{} of its items changed", count);
}

std::string hidden_change(const WeightPtr& a, const WeightPtr& b) {
  const WeightDistance distance = distance_between(*a, *b).value_or(WeightDistance());
  return fmt::format("{} of its elements changed, by up to {:.3g}", distance.changed_elements,
                     distance.largest);
}

std::optional<std::string> text_of(const Attribute* attribute) {
  if (!attribute) return std::nullopt;
  return format_value(summarize(*attribute), kMostItemsShown);
}

Difference difference_of(const Attribute* a, const Attribute* b) {
  Difference difference = {Aspect::Attribute, (a ? a : b)->name, text_of(a), text_of(b)};
  if (a && b && difference.a == difference.b && a->value.index() == b->value.index()) {
    *difference.b +=
        " with " +
        std::visit([&]<typename T>(const T& x) { return hidden_change(x, std::get<T>(b->value)); },
                   a->value);
  }
  return difference;
}

void compare_texts(Aspect aspect, const Texts& a, const Texts& b, std::vector<Difference>& found) {
  for (const auto& [subject, text] : a) {
    const auto other = b.find(subject);
    if (other == b.end()) {
      found.push_back({aspect, subject, text, {}});
    } else if (other->second != text) {
      found.push_back({aspect, subject, text, other->second});
    }
  }
  for (const auto& [subject, text] : b) {
    if (!a.contains(subject)) found.push_back({aspect, subject, {}, text});
  }
}

Texts header_texts(const ModelInfo& info) {
  const std::string gap = info.producer_name.empty() || info.producer_version.empty() ? "" : " ";
  Texts texts = {{"IR version", std::to_string(info.ir_version)},
                 {"producer", info.producer_name + gap + info.producer_version},
                 {"domain", info.domain},
                 {"version", std::to_string(info.version)},
                 {"description", info.description},
                 {"graph name", info.graph_name}};
  std::erase_if(texts, [](const auto& entry) { return entry.second.empty(); });
  return texts;
}

bool are_known_to_differ(const Dim& a, const Dim& b) {
  if (a.is_number() == b.is_number()) return differ(a, b);
  return (a.is_number() ? b : a).to_string() != "?";
}

}  // namespace

void compare_attributes(const Attributes& a, const Attributes& b, std::vector<Difference>& found) {
  std::map<std::string_view, std::pair<const Attribute*, const Attribute*>> by_name;
  for (const Attribute& attribute : a) by_name.try_emplace(attribute.name, &attribute, nullptr);
  for (const Attribute& attribute : b) {
    const Attribute*& second = by_name[attribute.name].second;
    if (!second) second = &attribute;
  }
  for (const auto& [name, pair] : by_name) {
    if (!pair.first || !pair.second || !is_unchanged(*pair.first, *pair.second))
      found.push_back(difference_of(pair.first, pair.second));
  }
}

void compare_opsets(const std::vector<OpsetImport>& a, const std::vector<OpsetImport>& b,
                    const std::string& prefix, std::vector<Difference>& found) {
  const auto texts = [&](const std::vector<OpsetImport>& opsets) {
    Texts versions;
    for (const OpsetImport& opset : opsets) {
      const std::string domain = canonical_domain(opset.domain);
      versions[prefix + (domain.empty() ? "ai.onnx" : domain)] =
          std::to_string(imported_version(opsets, domain));
    }
    return versions;
  };
  compare_texts(Aspect::Opset, texts(a), texts(b), found);
}

void compare_headers(const ModelDefinition& a, const ModelDefinition& b,
                     std::vector<Difference>& found) {
  const ModelInfo first = info_of(a);
  const ModelInfo second = info_of(b);
  compare_texts(Aspect::Header, header_texts(first), header_texts(second), found);
  compare_opsets(a.header.opsets, b.header.opsets, "", found);
  compare_texts(Aspect::Metadata, first.metadata, second.metadata, found);
}

bool are_known_to_differ(const Facts& a, const Facts& b) {
  if (a.type != b.type && a.type != ElementType::Undefined && b.type != ElementType::Undefined)
    return true;
  if (a.item && b.item && are_known_to_differ(*a.item, *b.item)) return true;
  return a.dims && b.dims && !std::ranges::equal(*a.dims, *b.dims, [](const Dim& x, const Dim& y) {
           return !are_known_to_differ(x, y);
         });
}

}  // namespace kerf::matching
