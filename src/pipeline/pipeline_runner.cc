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

PipelineRunner::PipelineRunner(PipelinePtr pipeline, const EngineOptions& options, StageSlot* slot)
    : pipeline_(std::move(pipeline)), slot_(slot), accepted_names_(pipeline_->inputs) {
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

std::vector<PipelineRunner::Visit> PipelineRunner::plan_visits(
    const TensorMap& inputs, const std::vector<std::string>& outputs) const {
  std::vector<Visit> visits(pipeline_->stages.size());
  std::set<std::string> kept;
  for (const std::string& name : outputs) {
    if (kept.insert(name).second) visits[pipeline_->stage_of(name)].wanted.push_back(name);
  }
  // Working backwards: what the later stages read, and no stage so far has been asked for.
  std::set<std::string> needed;
  for (size_t i = visits.size(); i-- > 0;) {
    const ModelDefinition& stage = *pipeline_->stages[i];
    std::set<std::string> wanted(visits[i].wanted.begin(), visits[i].wanted.end());
    const std::vector<std::string> usual = names_of(stage.graph.outputs());
    for (const std::string& name : usual) {
      if (needed.erase(name) > 0) wanted.insert(name);
    }
    if (wanted.empty()) continue;
    // In the stage's own order, if these are its outputs, so that its usual program serves.
    const bool is_usual = wanted == std::set(usual.begin(), usual.end());
    visits[i].wanted = is_usual ? usual : std::vector(wanted.begin(), wanted.end());
    for (const Value* input : stage.required_inputs()) {
      if (inputs.contains(input->name())) continue;
      needed.insert(input->name());
      if (kept.insert(input->name()).second) visits[i].expiring.push_back(input->name());
    }
  }
  return visits;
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

  const std::vector<Visit> visits = plan_visits(inputs, outputs);
  TensorMap tensors = inputs;
  for (size_t i = 0; i < visits.size(); ++i) {
    const std::vector<std::string>& wanted = visits[i].wanted;
    if (wanted.empty()) continue;
    if (slot_) slot_->make_room_for(i, context);
    RunContext own = context;
    for (const auto& [name, tensor] : tensors)
      own.outer_bytes += inputs.contains(name) ? 0 : memory_of(tensor);
    in_stage(*pipeline_, i, [&] {
      std::vector<Tensor> results = engines_[i].run(tensors, wanted, own);
      for (size_t j = 0; j < results.size(); ++j) tensors[wanted[j]] = std::move(results[j]);
    });
    for (const std::string& name : visits[i].expiring) tensors.erase(name);
  }

  std::vector<Tensor> results;
  for (const std::string& name : outputs) results.push_back(tensors.at(name));
  return results;
}

}  // namespace kerf
