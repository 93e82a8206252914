#include "runtime/node_roles.h"

#include <algorithm>

#include "ops/bound_operator.h"
#include "tensor/types.h"

namespace kerf {

NodeRoles::NodeRoles(const Graph& graph) {
  for (const Node& node : graph.nodes()) roles_.emplace(&node, find_role(node));
}

Role NodeRoles::of(const Value& value) const {
  if (value.producer()) return of(*value.producer());
  return value.initializer && !value.is_input() ? Role::Constant : Role::Data;
}

Role NodeRoles::find_role(const Node& node) const {
  const BoundOperator op(node);
  if (!op.is_foldable() || op->traits().data_dependent) return Role::Data;
  Role role = Role::Constant;
  for (const Value* input : node.inputs()) role = input ? std::max(role, of(*input)) : role;
  return op->traits().reads_only_shape ? std::min(role, Role::Size) : role;
}

std::string NodeRoles::obstacle(const Node& node) const {
  const BoundOperator op(node);
  if (!subgraphs_of(node).empty()) return "it has subgraphs, which are partitioned by themselves";
  if (op->traits().random) return "it is random or custom, so equal inputs may give other results";
  for (const std::span<Value* const> values : {node.inputs(), node.outputs()}) {
    for (const Value* value : values) {
      if (value && (!has_elements(value->facts.type) || value->facts.type == ElementType::String))
        return "not all its operands are known to be tensors of numbers";
    }
  }
  bool has_data_for_shapes = op->traits().data_dependent;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    has_data_for_shapes |=
        node.input(i) && op->traits().shaping.contains(i) && of(*node.input(i)) == Role::Data;
  }
  return has_data_for_shapes ? "its shapes or settings follow from data" : "";
}

}  // namespace kerf
