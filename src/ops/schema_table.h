#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kerf {

/// One version of an operator. The lists are separated by spaces.
struct SchemaRow {
  const char* domain;
  const char* name;
  int64_t since_opset;
  /// A parameter is `name:` with its arity and its constraint's index.
  const char* inputs;
  const char* outputs;
  /// For each constraint, a hexadecimal mask of element types. Bit 0 is all that is no tensor.
  const char* types;
  /// A required one ends in `!`.
  const char* attributes;
  /// `name=default` for the attributes that the previous version lacks.
  const char* added_defaults;
  /// Whether it differs in form from the previous version only by types and by optional parts.
  bool extends_previous;
};

#include "ops/schemas.generated.inc"

/// The newest version of an operator that an opset has, or null.
const SchemaRow* find_schema_row(std::string_view domain, std::string_view op_type, int64_t opset);

}  // namespace kerf
