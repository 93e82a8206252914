#include "pipeline/pipeline.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "passes/infer.h"

namespace kerf {
namespace {

bool is_defined(const Value& value) {
  return value.producer() || value.initializer || value.is_input();
}

const Value* find_input(const std::vector<ModelPtr>& stages, const std::string& name) {
  for (const ModelPtr& stage : stages) {
    if (const Value* value = stage->graph.find(name); value && value->is_input()) return value;
  }
  return nullptr;
}

}  // namespace

PipelineDefinition PipelineDefinition::of(ModelPtr model) {
  return {.inputs = names_of(model->required_inputs()),
          .outputs = names_of(model->graph.outputs()),
          .stages = {std::move(model)}};
}

void PipelineDefinition::check_connections() const {
  const auto refuse = [](const std::string& fault) {
    fail(ErrorCode::InvalidModel, "{}; split the model again", fault);
  };
  if (stages.empty()) refuse("it has no stages");
  for (const std::string& name : inputs) {
    if (!find_input(stages, name)) refuse("no stage takes the input " + quote(name));
  }
  std::set<std::string> available(inputs.begin(), inputs.end());
  std::set<std::string> returned;
  for (size_t i = 0; i < stages.size(); ++i) {
    for (const Value* input : stages[i]->required_inputs()) {
      if (!available.contains(input->name())) {
        refuse(fmt::format("stage {} needs {}, which nothing before it gives", i + 1,
                           quote(input->name())));
      }
    }
    for (const Value* output : stages[i]->graph.outputs()) {
      if (!available.insert(output->name()).second && !output->is_input() &&
          !returned.contains(output->name())) {
        refuse(
            fmt::format("stage {} computes {}, which is an input", i + 1, quote(output->name())));
      }
      returned.insert(output->name());
    }
  }
  for (const std::string& name : outputs) {
    if (!returned.contains(name)) refuse("no stage gives the output " + quote(name));
  }
}

bool PipelineDefinition::is_confidential() const {
  return std::ranges::any_of(stages,
                             [](const ModelPtr& stage) { return stage->header.is_confidential; });
}

std::vector<TensorInfo> PipelineDefinition::input_infos() const {
  std::vector<TensorInfo> infos;
  for (const std::string& name : inputs) infos.push_back(declared_info(*find_input(stages, name)));
  return infos;
}

std::vector<TensorInfo> PipelineDefinition::output_infos() const {
  std::vector<TensorInfo> infos;
  for (const std::string& name : outputs)
    infos.push_back(declared_info(*stages[stage_of(name)]->graph.find(name)));
  return infos;
}

size_t PipelineDefinition::stage_of(const std::string& tensor) const {
  std::optional<size_t> found;
  for (size_t i = 0; i < stages.size(); ++i) {
    const Value* value = stages[i]->graph.find(tensor);
    if (value && is_defined(*value) && (!found || value->is_output())) found = i;
  }
  if (found) return *found;
  std::vector<std::string> names;
  for (const ModelPtr& stage : stages) {
    for (const Value& value : stage->graph.values()) {
      if (is_defined(value)) names.push_back(value.name());
    }
  }
  fail(ErrorCode::InvalidInput, "the model has no tensor {}; its outputs are {}{}", quote(tensor),
       quote_list(outputs), suggest(tensor, names));
}

std::vector<Graph> PipelineDefinition::infer_stages(
    const std::map<std::string, Shape>& shapes) const {
  std::map<std::string, Facts> passed;
  std::vector<Graph> graphs;
  for (const ModelPtr& stage : stages) {
    Graph& graph = graphs.emplace_back(seeded_copy(stage->graph));
    for (Value* input : graph.inputs()) {
      if (passed.contains(input->name())) {
        input->facts = passed.at(input->name());
      } else if (shapes.contains(input->name())) {
        input->facts = Facts::of(input->facts.type, shapes.at(input->name()));
      }
    }
    infer(graph, Hints::Used);
    for (const Value* output : graph.outputs()) {
      if (output->facts.dims) passed[output->name()] = output->facts;
    }
  }
  return graphs;
}

}  // namespace kerf
