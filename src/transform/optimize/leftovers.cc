#include <algorithm>
#include <ranges>
#include <utility>

#include "transform/optimize/sweeps.h"

namespace kerf::sweeps {
namespace {

bool contradict(const Facts& a, const Facts& b) {
  const bool have_types = a.type != ElementType::Undefined && b.type != ElementType::Undefined;
  return (have_types && a.type != b.type) || (a.dims && b.dims && !may_match(*a.dims, *b.dims));
}

}  // namespace

void remove_dead(Graph& graph) {
  const auto is_needed = [](const Value* value) { return value && value->is_needed(); };
  for (auto position = graph.end(); position != graph.begin();) {
    --position;
    if (std::ranges::none_of(position->outputs(), is_needed)) position = graph.erase(*position);
  }
  for (const Value& value : graph.values()) {
    if (value.initializer && !value.is_needed() && !value.is_input())
      graph.find(value.name())->initializer = nullptr;
  }
}

void remove_output_identities(Graph& graph) {
  for (Value* output : graph.outputs()) {
    Node* identity = output->producer();
    Value* source = identity && identity->is("Identity") ? identity->input(0) : nullptr;
    if (!source || !source->producer() || source->is_output()) continue;
    Node& producer = *source->producer();
    const std::vector<Value*> inputs(producer.inputs().begin(), producer.inputs().end());
    const std::vector<Value*> captures(producer.captures().begin(), producer.captures().end());
    std::vector<Value*> outputs(producer.outputs().begin(), producer.outputs().end());
    std::ranges::replace(outputs, source, output);
    Operation operation = producer;

    graph.erase(*identity);
    graph.insert(graph.erase(producer), std::move(operation), inputs, outputs, captures);
    graph.redirect_uses(source, output);
  }
}

void shorten_new_names(Graph& graph, size_t first_new) {
  constexpr size_t kMostBytes = 64;
  std::vector<Value*> weights;
  for (const Value& value : std::views::drop(graph.values(), static_cast<ptrdiff_t>(first_new))) {
    if (value.initializer && value.initializer->byte_size() <= kMostBytes)
      weights.push_back(graph.find(value.name()));
  }
  for (Value* weight : weights) {
    Value* renamed = graph.fresh_value("");
    renamed->initializer = std::exchange(weight->initializer, nullptr);
    renamed->facts = weight->facts;
    graph.redirect_uses(weight, renamed);
  }
}

void remove_stale_declarations(Graph& graph) {
  for (const Value& value : graph.values()) {
    if (value.declaration && !value.is_input() && !value.is_output() &&
        contradict(Facts::of(value.declaration->info), value.facts))
      graph.find(value.name())->declaration.reset();
  }
}

}  // namespace kerf::sweeps
