#include "report/attribute_text.h"

#include <fmt/core.h>

#include "base/text.h"
#include "graph/graph.h"
#include "report/text_parts.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf {
namespace {

using Description = AttributeSummary::Description;

constexpr size_t kMostElementsShown = 8;

template <typename Number>
std::string format_item(Number number) {
  return fmt::format("{}", number);
}

/// A whole float keeps its point, which tells it from an integer.
std::string format_item(float number) {
  const std::string text = fmt::format("{}", number);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::string format_item(const std::string& text) { return '"' + text + '"'; }
std::string format_item(const Description& description) { return description.text; }

template <typename Item>
std::string format_item(const std::vector<Item>& items, size_t most = SIZE_MAX) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::min(items.size(), most); ++i) parts.push_back(format_item(items[i]));
  if (items.size() > most) parts.push_back(fmt::format("and {} more", items.size() - most));
  return "[" + join(parts, ", ") + "]";
}

Description description_of(const WeightPtr& weight) {
  const std::optional<std::string> elements = format_elements(*weight);
  return {format_type(weight->type(), weight->shape()) + (elements ? " " + *elements : "")};
}

Description description_of(const std::vector<WeightPtr>& weights) {
  std::vector<Description> items;
  for (const WeightPtr& weight : weights) items.push_back(description_of(weight));
  return {format_item(items)};
}

Description description_of(const GraphPtr& graph) {
  return {"a graph of " + counted(graph->nodes().size(), "node")};
}

Description description_of(const OpaqueAttribute& attribute) {
  return {attribute.reference.empty()
              ? fmt::format("a value of ONNX's attribute type {}", attribute.onnx_type)
              : "@" + attribute.reference};
}

}  // namespace

AttributeSummary summarize(const Attribute& attribute) {
  return std::visit(
      [&](const auto& value) -> AttributeSummary {
        if constexpr (requires { description_of(value); }) {
          return {attribute.name, description_of(value)};
        } else {
          return {attribute.name, value};
        }
      },
      attribute.value);
}

std::string format_value(const AttributeSummary& attribute, size_t most_items) {
  return std::visit(
      [&](const auto& value) {
        if constexpr (requires { format_item(value, most_items); }) {
          return format_item(value, most_items);
        } else {
          return format_item(value);
        }
      },
      attribute.value);
}

std::optional<std::string> format_elements(const Weight& weight) {
  const ElementType type = weight.type();
  if (weight.size() > kMostElementsShown || !is_convertible(type)) return std::nullopt;
  const Tensor values = weight.values();
  const auto format = [](const auto& elements) {
    return elements.size() == 1 ? format_item(elements[0]) : format_item(elements);
  };
  if (type == ElementType::Float64) return format(to_vector<double>(values));
  if (type == ElementType::UInt64) return format(to_vector<uint64_t>(values));
  return is_floating(type) ? format(to_vector<float>(values)) : format(to_vector<int64_t>(values));
}

}  // namespace kerf
