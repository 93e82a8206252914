#include "pipeline/pipeline_runner.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "runtime/memory_need.h"

namespace kerf {
namespace {

/// Runs `work`, and names the stage in any Error if there are several.
template <typename Work>
void in_stage(const PipelineDefinition& pipeline, size_t index, const Work& work) {
  if (pipeline.stages.size() == 1) return work();
  with_context([&] { return fmt::format("stage {}", index + 1); }, work);
}

}  // namespace

PipelineRunner::PipelineRunner(PipelinePtr pipeline, const EngineOptions& options)
    : pipeline_(std::move(pipeline)), accepted_names_(pipeline_->inputs) {
  for (const ModelPtr& stage : pipeline_->stages) {
    in_stage(*pipeline_, engines_.size(), [&] { engines_.emplace_back(stage, options); });
    for (const Value* input : stage->accepted_inputs()) {
      if (input->initializer) accepted_names_.push_back(input->name());
    }
  }
}

void PipelineRunner::check_names(const TensorMap& inputs) const {
  for (const auto& [name, tensor] : inputs) {
    if (std::ranges::count(accepted_names_, name) == 0) {
      fail(ErrorCode::InvalidInput, "the model has no input {}; its inputs are {}{}", quote(name),
           quote_list(pipeline_->inputs), suggest(name, accepted_names_));
    }
  }
  const auto missing = std::ranges::count_if(
      pipeline_->inputs, [&](const std::string& name) { return !inputs.contains(name); });
  if (missing == 0) return;
  std::vector<std::string> wanted;
  for (const TensorInfo& info : pipeline_->input_infos()) {
    if (!inputs.contains(info.name)) wanted.push_back(quote(info.name) + " as " + describe(info));
  }
  fail(ErrorCode::InvalidInput, "{} missing; give {}", missing == 1 ? "an input is" : "inputs are",
       join(wanted, ", and "));
}

std::vector<Tensor> PipelineRunner::run(const TensorMap& inputs,
                                        const std::vector<std::string>& outputs,
                                        const RunContext& context) const {
  check_names(inputs);
  const std::vector<ModelPtr>& stages = pipeline_->stages;
  if (stages.size() == 1 &&
      std::ranges::equal(outputs, stages[0]->graph.outputs(), {}, {}, &Value::name)) {
    return engines_[0].run(inputs, outputs, context);
  }

  // Working backwards: what each stage must give, and the last stage that reads each tensor.
  std::vector<std::vector<std::string>> wanted(stages.size());
  std::map<std::string, size_t> last_reader;
  for (const std::string& name : outputs) {
    if (last_reader.emplace(name, stages.size()).second)
      wanted[pipeline_->stage_of(name)].push_back(name);
  }
  for (size_t i = stages.size(); i-- > 1;) {
    if (wanted[i].empty()) continue;
    for (const Value* input : stages[i]->required_inputs()) {
      const std::string& name = input->name();
      if (last_reader.emplace(name, i).second && !inputs.contains(name))
        wanted[pipeline_->stage_of(name)].push_back(name);
    }
  }

  TensorMap tensors = inputs;
  for (size_t i = 0; i < stages.size(); ++i) {
    if (wanted[i].empty()) continue;
    // In the stage's own order, if these are its outputs, so that its usual program serves.
    const std::vector<std::string> usual = names_of(stages[i]->graph.outputs());
    if (std::set(usual.begin(), usual.end()) == std::set(wanted[i].begin(), wanted[i].end()))
      wanted[i] = usual;
    RunContext own = context;
    for (const auto& [name, tensor] : tensors)
      own.outer_bytes += inputs.contains(name) ? 0 : memory_of(tensor);
    in_stage(*pipeline_, i, [&] {
      std::vector<Tensor> results = engines_[i].run(tensors, wanted[i], own);
      for (size_t j = 0; j < results.size(); ++j) tensors[wanted[i][j]] = std::move(results[j]);
    });
    std::erase_if(tensors, [&](const auto& entry) {
      return !inputs.contains(entry.first) && last_reader.at(entry.first) <= i;
    });
  }

  std::vector<Tensor> results;
  for (const std::string& name : outputs) results.push_back(tensors.at(name));
  return results;
}

}  // namespace kerf
