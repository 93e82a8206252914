#include "passes/fp16/flow.h"

#include "ops/versions.h"
#include "passes/surgery.h"

namespace kerf::fp16 {
namespace {

/// Scales, rates and indices, which some versions would accept as float16.
bool must_be_exact(const Node& node, size_t input) {
  if (node.is("OneHot")) return input < 2;
  return input > 0 && (node.is("Resize") || node.is("Upsample") || node.is("Dropout"));
}

}  // namespace

Flow::Flow(const ModelDefinition& model) {
  // Some exporters list every weight as an input, and up to IR version 3 all did.
  const auto is_weight = [&](const Value& input) {
    return input.initializer &&
           (model.header.ir_version < 4 || (input.initializer->type() == ElementType::Float32 &&
                                            input.initializer->size() > kMostPlainElements));
  };
  model_ = surgery::inlined(model, is_weight);
  add(model_.graph);
}

void Flow::add(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    size_t next_capture = 0;
    for (const Graph* subgraph : subgraphs_of(node)) {
      for (const Value* capture : subgraph->captures())
        sources_[capture] = source(node.captures()[next_capture++]);
      add(*subgraph);
    }
    nodes_.push_back(&node);
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      if (node.input(i)) readers_[input(node, i)].push_back({&node, i});
    }
  }
}

const Value* Flow::source(const Value* value) const {
  const auto found = sources_.find(value);
  return found == sources_.end() ? value : found->second;
}

const std::vector<Reader>& Flow::readers(const Value* value) const {
  static const std::vector<Reader> none;
  const auto found = readers_.find(value);
  return found == readers_.end() ? none : found->second;
}

WeightPtr stored_floats(const Value* value) {
  if (!is_float32(value)) return nullptr;
  if (value->producer()) return value->producer()->is("Constant") ? value->facts.constant : nullptr;
  return value->is_input() ? nullptr : value->initializer;
}

bool can_halve_input(const Node& node, size_t index) {
  if (!is_float32(node.input(index)) || must_be_exact(node, index)) return false;
  const std::optional<OperatorVersion> version = OperatorVersion::find(node.op_type, node.opset);
  const std::optional<TypeConstraint> constraint = version ? version->input(index) : std::nullopt;
  return constraint && constraint->allows(ElementType::Float16);
}

bool can_halve_output(const Node& node, size_t index) {
  if (!is_float32(node.output(index))) return false;
  if (node.is("Cast") || node.is("ConstantOfShape")) return true;
  const std::optional<OperatorVersion> version = OperatorVersion::find(node.op_type, node.opset);
  const std::optional<TypeConstraint> constraint = version ? version->output(index) : std::nullopt;
  for (size_t i = 0; constraint && i < node.inputs().size(); ++i) {
    if (can_halve_input(node, i) && version->input(i)->index == constraint->index) return true;
  }
  // A state that no input gives a type has that of the first result.
  return index > 0 && constraint && constraint->allows(ElementType::Float16) &&
         can_halve_output(node, 0);
}

bool takes_either_precision(const Node& node) {
  return node.is("Shape") || node.is("Size") || (node.is("Cast") && !is_float32(node.output()));
}

}  // namespace kerf::fp16
