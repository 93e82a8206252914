#include "split/stage_changes.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "compare/samples.h"
#include "graph/edit.h"
#include "split/stage_builder.h"
#include "transform/fp16.h"
#include "transform/optimize/optimizer.h"
#include "transform/verify.h"

namespace kerf::splitting {
namespace {

ModelPtr tidied(ModelDefinition stage) {
  keep_what_is_used(stage);
  return std::make_shared<const ModelDefinition>(std::move(stage));
}

/// Options that try a stage on the tensors that reach it. Random ones would say nothing about its
/// range. They are disabled if the stages before it cannot be run.
VerifyOptions trial_options(const PipelineDefinition& pipeline, size_t index,
                            const VerifyOptions& verify) {
  VerifyOptions options{.enabled = false, .tolerance = verify.tolerance, .threads = verify.threads};
  if (!verify.enabled) return options;
  try {
    const TensorMap inputs = make_samples(pipeline, verify.samples, kRevealingSizes);
    std::vector<std::string> crossing;
    for (const std::string& name : names_of(pipeline.stages[index]->required_inputs())) {
      if (inputs.contains(name)) {
        options.samples.given[name] = inputs.at(name);
      } else {
        crossing.push_back(name);
      }
    }
    if (!crossing.empty()) {
      const std::vector<Tensor> tensors =
          run_in_bounded_memory(std::make_shared<PipelineDefinition>(pipeline), inputs, crossing,
                                {.threads = verify.threads});
      for (size_t i = 0; i < crossing.size(); ++i) options.samples.given[crossing[i]] = tensors[i];
    }
    options.enabled = true;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the verification reports why.
  }
  return options;
}

}  // namespace

PipelineDefinition optimize_stages(PipelineDefinition pipeline) {
  for (ModelPtr& stage : pipeline.stages) {
    OptimizeReport unused;
    const ModelPtr simpler = optimize_model(stage, {.verify = {.enabled = false}}, unused);
    stage = tidied({simpler->header, copy_of(simpler->graph)});
  }
  return pipeline;
}

PipelineDefinition halve_stages(PipelineDefinition pipeline, const VerifyOptions& verify,
                                std::span<StageReport> reports) {
  for (size_t index = 0; index < reports.size(); ++index) {
    if (!reports[index].is_fp16) continue;
    if (verify.progress)
      verify.progress("Halving", static_cast<double>(index) / static_cast<double>(reports.size()));
    ConvertReport report;
    const ConvertOptions options{.verify = trial_options(pipeline, index, verify), .fp16 = true};
    pipeline.stages[index] = tidied(convert_to_fp16(*pipeline.stages[index], options, report));
    reports[index].kept_float32.clear();
    for (const NodeNote& note : report.kept_float32)
      reports[index].kept_float32.push_back(note.node);
  }
  return pipeline;
}

PipelineDefinition number_nodes(PipelineDefinition pipeline) {
  for (size_t index = 0; index < pipeline.stages.size(); ++index) {
    ModelPtr& stage = pipeline.stages[index];
    ModelDefinition renamed{stage->header, copy_of(stage->graph)};
    std::map<std::string, size_t> counts;
    for (Node& node : renamed.graph)
      node.name = fmt::format("stage{}/{}_{}", index + 1, node.op_type, counts[node.op_type]++);
    stage = std::make_shared<const ModelDefinition>(std::move(renamed));
  }
  return pipeline;
}

PipelineDefinition drop_first_stage(const PipelineDefinition& pipeline) {
  if (pipeline.stages.size() < 2)
    fail(ErrorCode::InvalidInput, "there is no cut to start from; ask for two stages or more");
  PipelineDefinition rest{{}, {}, {pipeline.stages.begin() + 1, pipeline.stages.end()}};
  std::set<std::string> available;
  std::set<std::string> returned;
  for (const ModelPtr& stage : rest.stages) {
    for (const std::string& name : names_of(stage->required_inputs())) {
      if (!returned.contains(name) && available.insert(name).second) rest.inputs.push_back(name);
    }
    for (const Value* output : stage->graph.outputs()) returned.insert(output->name());
  }
  std::ranges::copy_if(pipeline.outputs, std::back_inserter(rest.outputs),
                       [&](const std::string& name) { return returned.contains(name); });
  return rest;
}

}  // namespace kerf::splitting
