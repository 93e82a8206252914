#include "passes/infer.h"

#include <algorithm>

#include "base/stop.h"
#include "graph/extract.h"
#include "graph/model.h"
#include "ops/bound_operator.h"
#include "ops/composer.h"
#include "passes/subgraphs.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf {
namespace {

constexpr size_t kMostComputedElements = 4096;

bool is_small(const Facts& facts) {
  const std::optional<Shape> shape = facts.shape();
  return shape && has_elements(facts.type) && element_count(*shape) <= kMostComputedElements;
}

/// The facts of a composite's outputs are those that its parts give.
std::vector<Facts> facts_of_parts(const Node& node, Hints hints) {
  std::vector<Facts> outputs(node.outputs().size());
  try {
    const Graph parts = inferred_parts(node, hints);
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = parts.outputs()[i]->facts;
  } catch (const Undecided&) {  // NOLINT(bugprone-empty-catch): nothing is known then.
  }
  return outputs;
}

/// Counts the loops whose bodies this thread is inferring. Each is tried twice, so the work doubles
/// with every level. Those that lie too deep are inferred only when they come to run.
class LoopLevel {
 public:
  explicit LoopLevel(const Node& node) : step_(node.is("If") ? 0 : 1) {
    constexpr int kDeepest = 6;
    if (depth + step_ > kDeepest) throw Undecided();
    depth += step_;
  }
  ~LoopLevel() { depth -= step_; }
  LoopLevel(const LoopLevel&) = delete;
  LoopLevel& operator=(const LoopLevel&) = delete;

 private:
  static inline thread_local int depth = 0;
  int step_;
};

std::vector<Facts> facts_of_subgraph(const Node& node, std::string_view attribute,
                                     std::span<const Facts> inputs, Hints hints) {
  const LoopLevel level(node);
  Graph subgraph = standalone_subgraph(node, attribute, inputs);
  try {
    infer(subgraph, hints);
  } catch (const Error&) {
    Stop::rethrow();
    throw Undecided();  // It is a fault only if the subgraph is run.
  }
  std::vector<Facts> outputs;
  for (const Value* output : subgraph.outputs()) outputs.push_back(output->facts);
  return outputs;
}

std::vector<Facts> computed_facts(const Node& node, Hints hints) {
  if (has_parts(node)) return facts_of_parts(node, hints);
  const BoundOperator op(node);
  const std::vector<const Facts*> inputs = input_facts(node);
  std::vector<Facts> outputs =
      op.infer(inputs, [&](std::string_view attribute, const std::vector<Facts>& given) {
        return facts_of_subgraph(node, attribute, given, hints);
      });
  const auto is_small_constant = [](const Facts* input) {
    return !input || (input->constant && is_small(*input));
  };
  const auto is_wanted = [](const Facts& output) { return !output.constant && is_small(output); };
  if (op.is_foldable() && std::ranges::all_of(inputs, is_small_constant) &&
      std::ranges::all_of(outputs, is_wanted)) {
    const std::vector<Tensor> values = op.compute(inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (node.output(i)) outputs[i] = Facts::of(Weight::of(values[i]));
    }
  }
  return outputs;
}

std::vector<Facts> facts_if_supported(const Node& node) {
  try {
    if (BoundOperator::exists_for(node)) return computed_facts(node, Hints::Used);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Unsupported) throw;
  }
  return std::vector<Facts>(node.outputs().size());
}

/// Fills in what is unknown from a declaration that does not contradict the rest.
void apply_hint(const TensorInfo& declared, Facts& facts) {
  const Facts hint = Facts::of(declared);
  if (facts.type == ElementType::Undefined) facts.type = hint.type;
  if (!facts.dims) facts.dims = hint.dims;
  if (!facts.dims || !hint.dims || !may_match(*facts.dims, *hint.dims)) return;
  for (size_t axis = 0; axis < facts.dims->size(); ++axis) {
    Dim& size = (*facts.dims)[axis];
    const Dim& named = (*hint.dims)[axis];
    if (!size.is_number() && !named.is_number() && size.to_string() == "?") size = named;
  }
}

}  // namespace

void seed_facts(Graph& graph) {
  for (const Value& value : graph.values()) {
    if (value.initializer) {
      graph.find(value.name())->facts = Facts::of(value.initializer);
    } else if (value.is_input()) {
      graph.find(value.name())->facts = Facts::of(declared_info(value));
    }
  }
}

void infer_node(const Node& node, Hints hints) {
  Stop::check();
  std::vector<Facts> outputs =
      hints == Hints::Used ? facts_if_supported(node) : computed_facts(node, hints);
  for (size_t i = 0; i < outputs.size(); ++i) {
    Value* value = node.output(i);
    if (!value) continue;
    value->facts = std::move(outputs[i]);
    if (hints == Hints::Used && value->declaration)
      apply_hint(value->declaration->info, value->facts);
  }
}

bool try_infer_node(const Node& node) {
  try {
    infer_node(node, Hints::Ignored);
    return true;
  } catch (const Error&) {
    Stop::rethrow();
    for (Value* output : node.outputs()) {
      if (output) output->facts = {};
    }
    return false;
  }
}

std::vector<Facts> facts_of_subgraph_inputs(const Node& node, std::string_view attribute) {
  std::vector<Facts> last;
  try {
    const std::vector<Facts> outputs = BoundOperator(node).infer(
        input_facts(node), [&](std::string_view name, const std::vector<Facts>& given) {
          if (name == attribute) last = given;
          return facts_of_subgraph(node, name, given, Hints::Ignored);
        });
    // A loop tries facts for what it carries, and gives its outputs ranks only once they hold.
    if (std::ranges::all_of(outputs, [](const Facts& output) { return output.dims.has_value(); }))
      return last;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): nothing is known then.
  }
  return {};
}

void forget_axis_names(Graph& graph) {
  for (Value* input : graph.inputs()) {
    if (!input->facts.dims) continue;
    for (Dim& size : *input->facts.dims) {
      if (!size.is_number()) size = Dim::unknown();
    }
  }
}

void infer(Graph& graph, Hints hints) {
  for (const Node& node : graph.nodes()) infer_node(node, hints);
}

Graph inferred_parts(const Node& node, Hints hints) {
  Graph parts = parts_of(node);
  seed_facts(parts);
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (node.input(i)) parts.inputs()[i]->facts = node.input(i)->facts;
  }
  infer(parts, hints);
  return parts;
}

Graph seeded_copy(const Graph& graph) {
  std::vector<const Node*> nodes;
  for (const Node& node : graph.nodes()) nodes.push_back(&node);
  std::vector<Value*> inputs = graph.inputs();
  inputs.insert(inputs.end(), graph.captures().begin(), graph.captures().end());
  Graph copy = extract(nodes, inputs, graph.outputs());
  for (const Value* input : graph.inputs())
    copy.find(input->name())->initializer = input->initializer;
  seed_facts(copy);
  return copy;
}

}  // namespace kerf
