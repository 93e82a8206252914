#include "ops/versions.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <tuple>

#include "base/text.h"
#include "ops/schema_table.h"
#include "tensor/types.h"

namespace kerf {
namespace {

std::optional<TypeConstraint> constraint_at(const SchemaRow& row, std::string_view list,
                                            size_t position) {
  const std::vector<std::string_view> parameters = split_text(list, ' ');
  if (parameters.empty()) return {};
  const std::string_view parameter = parameters[std::min(position, parameters.size() - 1)];
  const size_t colon = parameter.rfind(':');
  const char arity = parameter[colon + 1];
  if (position >= parameters.size() && arity != '+' && arity != '*') return {};
  const size_t index = std::stoul(std::string(parameter.substr(colon + 2)));
  const std::string mask(split_text(row.types, ' ')[index]);
  return TypeConstraint{
      .index = index, .is_mixed = arity == '*', .mask = std::stoull(mask, nullptr, 16)};
}

}  // namespace

int64_t newest_ir_version() { return kNewestIrVersion; }
int64_t oldest_opset() { return kOldestOpset; }
int64_t newest_opset() { return kNewestOpset; }

const SchemaRow* find_schema_row(std::string_view domain, std::string_view op_type, int64_t opset) {
  using Key = std::tuple<std::string_view, std::string_view, int64_t>;
  const SchemaRow* row = std::ranges::upper_bound(
      kSchemaRows, Key(domain, op_type, opset), {},
      [](const SchemaRow& entry) { return Key(entry.domain, entry.name, entry.since_opset); });
  if (row == kSchemaRows.begin()) return nullptr;
  --row;
  return domain == row->domain && op_type == row->name ? row : nullptr;
}

bool TypeConstraint::allows(ElementType type) const {
  const auto bit = is_container(type) ? 0 : static_cast<uint64_t>(type);
  return bit < 64 && (mask >> bit & 1) != 0;
}

std::optional<OperatorVersion> OperatorVersion::find(std::string_view op_type, int64_t opset) {
  const SchemaRow* row = find_schema_row("", op_type, opset);
  return row ? std::optional(OperatorVersion(row)) : std::nullopt;
}

int64_t OperatorVersion::since() const { return row_->since_opset; }

std::optional<OperatorVersion> OperatorVersion::previous() const {
  return find(row_->name, since() - 1);
}

std::optional<OperatorVersion> OperatorVersion::next() const {
  if (find(row_->name, kNewestOpset) == *this) return {};
  return OperatorVersion(row_ + 1);
}

bool OperatorVersion::extends_previous() const { return row_->extends_previous; }

bool OperatorVersion::has_attribute(std::string_view name) const {
  return std::ranges::any_of(split_text(row_->attributes, ' '), [&](std::string_view item) {
    return item.substr(0, item.find('!')) == name;
  });
}

bool OperatorVersion::is_added_default(const Attribute& attribute) const {
  std::string item = attribute.name + "=";
  if (const auto* integer = std::get_if<int64_t>(&attribute.value)) {
    item += std::to_string(*integer);
  } else if (const auto* real = std::get_if<float>(&attribute.value)) {
    item += fmt::format("{:.9g}", *real);
  } else if (const auto* text = std::get_if<std::string>(&attribute.value)) {
    item += *text;
  }
  return std::ranges::count(split_text(row_->added_defaults, ' '), item) > 0;
}

std::optional<TypeConstraint> OperatorVersion::input(size_t position) const {
  return constraint_at(*row_, row_->inputs, position);
}

std::optional<TypeConstraint> OperatorVersion::output(size_t position) const {
  return constraint_at(*row_, row_->outputs, position);
}

}  // namespace kerf
