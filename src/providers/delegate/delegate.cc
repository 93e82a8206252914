#include "providers/delegate/delegate.h"

#include <algorithm>

#include "base/process.h"
#include "base/text.h"
#include "ops/bound_operator.h"
#include "providers/delegate/piece_operator.h"

namespace kerf {

Delegate::Delegate(ProviderSettings& settings, Handover handover)
    : name_(settings.name),
      handover_(settings.take_flag("keep_small_pieces") ? Handover() : handover),
      threads_(settings.threads),
      fallback_(settings.fallback),
      process_(process_id()) {
  if (const std::optional<std::string> list = settings.take("operators")) {
    operators_.emplace();
    for (const std::string_view item : split_text(*list, ',')) {
      for (const std::string_view name : split_text(item, ' ')) operators_->emplace(name);
    }
  }
}

bool Delegate::is_inherited() const { return process_id() != process_; }

std::string Delegate::objection(const Node& node) const {
  if (operators_ && !operators_->contains(node.op_type))
    return "the option 'operators' does not list it";
  return judge(node);
}

Graph Delegate::compile(Graph piece, size_t size_inputs) const {
  Graph result;
  const auto twins = [&](std::span<Value* const> values) {
    std::vector<Value*> copies;
    for (const Value* value : values) {
      copies.push_back(result.value(value->name()));
      copies.back()->facts = value->facts;
    }
    return copies;
  };
  const std::vector<Value*> inputs = twins(piece.inputs());
  const std::vector<Value*> outputs = twins(piece.outputs());
  Operation operation{.op_type = "Piece", .domain = "kerf.delegate"};
  std::set<std::string> listed;
  for (const Node& node : piece.nodes()) {
    for (const std::string& label : node.original_labels()) {
      if (listed.insert(label).second) operation.origins.push_back(label);
    }
  }
  operation.lowered = piece_operator(std::static_pointer_cast<const Delegate>(shared_from_this()),
                                     std::move(piece), size_inputs);
  for (Value* input : inputs) result.add_input(input);
  result.append(std::move(operation), inputs, outputs);
  for (Value* output : outputs) result.add_output(output);
  return result;
}

bool is_constant(const Value& value) {
  // Weights are a few nodes away from their readers, and a bound keeps the search linear.
  constexpr size_t kMostVisits = 32;
  std::vector<const Value*> found = {&value};
  for (size_t i = 0; i < found.size(); ++i) {
    if (!found[i] || found[i]->facts.constant) continue;
    const Node* producer = found[i]->producer();
    if (!producer || found.size() > kMostVisits) return false;
    const BoundOperator op(*producer);
    if (!op.is_foldable() || op->traits().data_dependent) return false;
    std::ranges::copy(producer->inputs(), std::back_inserter(found));
  }
  return true;
}

}  // namespace kerf
