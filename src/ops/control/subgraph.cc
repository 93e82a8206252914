#include "ops/control/subgraph.h"

#include <algorithm>

#include "base/fail.h"
#include "graph/model.h"
#include "ops/tensor_parts.h"

namespace kerf::ops {

GraphPtr subgraph_with(const Node& node, std::string_view attribute, size_t inputs,
                       size_t outputs) {
  auto graph = node.attributes.required<GraphPtr>(attribute);
  const auto taken = std::ranges::count_if(graph->inputs(),
                                           [](const Value* input) { return !input->initializer; });
  if (static_cast<size_t>(taken) != inputs || graph->outputs().size() != outputs) {
    fail(ErrorCode::InvalidModel,
         "its {} has {} inputs and {} outputs, but must have {} and {}; export the model again",
         attribute, taken, graph->outputs().size(), inputs, outputs);
  }
  return graph;
}

Facts either(const Facts& a, const Facts& b) {
  if (a.type != b.type) return {};
  Facts facts{.type = a.type};
  if (a.item && b.item) facts.item = std::make_shared<Facts>(either(*a.item, *b.item));
  if (!a.dims || !b.has_rank(a.dims->size())) return facts;
  std::ranges::transform(*a.dims, *b.dims, std::back_inserter(facts.dims.emplace()),
                         [](const Dim& x, const Dim& y) { return x == y ? x : Dim::unknown(); });
  return facts;
}

Facts without_values(const Facts& facts) {
  return {.type = facts.type, .dims = facts.dims, .item = facts.item};
}

std::vector<Facts> infer_body(const Inference& inference, std::vector<Facts>& inputs,
                              size_t first_input, size_t first_output, size_t count) {
  // The first attempt supposes that the carried values keep their shapes, the second their ranks.
  for (int attempt = 0;; ++attempt) {
    std::vector<Facts> outputs = inference.subgraph("body", inputs);
    bool is_settled = true;
    for (size_t i = 0; i < count; ++i) {
      Facts& before = inputs[first_input + i];
      const Facts& after = outputs[first_output + i];
      const bool keeps_type = before.type == ElementType::Undefined || before.type == after.type;
      const bool keeps_rank = keeps_type && before.dims && after.has_rank(before.dims->size());
      if (keeps_type && (!before.dims || before.dims == after.dims || (attempt > 0 && keeps_rank)))
        continue;
      is_settled = false;
      before = either(before, after);
    }
    if (is_settled) return outputs;
    if (attempt > 0) throw Undecided();
    // Sizes that look equal only in the first iteration must not be relied on either.
    for (Facts& carried : std::span(inputs).subspan(first_input, count)) {
      if (carried.dims) carried.dims = unknown_dims(carried.dims->size());
    }
  }
}

Facts stacked(const Facts& item, int64_t axis, const Dim& count) {
  Facts facts{.type = item.type, .dims = item.dims};
  if (facts.dims) {
    facts.dims->insert(
        facts.dims->begin() + static_cast<ptrdiff_t>(resolve_axis(axis, facts.dims->size() + 1)),
        count);
  }
  return facts;
}

Tensor stack_iterations(std::span<const Tensor> items, int64_t axis, const Value& declared) {
  if (!items.empty()) return stack(items, axis);
  const Facts facts = stacked(Facts::of(declared_info(declared)), axis, 0);
  if (facts.type == ElementType::Undefined) {
    fail(ErrorCode::Unsupported, "its body never ran, and does not declare the type of {}",
         quote(declared.name()));
  }
  Shape shape;
  for (const Dim& size : facts.dims.value_or(Dims{0}))
    shape.push_back(size.is_number() ? size.number() : 0);
  return {facts.type, shape};
}

}  // namespace kerf::ops
