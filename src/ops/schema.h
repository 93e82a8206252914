#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace kerf {

/// What the ONNX standard demands of one version of an operator.
class Schema {
 public:
  /// The newest version of the node's operator that its opset has, or null.
  static const Schema* find(const Operation& operation);

  /// Throws unless Kerf knows this version of the default domain.
  static void require_known_opset(int64_t version);

  /// Throws if inputs, outputs or attributes are missing or too many.
  void check(const Node& node) const;

  /// Throws if an input's type is not allowed, and sets the outputs' types where they follow.
  void infer_types(std::span<const Facts* const> inputs, std::span<Facts> outputs) const;

 private:
  enum class Arity : char { One = '1', Optional = '?', ManyAlike = '+', ManyMixed = '*' };

  struct Parameter {
    std::string_view name;
    Arity arity;
    /// Parameters with the same constraint have the same type.
    size_t constraint;
  };

  Schema(std::string_view inputs, std::string_view outputs, std::string_view types,
         std::string_view attributes);

  static void check_count(std::span<const Parameter> parameters, std::span<Value* const> values,
                          std::string_view kind);

  std::vector<Parameter> inputs_;
  std::vector<Parameter> outputs_;
  /// For each constraint, a bit for each ElementType that it allows.
  std::vector<uint64_t> allowed_types_;
  std::vector<std::string_view> attributes_;
  std::vector<std::string_view> required_attributes_;
};

}  // namespace kerf
