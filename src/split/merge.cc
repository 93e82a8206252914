#include "split/merge.h"

#include <algorithm>
#include <unordered_set>

#include "base/fail.h"
#include "compare/equality.h"
#include "graph/edit.h"
#include "passes/opset/change_opset.h"
#include "passes/scopes.h"
#include "split/cut_problem.h"
#include "split/stage_builder.h"

namespace kerf {
namespace {

void merge_header(const ModelHeader& stage, ModelHeader& whole) {
  whole.ir_version = std::max(whole.ir_version, stage.ir_version);
  whole.is_confidential = whole.is_confidential || stage.is_confidential;
  for (const OpsetImport& opset : stage.opsets) {
    const std::string domain = canonical_domain(opset.domain);
    const int64_t version = imported_version(whole.opsets, domain);
    if (version == 0) {
      whole.opsets.push_back(opset);
    } else if (version != imported_version(stage.opsets, domain)) {
      fail(ErrorCode::Unsupported,
           "the stages import the versions {} and {} of the domain {}; export them with one",
           version, opset.version, quote(domain));
    }
  }
  for (const MetadataEntry& entry : stage.metadata) {
    if (std::ranges::count(whole.metadata, entry.key, &MetadataEntry::key) == 0)
      whole.metadata.push_back(entry);
  }
  for (const auto& function : stage.functions) {
    const auto twin = std::ranges::find_if(whole.functions, [&](const auto& other) {
      return other->domain == function->domain && other->name == function->name &&
             other->other_fields == function->other_fields;
    });
    if (twin == whole.functions.end()) {
      whole.functions.push_back(function);
    } else if (!same_graph(*(*twin)->body, *function->body)) {
      fail(ErrorCode::Unsupported,
           "two stages have different functions that are called {}; rename one",
           quote(function->name));
    }
  }
}

/// Joins the stages' graphs. Its values are numbered, and get their names at the end, when it is
/// known which of them the pipeline's inputs and outputs are.
class GraphMerger {
 public:
  explicit GraphMerger(const PipelineDefinition& pipeline) : pipeline_(pipeline) {}

  void add(const Graph& stage) {
    twins_ = {{nullptr, nullptr}};
    for (const Value& value : stage.values()) {
      // The pipeline may take an input for which a stage has a default.
      const bool is_given =
          value.is_input() && std::ranges::count(pipeline_.inputs, value.name()) > 0;
      if (value.initializer && !is_given) {
        add_weight(value);
      } else if (value.is_input()) {
        Value*& passed = passed_[value.name()];
        twins_[&value] = passed = passed ? passed : make_twin(value);
        if (is_given) passed->initializer = nullptr;
      }
    }
    const std::vector<const Node*> varying = splitting::varying_nodes(stage, stage.outputs());
    const std::unordered_set<const Node*> unique(varying.begin(), varying.end());
    for (const Node& node : stage.nodes()) {
      if (!unique.contains(&node) && reuse_twin(node)) continue;
      std::vector<Value*> outputs;
      for (const Value* output : node.outputs())
        outputs.push_back(twins_[output] = output ? make_twin(*output) : nullptr);
      graph_.append(node, twins(node.inputs()), outputs, twins(node.captures()));
    }
    for (const Value* output : stage.outputs()) passed_[output->name()] = twins_.at(output);
  }

  Graph finish() {
    std::vector<Value*> inputs = passed(pipeline_.inputs);
    inputs.insert(inputs.end(), defaults_.begin(), defaults_.end());
    const std::vector<Value*> outputs = passed(pipeline_.outputs);
    std::unordered_set<const Value*> interface(inputs.begin(), inputs.end());
    interface.insert(outputs.begin(), outputs.end());
    const auto claims_name = [&](const Value* value) { return interface.contains(value); };
    return copy_of(graph_, inputs, outputs, [&](const Value& value, Graph& whole) {
      const std::string& name = sources_.at(&value)->name();
      const std::vector<Value*>& rivals = namesakes_.at(name);
      const auto claimant = std::ranges::find_if(rivals, claims_name);
      if (&value == (claimant == rivals.end() ? rivals.front() : *claimant))
        return whole.value(name);
      for (size_t number = 2;; ++number) {
        const std::string other = fmt::format("{}_{}", name, number);
        if (!namesakes_.contains(other) && !whole.find(other)) return whole.value(other);
      }
    });
  }

