#include "report/view/descriptions.h"

#include <algorithm>

#include <cmath>
#include "base/fail.h"
#include "base/text.h"
#include "format/node_metadata.h"
#include "graph/model.h"
#include "ops/schema_table.h"
#include "passes/cost.h"
#include "report/attribute_text.h"
#include "report/weight_list.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf::viewing {
namespace {

/// Enough for any shape, and too few to give a layer's weights away.
constexpr size_t kMostIntegersShown = 8;
constexpr size_t kMostAttributeItems = 16;
/// The page walks scopes by recursion.
constexpr size_t kMostScopes = 24;

/// A faulty model is drawn too, without whatever its faults keep from being known.
template <typename Work>
auto unless_faulty(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const Error&) {
    return {};
  }
}

std::vector<std::string> texts_of(const Dims& dims) {
  std::vector<std::string> texts;
  for (const Dim& size : dims) texts.push_back(size.to_string());
  return texts;
}

Facts best_facts(const Value& value, const WeightPtr& weight) {
  if (value.facts.type != ElementType::Undefined) return value.facts;
  if (weight) return Facts::of(weight->type(), weight->shape());
  return Facts::of(declared_info(value));
}

/// The elements of a scalar or of a few whole numbers, such as Resize's scales, and else nothing.
std::string value_text(const Facts& facts) {
  if (facts.contents && !facts.contents->empty() && facts.contents->size() <= kMostIntegersShown) {
    const std::string items = join(texts_of(*facts.contents), ", ");
    return facts.has_rank(0) ? items : "[" + items + "]";
  }
  if (!facts.constant || facts.constant->size() > kMostIntegersShown || !is_convertible(facts.type))
    return "";
  const std::vector<double> values = to_vector<double>(facts.constant->values());
  if (values.size() == 1) return fmt::format("{:.6g}", values[0]);
  std::vector<std::string> items;
  for (const double value : values) {
    if (value != std::round(value)) return "";
    items.push_back(fmt::format("{}", value));
  }
  return "[" + join(items, ", ") + "]";
}

/// PyTorch's newer exporter writes "['', 'encoder', 'encoder.norm', 'layer_norm']" into the
/// metadata. Its older one, and TensorFlow's, name a node "/encoder/norm/Add".
std::vector<std::string> scopes_of(const Node& node) {
  std::vector<std::string> scopes;
  if (const auto list = find_metadata(node, "pkg.torch.onnx.name_scopes")) {
    for (const std::string_view part : split_text(*list, '\'')) {
      if (part.find_first_not_of("[], ") != std::string_view::npos) scopes.emplace_back(part);
    }
  } else {
    const std::string label = node.label();
    for (const std::string_view part : split_text(label, '/')) scopes.emplace_back(part);
  }
  scopes.resize(std::min(std::max<size_t>(scopes.size(), 1) - 1, kMostScopes));
  return scopes;
}

}  // namespace

PageTensor describe_tensor(const Value& shown, const Value& sized) {
  PageTensor tensor;
  tensor.name = shown.name();
  tensor.weight = shown.producer() ? weight_of_constant(*shown.producer()) : shown.initializer;
  const Facts facts = best_facts(shown, tensor.weight);
  const Facts sized_facts = best_facts(sized, tensor.weight);
  if (facts.type == ElementType::Undefined) {
    tensor.type = "unknown type";
  } else {
    tensor.type = has_elements(facts.type) ? std::string(to_string(facts.type)) : facts.describe();
  }
  if (facts.dims) tensor.shape = texts_of(*facts.dims);
  if (sized_facts.shape() && !facts.shape()) tensor.sized_shape = texts_of(*sized_facts.dims);
  tensor.bytes = unless_faulty([&]() -> std::optional<double> {
    if (tensor.weight) return static_cast<double>(tensor.weight->byte_size());
    return has_elements(sized_facts.type) ? tensor_bytes(sized_facts) : std::nullopt;
  });
  tensor.value = unless_faulty([&] { return value_text(facts); });
  return tensor;
}

PageNode describe_node(const Node& source, const Node& sized) {
  PageNode node;
  node.source = &source;
  node.scope = unless_faulty([&] { return scopes_of(source); });
  node.flops = unless_faulty([&] { return node_flops(sized); });
  if (weight_of_constant(sized)) return node;  // Its result tells all.
  for (const Attribute& attribute : sized.attributes) {
    node.attributes.emplace_back(attribute.name, unless_faulty([&] {
                                   return format_value(summarize(attribute), kMostAttributeItems);
                                 }));
    if (const auto* weight = std::get_if<WeightPtr>(&attribute.value))
      node.attribute_bytes +=
          static_cast<double>(unless_faulty([&] { return (*weight)->byte_size(); }));
  }
  return node;
}

std::string role_of_input(const Node& node, size_t index) {
  if (node.function && index < node.function->body->inputs().size())
    return node.function->body->inputs()[index]->name();
  const SchemaRow* schema = find_schema_row(node.domain, node.op_type, node.opset);
  const auto parameters = split_text(schema ? schema->inputs : "", ' ');
  if (index < parameters.size()) {
    const size_t colon = parameters[index].find(':');
    const char arity = parameters[index][colon + 1];
    if (arity != '+' && arity != '*') return std::string(parameters[index].substr(0, colon));
  }
  return fmt::format("#{}", index);
}

}  // namespace kerf::viewing
