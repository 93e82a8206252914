#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "graph/attributes.h"

namespace kerf {

struct SchemaRow;

/// The newest IR version that the schema table was made for.
int64_t newest_ir_version();
/// The range of the default domain's versions that the schema table covers.
int64_t oldest_opset();
int64_t newest_opset();

/// The types that an input or an output may have.
struct TypeConstraint {
  /// Parameters with the same index have the same type, unless they are mixed.
  size_t index = 0;
  bool is_mixed = false;
  uint64_t mask = 0;

  bool allows(ElementType type) const;
};

/// A version of an operator of the default domain, for passes that change versions or types.
class OperatorVersion {
 public:
  /// The newest version that the opset has.
  static std::optional<OperatorVersion> find(std::string_view op_type, int64_t opset);

  /// The opset that introduced it.
  int64_t since() const;
  std::optional<OperatorVersion> previous() const;
  std::optional<OperatorVersion> next() const;

  /// Whether it differs in form from the previous version only by types and by optional parts.
  bool extends_previous() const;
  bool has_attribute(std::string_view name) const;
  /// Whether this version added the attribute, and has its value as the default.
  bool is_added_default(const Attribute& attribute) const;

  /// Nothing if it has no parameter at that position.
  std::optional<TypeConstraint> input(size_t position) const;
  std::optional<TypeConstraint> output(size_t position) const;

  bool operator==(const OperatorVersion&) const = default;

 private:
  explicit OperatorVersion(const SchemaRow* row) : row_(row) {}

  const SchemaRow* row_;
};

}  // namespace kerf
