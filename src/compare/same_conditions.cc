#include "compare/same_conditions.h"

#include <set>

#include "passes/model_pass.h"
#include "passes/randomness.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf {
namespace {

using Seeds = std::map<std::string, int64_t>;

bool lacks_seed(const Node& node) {
  return draws_random_numbers(node) && !node.attributes.has("seed");
}

std::set<std::string> unseeded_labels(const PipelineDefinition& pipeline) {
  std::set<std::string> labels;
  for (const ModelPtr& stage : pipeline.stages) {
    for_each_node(*stage, [&](const Node& node) {
      if (lacks_seed(node)) labels.insert(node.label());
    });
  }
  return labels;
}

void add_seeds(Graph& graph, const Seeds& seeds) {
  for (Node& node : graph) {
    if (!lacks_seed(node)) continue;
    const int64_t seed = seeds.contains(node.label()) ? seeds.at(node.label()) : 0;
    node.attributes.add(node.is("Dropout") ? Attribute{"seed", seed}
                                           : Attribute{"seed", static_cast<float>(seed)});
  }
}

PipelinePtr seeded(PipelineDefinition pipeline, const Seeds& seeds) {
  for (ModelPtr& stage : pipeline.stages) {
    stage = std::make_shared<ModelDefinition>(
        apply_to_graphs(*stage, [&](Graph& graph, const GraphPlace&) { add_seeds(graph, seeds); }));
  }
  return std::make_shared<PipelineDefinition>(std::move(pipeline));
}

}  // namespace

std::pair<PipelinePtr, PipelinePtr> with_same_random_numbers(const PipelinePtr& a,
                                                             const PipelinePtr& b) {
  const std::set<std::string> in_a = unseeded_labels(*a);
  const std::set<std::string> in_b = unseeded_labels(*b);
  if (in_a.empty() && in_b.empty()) return {a, b};
  Seeds seeds;
  for (const std::string& label : in_a) {
    if (in_b.contains(label)) seeds.emplace(label, std::ssize(seeds) + 1);
  }
  return {seeded(*a, seeds), seeded(*b, seeds)};
}

TensorMap in_precision_of(const PipelineDefinition& pipeline, TensorMap inputs) {
  for (const TensorInfo& info : pipeline.input_infos()) {
    const auto input = inputs.find(info.name);
    if (input != inputs.end() && is_floating(info.type) && is_floating(input->second.type()))
      input->second = convert(aligned(input->second), info.type);
  }
  return inputs;
}

}  // namespace kerf
