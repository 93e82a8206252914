#include <algorithm>
#include <cctype>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "split/strategies.h"
#include "tensor/shape.h"

namespace kerf::splitting {
namespace {

/// An accelerator's stage of element-wise work below this share of the compute is not worth the
/// two hand-overs.
constexpr double kNegligibleShare = 0.01;

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(a, b, {}, lower, lower);
}

/// The place of the node's operator in the list.
std::optional<size_t> find_listed(const Node& node, std::span<const std::string> operators) {
  const std::string qualified = node.domain + "." + node.op_type;
  const auto found = std::ranges::find_if(operators, [&](const std::string& name) {
    return equal_ignoring_case(name, node.op_type) || equal_ignoring_case(name, qualified);
  });
  return found == operators.end() ? std::nullopt : std::optional<size_t>(found - operators.begin());
}

void require_one_present(const CutProblem& problem, std::span<const std::string> operators) {
  std::set<std::string> present;
  for (const Node* node : problem.nodes()) {
    if (find_listed(*node, operators)) return;
    present.insert(node->op_type);
  }
  fail(ErrorCode::InvalidInput, "the model has none of the operators {}; name some of {}",
       quote_list(operators), quote_list(std::vector(present.begin(), present.end())));
}

/// What kind of stage a node needs. A node without one stays with what precedes it.
using Kind = std::optional<size_t>;

struct Layers {
  /// For each node.
  std::vector<size_t> stage_of;
  /// For each stage. Only the first can be empty.
  std::vector<Kind> kinds;

  size_t count() const { return kinds.size() - (std::ranges::count(stage_of, 0) == 0 ? 1 : 0); }
};

/// Puts each node into the earliest stage of its kind that sees all its operands, so that parallel
/// branches share their stages.
Layers layer(const CutProblem& problem, std::span<const Kind> node_kinds, Kind first) {
  Layers layers{.stage_of = {}, .kinds = {first}};
  for (const Node* node : problem.nodes()) {
    size_t stage = 0;
    for (const Value* operand : node->operands()) {
      if (const auto index = problem.index_of(operand ? operand->producer() : nullptr))
        stage = std::max(stage, layers.stage_of[*index]);
    }
    if (const Kind kind = node_kinds[layers.stage_of.size()]) {
      while (stage < layers.kinds.size() && layers.kinds[stage] != kind) ++stage;
      if (stage == layers.kinds.size()) layers.kinds.push_back(kind);
    }
    layers.stage_of.push_back(stage);
  }
  return layers;
}

Cut to_cut(const CutProblem& problem, const Layers& layers, bool joins_first_two) {
  const size_t shift = joins_first_two ? 1 : 0;
  Cut cut{.assignment = {}, .stage_count = layers.kinds.size() - shift};
  for (size_t index = 0; index < layers.stage_of.size(); ++index)
    cut.assignment.emplace(problem.nodes()[index], std::max(layers.stage_of[index], shift) - shift);
  return cut;
}

constexpr size_t kHost = 0;
constexpr size_t kAccelerator = 1;

Layers fewest_alternations(const CutProblem& problem, std::span<const Kind> kinds) {
  Layers accelerator_first = layer(problem, kinds, kAccelerator);
  Layers host_first = layer(problem, kinds, kHost);
  return std::move(host_first.count() < accelerator_first.count() ? host_first : accelerator_first);
}

/// Whether it does no more than an operation for each element. Where sizes depend on the data, only
/// weights can tell a layer.
bool is_light(const CutProblem& problem, const Node& node) {
  constexpr double kLeastLayerBytes = 256;
  const Value* result = node.output() ? problem.sized().find(node.output()->name()) : nullptr;
  const std::optional<Shape> shape = result ? result->facts.shape() : std::nullopt;
  if (!shape) return problem.weight_bytes(&node) < kLeastLayerBytes;
  return problem.flops(&node) <= static_cast<double>(element_count(*shape));
}

/// Gives the host the accelerator's stages that would gain nothing.
void hand_over_negligible(const CutProblem& problem, const Layers& layers, std::span<Kind> kinds) {
  std::vector<double> flops(layers.kinds.size());
  std::vector<bool> has_layer(layers.kinds.size());
  double total = 0;
  double accelerated = 0;
  for (size_t index = 0; index < kinds.size(); ++index) {
    const Node* node = problem.nodes()[index];
    flops[layers.stage_of[index]] += problem.flops(node);
    total += problem.flops(node);
    accelerated += kinds[index] == kAccelerator ? problem.flops(node) : 0;
    if (!is_light(problem, *node)) has_layer[layers.stage_of[index]] = true;
  }
  // With nothing but such stages, they are what was asked for.
  if (accelerated < kNegligibleShare * total) return;
  for (size_t index = 0; index < kinds.size(); ++index) {
    const size_t stage = layers.stage_of[index];
    if (!has_layer[stage] && flops[stage] < kNegligibleShare * accelerated) kinds[index] = kHost;
  }
}

}  // namespace

bool is_supported(const Node& node, std::span<const std::string> operators) {
  return find_listed(node, operators) &&
         std::ranges::all_of(subgraphs_of(node), [&](const Graph* subgraph) {
           return std::ranges::all_of(subgraph->nodes(), [&](const Node& inner) {
             return is_supported(inner, operators);
           });
         });
}

Cut cut_by_operator(const CutProblem& problem, std::span<const std::string> operators) {
  require_one_present(problem, operators);
  std::vector<Kind> kinds;
  for (const Node* node : problem.nodes()) kinds.push_back(find_listed(*node, operators));
  const Layers layers = layer(problem, kinds, std::nullopt);
  // What comes before the first run joins it, unless there would be no cut at all then.
  return to_cut(problem, layers, layers.count() != 2 || layers.kinds.size() != 2);
}

Cut cut_by_support(const CutProblem& problem, std::span<const std::string> operators) {
  require_one_present(problem, operators);
  std::vector<Kind> kinds;
  for (const Node* node : problem.nodes())
    kinds.emplace_back(is_supported(*node, operators) ? kAccelerator : kHost);
  hand_over_negligible(problem, fewest_alternations(problem, kinds), kinds);
  const Layers layers = fewest_alternations(problem, kinds);
  Cut cut = to_cut(problem, layers, layers.count() < layers.kinds.size());
  for (const Kind kind : std::span(layers.kinds).last(cut.stage_count))
    cut.is_accelerated.push_back(kind == kAccelerator);
  return cut;
}

}  // namespace kerf::splitting
