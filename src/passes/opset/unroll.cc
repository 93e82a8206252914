#include <unordered_map>

#include "passes/opset/rules.h"

namespace kerf::opset {
namespace {

constexpr int64_t kMostIterations = 64;

std::optional<int64_t> known_number(const Value* value) {
  if (!value || !value->facts.contents || value->facts.contents->size() != 1) return {};
  const Dim& number = value->facts.contents->front();
  return number.is_number() ? std::optional(number.number()) : std::nullopt;
}

bool never_breaks(const Node& loop, const Graph& body) {
  if (loop.input(1) && known_number(loop.input(1)) != 1) return false;
  const Value* condition = body.outputs()[0];
  while (condition->producer() && condition->producer()->is("Identity"))
    condition = condition->producer()->input(0);
  return condition == body.inputs()[1] || known_number(condition) == 1;
}

}  // namespace

std::optional<Graph> unrolled(const Node& loop) {
  if (!loop.is("Loop")) return {};
  const Graph& body = *loop.attributes.required<GraphPtr>("body");
  const int64_t trips = known_number(loop.input(0)).value_or(0);
  // Only carried values, and no collected ones.
  const size_t carried = loop.outputs().size();
  if (trips < 1 || trips > kMostIterations || loop.inputs().size() != 2 + carried ||
      body.inputs().size() != 2 + carried || body.outputs().size() != 1 + carried ||
      !never_breaks(loop, body)) {
    return {};
  }

  Graph parts;
  for (size_t i = 0; i < loop.operands().size(); ++i) parts.add_input(parts.fresh_value("input"));
  const std::span<Value* const> operands = parts.inputs();
  Values state(operands.begin() + 2, operands.begin() + std::ssize(loop.inputs()));
  for (int64_t trip = 0; trip < trips; ++trip) {
    std::unordered_map<const Value*, Value*> placed = {{nullptr, nullptr}};
    for (size_t i = 0; i < carried; ++i) placed[body.inputs()[2 + i]] = state[i];
    for (size_t i = 0; i < body.captures().size(); ++i)
      placed[body.captures()[i]] = operands[loop.inputs().size() + i];
    const auto in_parts = [&](std::span<Value* const> values) {
      Values result;
      for (const Value* value : values) {
        if (!placed.contains(value))
          (placed[value] = parts.fresh_value("value"))->initializer = value->initializer;
        result.push_back(placed.at(value));
      }
      return result;
    };
    // Some exporters give the iteration's number and the condition one axis.
    const auto shape_of = [&](size_t input) {
      return body.inputs()[input]->facts.has_rank(1) ? Shape{1} : Shape();
    };
    const Values inputs = in_parts(body.inputs());
    inputs[0]->initializer = Weight::of(Tensor::of<int64_t>(shape_of(0), {trip}));
    inputs[1]->initializer = Weight::of(Tensor::of<bool>(shape_of(1), {true}));
    for (const Node& node : body.nodes()) {
      parts
          .append(node, in_parts(node.inputs()), in_parts(node.outputs()),
                  in_parts(node.captures()))
          .origins = loop.original_labels();
    }
    state = in_parts(std::span(body.outputs()).subspan(1));
  }
  for (Value* output : state) parts.add_output(output);
  return parts;
}

}  // namespace kerf::opset
