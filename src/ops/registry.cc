#include "ops/registry.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "ops/built_families.h"
#include "ops/selection.h"

namespace kerf {

namespace ops {
#define FAMILY(name, operators, parts) void register_##name(Registry& registry);
#include "ops/families.inc"
#undef FAMILY
}  // namespace ops

void refuse_if_left_out(const Operation& operation) {
  std::string left_out;
#define FAMILY(name, operators, parts) \
  if constexpr (!is_built(#name)) left_out += " " operators;
#include "ops/families.inc"  // NOLINT(readability-duplicate-include)
#undef FAMILY
  const std::string name =
      operation.domain.empty() ? operation.op_type : operation.domain + "." + operation.op_type;
  if (std::ranges::count(split_text(left_out, ' '), name) == 0) return;
  fail(ErrorCode::Unsupported,
       "this Kerf was built without the operator {}; list this model's operators in "
       "KERF_OPERATORS too, and build it again",
       quote(name));
}

const Schema* Registry::Entry::check(const Node& node) const {
  if (node.domain.empty()) Schema::require_known_opset(node.opset);
  if (name.has_schema) {
    const Schema* schema = Schema::find(node);
    schema->check(node);
    return schema;
  }
  for (size_t i = 0; i < name.required_inputs; ++i) {
    if (!node.input(i))
      fail(ErrorCode::InvalidModel, "its input number {} is missing; export the model again",
           i + 1);
  }
  if (node.inputs().size() > name.most_inputs || !node.output()) {
    fail(ErrorCode::InvalidModel,
         "it takes at most {} inputs, and needs an output; export the model again",
         name.most_inputs);
  }
  return nullptr;
}

Registry& Registry::global() {
  // Never destroyed: a user's operator may hold an object of an interpreter that is gone by then.
  static Registry& registry = []() -> Registry& {
    Registry& all = *new Registry;
#define FAMILY(name, operators, parts) \
  if constexpr (is_built(#name)) ops::register_##name(all);
#include "ops/families.inc"  // NOLINT(readability-duplicate-include)
#undef FAMILY
    return all;
  }();
  return registry;
}

void Registry::add(const OperatorName& name, Factory factory) {
  insert({.name = name, .factory = std::move(factory)});
}

void Registry::add_composite(const OperatorName& name, Composition composition) {
  insert({.name = name, .composition = std::move(composition)});
}

void Registry::insert(Entry entry) {
  const std::pair key(entry.name.domain, entry.name.op_type);
  // The entry that it replaces is destroyed after the lock is released.
  auto added = std::make_shared<const Entry>(std::move(entry));
  const std::scoped_lock lock(mutex_);
  entries_[key].swap(added);
}

std::shared_ptr<const Registry::Entry> Registry::find(const Operation& operation) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find({operation.domain, operation.op_type});
  if (found == entries_.end() || (found->second->name.has_schema && !Schema::find(operation)))
    return nullptr;
  return found->second;
}

std::vector<OperatorName> Registry::names() const {
  const std::scoped_lock lock(mutex_);
  std::vector<OperatorName> names;
  for (const auto& [key, entry] : entries_) names.push_back(entry->name);
  return names;
}

}  // namespace kerf
