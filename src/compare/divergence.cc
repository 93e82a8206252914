#include "compare/divergence.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "compare/difference.h"
#include "passes/cost.h"

namespace kerf {
namespace {

/// What one side holds at a time, unless a single tensor is larger.
constexpr double kBatchBytes = 32 << 20;
/// What a tensor counts as if data decides its size.
constexpr double kGuessedBytes = kBatchBytes / 32;

struct Candidate {
  const Value* value;
  double bytes;
};

bool computes(const PipelineDefinition& pipeline, const std::string& name) {
  return std::ranges::any_of(pipeline.stages, [&](const ModelPtr& stage) {
    const Value* value = stage->graph.find(name);
    return value && value->producer();
  });
}

/// `stages` have their facts inferred.
std::vector<Candidate> list_candidates(const std::vector<Graph>& stages,
                                       const PipelineDefinition& other,
                                       const std::vector<std::string>& outputs) {
  std::unordered_set<std::string> needed(outputs.begin(), outputs.end());
  std::vector<Candidate> candidates;
  for (const Graph& stage : std::views::reverse(stages)) {
    for (const Node& node : std::views::reverse(stage.nodes())) {
      bool is_needed = false;
      for (const Value* value : std::views::reverse(node.outputs())) {
        if (!value || needed.erase(value->name()) == 0) continue;
        is_needed = true;
        if (computes(other, value->name()))
          candidates.push_back({value, tensor_bytes(value->facts).value_or(kGuessedBytes)});
      }
      for (const Value* operand : node.operands()) {
        if (operand && is_needed) needed.insert(operand->name());
      }
    }
  }
  std::ranges::reverse(candidates);
  return candidates;
}

/// The start of `candidates` that fits into a batch.
std::vector<std::string> next_batch(std::span<const Candidate> candidates, double budget) {
  std::vector<std::string> names;
  for (const Candidate& candidate : candidates) {
    budget -= candidate.bytes;
    if (budget < 0 && !names.empty()) break;
    names.push_back(candidate.value->name());
  }
  return names;
}

}  // namespace

std::optional<Divergence> find_divergence(const Contender& reference, const Contender& other,
                                          const std::vector<std::string>& outputs,
                                          std::optional<double> tolerance) {
  std::map<std::string, Shape> shapes;
  for (const auto& [name, tensor] : reference.inputs) shapes[name] = tensor.shape();
  const std::vector<Graph> stages = reference.session.pipeline()->infer_stages(shapes);
  const std::vector<Candidate> candidates =
      list_candidates(stages, *other.session.pipeline(), outputs);

  for (std::span<const Candidate> rest = candidates; !rest.empty();) {
    const std::vector<std::string> names = next_batch(rest, kBatchBytes);
    const std::vector<Tensor> expected = reference.session.run(reference.inputs, names);
    const std::vector<Tensor> actual = other.session.run(other.inputs, names);
    for (size_t i = 0; i < names.size(); ++i) {
      const Node& node = *rest[i].value->producer();
      const TensorComparison tensor = compare_tensors(names[i], expected[i], actual[i], tolerance);
      if (!tensor.agrees()) return Divergence{tensor, node.label(), node.op_type};
    }
    rest = rest.subspan(names.size());
  }
  return std::nullopt;
}

}  // namespace kerf
