#include "graph/extract.h"

#include <algorithm>
#include <unordered_set>

#include "base/fail.h"

namespace kerf {
namespace {

/// Adds to `found` the producers that `pending` depend on, as far back as `follows` allows.
template <typename Follows>
void collect_producers(std::vector<const Value*> pending, const Follows& follows,
                       std::unordered_set<const Node*>& found) {
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!value || !value->producer() || !follows(value)) continue;
    if (!found.insert(value->producer()).second) continue;
    const auto operands = value->producer()->operands();
    pending.insert(pending.end(), operands.begin(), operands.end());
  }
}

/// Appends values to a list, each once.
class UniqueList {
 public:
  explicit UniqueList(std::vector<Value*>& list) : list_(list) {}

  void add(Value* value) {
    if (seen_.insert(value).second) list_.push_back(value);
  }

 private:
  std::vector<Value*>& list_;
  std::unordered_set<const Value*> seen_;
};

class Divider {
 public:
  Divider(const Graph& graph, const Assignment& assignment, size_t count)
      : graph_(graph), assignment_(assignment), pieces_(count) {
    for (const Node& node : graph.nodes()) {
      order_.emplace(&node, order_.size());
      if (assignment.contains(&node)) pieces_.at(assignment.at(&node)).nodes.push_back(&node);
    }
  }

  std::vector<Piece> finish() && {
    for (size_t index = 0; index < pieces_.size(); ++index) {
      find_outputs(index);
      add_constant_nodes(pieces_[index]);
      find_inputs(index);
    }
    return std::move(pieces_);
  }

 private:
  /// The piece that alone computes the value, if one does.
  std::optional<size_t> home(const Value* value) const {
    const auto found = assignment_.find(value->producer());
    return found == assignment_.end() ? std::nullopt : std::optional(found->second);
  }

  void find_outputs(size_t index) {
    Piece& piece = pieces_[index];
    UniqueList outputs(piece.outputs);
    for (Value* output : graph_.outputs()) {
      if (home(output).value_or(pieces_.size() - 1) == index) outputs.add(output);
    }
    for (const Node* node : piece.nodes) {
      for (Value* output : node->outputs()) {
        if (!output) continue;
        for (const Use& use : output->uses()) {
          if (!assignment_.contains(use.node)) continue;
          const size_t reader = assignment_.at(use.node);
          if (reader < index)
            fail(ErrorCode::Internal, "{} is placed too early", use.node->describe());
          if (reader > index) outputs.add(output);
        }
      }
    }
  }

  void add_constant_nodes(Piece& piece) const {
    std::vector<const Value*> read(piece.outputs.begin(), piece.outputs.end());
    for (const Node* node : piece.nodes) {
      read.insert(read.end(), node->operands().begin(), node->operands().end());
    }
    std::unordered_set<const Node*> repeated;
    collect_producers(std::move(read), [&](const Value* value) { return !home(value); }, repeated);
    piece.nodes.insert(piece.nodes.end(), repeated.begin(), repeated.end());
    std::ranges::sort(piece.nodes, {}, [&](const Node* node) { return order_.at(node); });
  }

  void find_inputs(size_t index) {
    Piece& piece = pieces_[index];
    std::vector<Value*> read = piece.outputs;
    for (const Node* node : piece.nodes) {
      std::ranges::copy_if(node->operands(), std::back_inserter(read), std::identity());
    }
    // The graph's own inputs come first, in its order.
    UniqueList inputs(piece.inputs);
    const std::unordered_set<const Value*> is_read(read.begin(), read.end());
    for (Value* input : graph_.inputs()) {
      const bool is_stray = index == 0 && !input->is_output() &&
                            std::ranges::none_of(input->uses(), [&](const Use& use) {
                              return assignment_.contains(use.node);
                            });
      if (!input->initializer && (is_read.contains(input) || is_stray)) inputs.add(input);
    }
    for (Value* value : read) {
      if (home(value).value_or(index) != index) inputs.add(value);
    }
  }

  const Graph& graph_;
  const Assignment& assignment_;
  std::unordered_map<const Node*, size_t> order_;
  std::vector<Piece> pieces_;
};

}  // namespace

std::vector<const Node*> nodes_between(const Graph& graph, std::span<Value* const> inputs,
                                       std::span<Value* const> outputs) {
  const std::unordered_set<const Value*> given(inputs.begin(), inputs.end());
  std::unordered_set<const Node*> needed;
  collect_producers(
      {outputs.begin(), outputs.end()}, [&](const Value* value) { return !given.contains(value); },
      needed);
  std::vector<const Node*> nodes;
  for (const Node& node : graph.nodes()) {
    if (needed.contains(&node)) nodes.push_back(&node);
  }
  return nodes;
}

Graph extract(std::span<const Node* const> nodes, std::span<Value* const> inputs,
              std::span<Value* const> outputs) {
  Graph result;
  const auto define = [&](const Value* source) -> Value* {
    if (!source) return nullptr;
    Value* copy = result.value(source->name());
    copy->declaration = source->declaration;
    copy->facts = source->facts;
    return copy;
  };
  const auto read = [&](const Value* source) -> Value* {
    if (!source) return nullptr;
    if (Value* copy = result.find(source->name())) return copy;
    if (!source->initializer) {
      fail(ErrorCode::InvalidArgument, "the tensor {} is needed too; add it to the inputs",
           quote(source->name()));
    }
    Value* copy = define(source);
    copy->initializer = source->initializer;
    return copy;
  };
  const auto define_result = [&](const Value* source) {
    // A node may be needed for one result, while another of its results is an input.
    return source && result.find(source->name()) ? result.fresh_value(source->name() + "/unused")
                                                 : define(source);
  };
  const auto each = [](std::span<Value* const> values, const auto& copy) {
    std::vector<Value*> copies(values.size());
    std::ranges::transform(values, copies.begin(), copy);
    return copies;
  };

  for (Value* input : each(inputs, define)) {
    input->facts.constant = nullptr;
    result.add_input(input);
  }
  for (const Node* node : nodes) {
    const std::vector<Value*> node_inputs = each(node->inputs(), read);
    const std::vector<Value*> captures = each(node->captures(), read);
    result.append(*node, node_inputs, each(node->outputs(), define_result), captures);
  }
  for (Value* output : each(outputs, read)) result.add_output(output);
  return result;
}

std::vector<Piece> divide(const Graph& graph, const Assignment& assignment, size_t count) {
  return Divider(graph, assignment, count).finish();
}

}  // namespace kerf
