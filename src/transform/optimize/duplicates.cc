#include <algorithm>
#include <deque>
#include <map>
#include <tuple>

#include "transform/optimize/sweeps.h"

namespace kerf::sweeps {
namespace {

using Group = std::vector<Value*>;

std::string_view bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), tensor.byte_size()};
}

/// Divides each group by a key, and drops whatever is then alone.
template <typename KeyOf>
std::vector<Group> refine(const std::vector<Group>& groups, const KeyOf& key_of) {
  std::vector<Group> refined;
  for (const Group& group : groups) {
    std::map<std::invoke_result_t<KeyOf, const Weight&>, Group> parts;
    for (Value* value : group) parts[key_of(*value->initializer)].push_back(value);
    for (auto& [key, part] : parts) {
      if (part.size() > 1) refined.push_back(std::move(part));
    }
  }
  return refined;
}

auto hash_of_first(size_t bytes) {
  return [=](const Weight& weight) {
    return std::hash<std::string_view>()(bytes_of(weight.unaligned_values()).substr(0, bytes));
  };
}

}  // namespace

void merge_equal_weights(Graph& graph) {
  constexpr size_t kGlanceBytes = 256;
  std::vector<Group> groups(1);
  for (const Value& value : graph.values()) {
    if (value.initializer && !value.is_input() && !value.uses().empty() &&
        value.initializer->type() != ElementType::String)
      groups[0].push_back(graph.find(value.name()));
  }
  groups =
      refine(groups, [](const Weight& weight) { return std::pair(weight.type(), weight.shape()); });
  groups = refine(refine(groups, hash_of_first(kGlanceBytes)), hash_of_first(std::string::npos));
  for (const Group& group : groups) {
    const Tensor first = group[0]->initializer->unaligned_values();
    for (Value* other : std::span(group).subspan(1)) {
      if (bytes_of(other->initializer->unaligned_values()) == bytes_of(first))
        graph.redirect_uses(other, group[0]);
    }
  }
}

void merge_equal_shapes(Graph& graph) {
  // Expressions can only be compared, so each is held against the latest few of its form.
  constexpr size_t kMostCandidates = 64;
  std::map<std::pair<ElementType, Shape>, std::deque<Value*>> seen;
  for (const Node& node : graph.nodes()) {
    for (Value* output : node.outputs()) {
      if (!output || !output->facts.contents || output->facts.constant) continue;
      const std::optional<Shape> shape = output->facts.shape();
      if (!shape) continue;
      std::deque<Value*>& candidates = seen[{output->facts.type, *shape}];
      const auto twin = std::ranges::find_if(candidates, [&](const Value* candidate) {
        return candidate->facts.contents == output->facts.contents;
      });
      if (twin != candidates.end()) {
        graph.redirect_uses(output, *twin);
      } else {
        if (candidates.size() == kMostCandidates) candidates.pop_front();
        candidates.push_back(output);
      }
    }
  }
}

}  // namespace kerf::sweeps
