#include "passes/repeats.h"

#include <algorithm>
#include <type_traits>
#include <unordered_map>

#include "ops/bound_operator.h"
#include "ops/composer.h"

namespace kerf {
namespace {

/// Longer attributes and constants are seldom repeated, and would be slow to compare.
constexpr size_t kLongestList = 64;

/// Bytes that are equal for equal things alone. Each add() is false if its item cannot be compared.
class Key {
 public:
  template <typename T>
    requires std::is_scalar_v<T>
  bool add(T number) {
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof(T));
    return true;
  }

  template <typename T>
  bool add(const std::vector<T>& list) {
    return list.size() <= kLongestList && add(list.size()) &&
           std::ranges::all_of(list, [&](const T& item) { return add(item); });
  }

  bool add(const std::string& text) {
    add(text.size());
    bytes_ += text;
    return true;
  }

  bool add(const WeightPtr& weight) {
    if (weight->size() > kLongestList || weight->type() == ElementType::String) return false;
    const Tensor values = weight->unaligned_values();
    const auto* const data = static_cast<const char*>(values.data());
    return add(values.type()) && add(values.shape()) &&
           add(std::string(data, data + values.byte_size()));
  }

  static bool add(const GraphPtr& /*subgraph*/) { return false; }
  static bool add(const OpaqueAttribute& /*attribute*/) { return false; }

  bool add(const Attribute& attribute) {
    return add(attribute.name) && add(attribute.value.index()) &&
           std::visit([&](const auto& value) { return this->add(value); }, attribute.value);
  }

  bool add(const Node& node) {
    if (node.lowered || node.function) return false;
    for (const Value* output : node.outputs()) add(output ? 'y' : 'n');
    return add('.') && add(node.domain) && add(node.op_type) && add(node.opset) &&
           add(std::vector<const void*>(node.inputs().begin(), node.inputs().end())) &&
           std::ranges::all_of(node.attributes, [&](const Attribute& item) { return add(item); });
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// Whether Kerf knows that equal inputs give equal results.
bool is_deterministic(const Node& node) {
  if (has_parts(node)) return true;
  try {
    return BoundOperator(node).is_foldable();
  } catch (const Error&) {
    return false;
  }
}

/// Makes the readers of each repeated value read the first of its kind.
class Merger {
 public:
  explicit Merger(Graph& graph) : graph_(graph) {}

  /// Returns whether the node is now needless.
  bool merge(const Node& node) {
    const std::vector<Value*> inputs(node.inputs().begin(), node.inputs().end());
    for (Value* input : inputs) {
      if (input && input->initializer && !input->is_input()) merge_constant(input);
    }
    const Node* first = earlier_twin(node);
    if (!first) return false;
    for (size_t i = 0; i < node.outputs().size(); ++i) redirect(node.output(i), first->output(i));
    return std::ranges::none_of(node.outputs(),
                                [](const Value* output) { return output && output->is_needed(); });
  }

 private:
  void merge_constant(Value* constant) {
    if (Key key; key.add(constant->initializer))
      redirect(constant, constants_.try_emplace(key.bytes(), constant).first->second);
  }

  const Node* earlier_twin(const Node& node) {
    Key key;
    if (!key.add(node)) return nullptr;
    const auto [entry, is_new] = nodes_.try_emplace(key.bytes(), &node);
    return !is_new && is_deterministic(node) ? entry->second : nullptr;
  }

  void redirect(Value* from, Value* to) {
    if (from != to) graph_.redirect_uses(from, to);
  }

  Graph& graph_;
  std::unordered_map<std::string, Value*> constants_;
  std::unordered_map<std::string, const Node*> nodes_;
};

}  // namespace

void remove_repeats(Graph& graph) {
  Merger merger(graph);
  for (auto position = graph.begin(); position != graph.end();)
    position = merger.merge(*position) ? graph.erase(*position) : std::next(position);
}

}  // namespace kerf