 private:
  Value* make_twin(const Value& source) {
    Value* twin = graph_.value(std::to_string(sources_.size()));
    twin->initializer = source.initializer;
    twin->declaration = source.declaration;
    sources_[twin] = &source;
    namesakes_[source.name()].push_back(twin);
    return twin;
  }

  std::vector<Value*> twins(std::span<Value* const> values) const {
    std::vector<Value*> result;
    for (const Value* value : values) {
      if (!twins_.contains(value)) {
        fail(ErrorCode::InvalidModel, "nothing in its stage gives the tensor {}; split again",
             quote(value->name()));
      }
      result.push_back(twins_.at(value));
    }
    return result;
  }

  std::vector<Value*> passed(std::span<const std::string> names) const {
    std::vector<Value*> values;
    for (const std::string& name : names) values.push_back(passed_.at(name));
    return values;
  }

  void add_weight(const Value& value) {
    // A stage takes an earlier stage's result in place of a default.
    if (value.is_input() && passed_.contains(value.name())) {
      twins_[&value] = passed_.at(value.name());
      return;
    }
    for (Value* earlier : namesakes_[value.name()]) {
      if (earlier->initializer && sources_.at(earlier)->is_input() == value.is_input() &&
          same_elements(*earlier->initializer, *value.initializer)) {
        twins_[&value] = earlier;
        return;
      }
    }
    twins_[&value] = make_twin(value);
    if (value.is_input()) defaults_.push_back(twins_.at(&value));
  }

  /// Whether an earlier stage has this node of constants, which then stands for it.
  bool reuse_twin(const Node& node) {
    if (!node.output()) return false;
    const auto is_given = [](const Value* output) { return output != nullptr; };
    for (const Value* earlier : namesakes_[node.output()->name()]) {
      const Node* twin = earlier->producer();
      if (!twin || !same_operation(*twin, node) ||
          !std::ranges::equal(twin->operands(), twins(node.operands())) ||
          !std::ranges::equal(twin->outputs(), node.outputs(), {}, is_given, is_given))
        continue;
      for (size_t i = 0; i < node.outputs().size(); ++i) {
        twins_[node.output(i)] = twin->output(i);
        if (node.output(i) && node.output(i)->is_output())
          twin->output(i)->declaration = node.output(i)->declaration;
      }
      return true;
    }
    return false;
  }

  const PipelineDefinition& pipeline_;
  Graph graph_;
  /// For the stage that is being added.
  std::unordered_map<const Value*, Value*> twins_;
  /// The stage's value that each was made for.
  std::unordered_map<const Value*, const Value*> sources_;
  std::unordered_map<std::string, std::vector<Value*>> namesakes_;
  /// What a stage gets under each name: an input of the pipeline, or an earlier stage's output.
  std::unordered_map<std::string, Value*> passed_;
  std::vector<Value*> defaults_;
};

}  // namespace

std::vector<ModelPtr> in_one_opset(std::vector<ModelPtr> stages) {
  int64_t newest = 0;
  for (const ModelPtr& stage : stages)
    newest = std::max(newest, imported_version(stage->header.opsets, ""));
  for (ModelPtr& stage : stages) {
    const int64_t version = imported_version(stage->header.opsets, "");
    if (version != 0 && version != newest)
      stage = std::make_shared<const ModelDefinition>(change_opset(*stage, newest));
  }
  return stages;
}

ModelDefinition merge_stages(const PipelineDefinition& pipeline) {
  const std::vector<ModelPtr> stages = in_one_opset(pipeline.stages);
  ModelDefinition whole{.header = stages.front()->header, .graph = {}};
  GraphMerger merger(pipeline);
  for (const ModelPtr& stage : stages) {
    if (&stage != &stages.front()) merge_header(stage->header, whole.header);
    merger.add(stage->graph);
  }
  std::erase_if(whole.header.metadata,
                [](const MetadataEntry& entry) { return entry.key == kDeviceKey; });
  whole.graph = with_valid_scopes(merger.finish(), {GraphPlace::Kind::Main, whole.header.opsets});
  splitting::name_nodes_apart(whole.graph);

  const Graph& first = stages.front()->graph;
  constexpr std::string_view kSuffix = "_stage1";
  whole.graph.name = first.name.substr(
      0, first.name.size() - (first.name.ends_with(kSuffix) ? kSuffix.size() : 0));
  whole.graph.other_fields = first.other_fields;
  return whole;
}

}  // namespace kerf
