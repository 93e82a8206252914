#include "passes/opset/next_form.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "ops/registry.h"
#include "ops/versions.h"
#include "passes/opset/rules.h"

namespace kerf::opset {
namespace {

const Step* find_step(std::string_view op_type, int64_t version) {
  static const auto steps = [] {
    std::map<std::pair<std::string_view, int64_t>, const Step*> all;
    for (const auto family : {axis_steps(), spatial_steps(), numeric_steps(), attention_steps()}) {
      for (const Step& step : family) {
        for (const std::string_view name : split_text(step.op_types, ' '))
          all[{name, step.version}] = &step;
      }
    }
    return all;
  }();
  const auto found = steps.find({op_type, version});
  return found == steps.end() ? nullptr : found->second;
}

const Decomposition* find_decomposition(std::string_view op_type) {
  for (const auto family : {layer_decompositions(), attention_decompositions()}) {
    const auto found = std::ranges::find(family, op_type, &Decomposition::op_type);
    if (found != family.end()) return &*found;
  }
  return nullptr;
}

Graph apply(Rule rule, const Node& node, int64_t opset, int64_t target) {
  Draft draft(node, opset, target);
  Values outputs;
  try {
    outputs = rule(draft);
  } catch (const Undecided&) {
    refuse("too little is known of its inputs' shapes before a run");
  }
  outputs.resize(node.outputs().size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i] && !draft.needs_output(i)) outputs[i] = draft.integer(0);
  }
  return std::move(draft).finish(outputs);
}

Values trimmed(Draft& draft) { return draft.emit(); }

Values as_constants(Draft& draft) {
  Values outputs;
  for (const Value* output : draft.node().outputs())
    outputs.push_back(output ? draft.constant(output->facts.constant->values()) : nullptr);
  return outputs;
}

bool is_constant(const Node& node) {
  // An Identity is what passes such a constant on.
  return !node.is("Identity") && std::ranges::all_of(node.outputs(), [](const Value* output) {
    return !output || output->facts.constant;
  });
}

/// Drops the attributes that `version` added, where their defaults say what the one before does.
void drop_additions(Node& node, const OperatorVersion& version, const OperatorVersion& previous) {
  Attributes kept;
  for (const Attribute& attribute : node.attributes) {
    if (previous.has_attribute(attribute.name) || attribute.name.starts_with("__")) {
      kept.add(attribute);
    } else if (!version.is_added_default(attribute)) {
      refuse("its {} needs opset {}", quote(attribute.name), version.since());
    }
  }
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (node.input(i) && !previous.input(i))
      refuse("its input {} needs opset {}", quote(node.input(i)->name()), version.since());
  }
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    if (node.output(i) && !previous.output(i))
      refuse("its output {} needs opset {}", quote(node.output(i)->name()), version.since());
  }
  node.attributes = std::move(kept);
}

/// The step into `version` from the one before. Null if the schema table tells all of it.
const Step* examined_step(const Node& node, const OperatorVersion& version) {
  const Step* step = find_step(node.op_type, version.since());
  if (version.since() > kNewestExaminedOpset || (!step && !version.extends_previous()))
    refuse("it changed in opset {}, and Kerf cannot convert across that", version.since());
  return step;
}

std::optional<Graph> move_up(Node& node, OperatorVersion version, int64_t target) {
  for (auto next = version.next(); next && next->since() <= target; next = next->next()) {
    const Step* step = examined_step(node, *next);
    if (step && step->up) return apply(step->up, node, next->since(), target);
    node.opset = next->since();
  }
  return {};
}

std::optional<Graph> move_down(Node& node, OperatorVersion version, int64_t target) {
  while (version.since() > target) {
    const std::optional<OperatorVersion> previous = version.previous();
    if (!previous && !find_step(node.op_type, version.since()))
      refuse("the operator is new in opset {}", version.since());
    const Step* step = examined_step(node, version);
    if (step && step->down) {
      Graph parts = apply(step->down, node, version.since() - 1, target);
      for (Node& part : parts) {
        if (previous && part.is(node.op_type) && part.opset == version.since() - 1)
          drop_additions(part, version, *previous);
      }
      return parts;
    }
    drop_additions(node, version, *previous);
    node.opset = version.since() - 1;
    version = *previous;
  }
  return {};
}

/// Omitted parameters at the end count too, and an older version may have fewer.
bool has_surplus_parameters(const Node& node, const OperatorVersion& version) {
  const size_t inputs = node.inputs().size();
  const size_t outputs = node.outputs().size();
  return (inputs > 0 && !node.input(inputs - 1) && !version.input(inputs - 1)) ||
         (outputs > 0 && !node.output(outputs - 1) && !version.output(outputs - 1));
}

std::optional<Graph> move(Node& node, int64_t target) {
  const std::optional<OperatorVersion> version = OperatorVersion::find(node.op_type, node.opset);
  if (!version) {
    if (node.opset == target) return {};
    refuse("Kerf knows no such operator in opset {}", node.opset);
  }
  const std::optional<OperatorVersion> wanted = OperatorVersion::find(node.op_type, target);
  // The bounds of an integer Clip must not become attributes, which are floats.
  if (node.is("Clip") && type_fault(node, target))
    return apply(change_types, node, node.opset, target);
  std::optional<Graph> parts =
      target > node.opset ? move_up(node, *version, target) : move_down(node, *version, target);
  if (parts) return parts;
  if (has_surplus_parameters(node, *wanted)) return apply(trimmed, node, target, target);
  if (type_fault(node, target)) return apply(change_types, node, target, target);
  node.opset = target;
  return {};
}

}  // namespace

std::optional<Graph> next_form(Node& node, int64_t target) {
  // Rules rely on the inputs and attributes that the schema demands.
  const std::shared_ptr<const Registry::Entry> entry = Registry::global().find(node);
  if (entry) {
    entry->check(node);
  } else if (const Schema* schema = Schema::find(node)) {
    schema->check(node);
  }
  const Decomposition* decomposition = entry ? find_decomposition(node.op_type) : nullptr;
  // A CastLike among the parts of another node is only a way to write a constant.
  const bool is_known_cast = decomposition && node.is("CastLike") && !node.origins.empty() &&
                             node.input(1)->facts.type != ElementType::Undefined;
  if (decomposition && (target < decomposition->since || is_known_cast))
    return apply(decomposition->rule, node, node.opset, target);
  try {
    return move(node, target);
  } catch (const Error&) {
    if (is_constant(node)) return apply(as_constants, node, target, target);
    if (decomposition) return apply(decomposition->rule, node, node.opset, target);
    if (std::optional<Graph> parts = unrolled(node)) return parts;
    if (!has_parts(node)) throw;
  }
  try {
    return parts_of(node);
  } catch (const Undecided&) {
    refuse("too little is known of its inputs' shapes before a run");
  }
}

}  // namespace kerf::opset
