#include "ops/schema.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <map>

#include "base/fail.h"
#include "base/mutex.h"
#include "base/text.h"
#include "ops/schema_table.h"
#include "ops/versions.h"
#include "tensor/types.h"

namespace kerf {
namespace {

constexpr size_t kMostConstraints = 16;

uint64_t parse_number(std::string_view text, int base) {
  uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, base);
  return value;
}

std::string list_types(uint64_t mask) {
  std::vector<std::string> names;
  for (int bit = 1; bit < 64; ++bit) {
    if ((mask >> bit & 1) != 0) names.emplace_back(to_string(static_cast<ElementType>(bit)));
  }
  return names.empty() ? "a sequence, a map or an optional" : join(names, ", ");
}

}  // namespace

Schema::Schema(std::string_view inputs, std::string_view outputs, std::string_view types,
               std::string_view attributes) {
  const auto parse_parameters = [](std::string_view list) {
    std::vector<Parameter> parameters;
    for (const std::string_view item : split_text(list, ' ')) {
      const size_t colon = item.rfind(':');
      parameters.push_back({.name = item.substr(0, colon),
                            .arity = static_cast<Arity>(item[colon + 1]),
                            .constraint = parse_number(item.substr(colon + 2), 10)});
    }
    return parameters;
  };
  inputs_ = parse_parameters(inputs);
  outputs_ = parse_parameters(outputs);
  for (const std::string_view mask : split_text(types, ' ')) {
    allowed_types_.push_back(parse_number(mask, 16));
  }
  for (const std::string_view item : split_text(attributes, ' ')) {
    attributes_.push_back(item.substr(0, item.find('!')));
    if (item.ends_with('!')) required_attributes_.push_back(attributes_.back());
  }
}

const Schema* Schema::find(const Operation& operation) {
  const SchemaRow* row = find_schema_row(operation.domain, operation.op_type, operation.opset);
  if (!row) return nullptr;

  static Mutex mutex;
  static auto& parsed = *new std::map<const SchemaRow*, Schema>;
  const std::scoped_lock lock(mutex);
  if (!parsed.contains(row)) {
    parsed.emplace(row, Schema(row->inputs, row->outputs, row->types, row->attributes));
  }
  return &parsed.at(row);
}

void Schema::require_known_opset(int64_t version) {
  // An older opset runs if its operators have not changed since: the table has only those.
  if (version < 1 || version > kNewestOpset) {
    fail(ErrorCode::Unsupported,
         "the model uses ONNX opset {}, and Kerf runs opsets {} to {}; export it with one of those",
         version, kOldestOpset, kNewestOpset);
  }
}

void Schema::check_count(std::span<const Parameter> parameters, std::span<Value* const> values,
                         std::string_view kind) {
  const Arity last = parameters.empty() ? Arity::One : parameters.back().arity;
  if (values.size() > parameters.size() && (last == Arity::One || last == Arity::Optional)) {
    fail(ErrorCode::InvalidModel, "it has {} {}s, but takes at most {}; export the model again",
         values.size(), kind, parameters.size());
  }
  for (size_t i = 0; i < std::max(parameters.size(), values.size()); ++i) {
    const Parameter& parameter = parameters[std::min(i, parameters.size() - 1)];
    const bool may_be_absent =
        parameter.arity == Arity::Optional || parameter.arity == Arity::ManyMixed;
    if (!may_be_absent && (i >= values.size() || !values[i])) {
      fail(ErrorCode::InvalidModel, "its {} {} is missing; export the model again", kind,
           quote(parameter.name));
    }
  }
}

void Schema::check(const Node& node) const {
  check_count(inputs_, node.inputs(), "input");
  check_count(outputs_, node.outputs(), "output");
  for (const std::string_view name : required_attributes_) {
    if (!node.attributes.has(name)) {
      fail(ErrorCode::InvalidModel, "the attribute {} is missing; export the model again",
           quote(name));
    }
  }
  // An attribute of another version would be ignored, and the result be silently wrong.
  for (const Attribute& attribute : node.attributes) {
    if (std::ranges::count(attributes_, attribute.name) == 0 && !attribute.name.starts_with("__")) {
      fail(ErrorCode::InvalidModel,
           "it has no attribute {} in opset {}; the model's opset may have been changed by hand",
           quote(attribute.name), node.opset);
    }
  }
}

void Schema::infer_types(std::span<const Facts* const> inputs, std::span<Facts> outputs) const {
  std::array<ElementType, kMostConstraints> bound{};
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i] || inputs[i]->type == ElementType::Undefined) continue;
    const Parameter& parameter = inputs_[std::min(i, inputs_.size() - 1)];
    const ElementType type = inputs[i]->type;
    const uint64_t allowed = allowed_types_[parameter.constraint];
    const auto bit = is_container(type) ? 0 : static_cast<uint64_t>(type);
    if (bit >= 64 || (allowed >> bit & 1) == 0) {
      fail(ErrorCode::InvalidModel, "its input {} is {}, but must be {}; add a Cast before it",
           quote(parameter.name), to_string(type), list_types(allowed));
    }
    if (parameter.arity == Arity::ManyMixed) continue;
    ElementType& expected = bound.at(parameter.constraint);
    if (expected != ElementType::Undefined && expected != type) {
      fail(ErrorCode::InvalidModel,
           "its input {} is {}, but must be {} like an earlier one; add a Cast before it",
           quote(parameter.name), to_string(type), to_string(expected));
    }
    expected = type;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Parameter& parameter = outputs_[std::min(i, outputs_.size() - 1)];
    const uint64_t allowed = allowed_types_[parameter.constraint];
    outputs[i].type = std::has_single_bit(allowed)
                          ? static_cast<ElementType>(std::countr_zero(allowed))
                          : bound.at(parameter.constraint);
  }
}

}  // namespace kerf
