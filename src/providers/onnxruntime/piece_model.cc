#include "providers/onnxruntime/piece_model.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/fail.h"
#include "format/onnx_writer.h"
#include "passes/opset/change_opset.h"
#include "passes/opset/ir_version.h"

namespace kerf::onnxruntime {
namespace {

class ModelDraft {
 public:
  /// The value that stands for one of the piece's, or null for null.
  Value* twin(const Value* value) {
    if (!value) return nullptr;
    Value*& own = twins_[value];
    if (!own) {
      own = graph().value(fmt::format("t{}", twins_.size()));
      own->facts = value->facts;
      own->initializer = value->initializer;
    }
    return own;
  }

  void add(const Node& node) {
    std::vector<Value*> inputs;
    std::vector<Value*> outputs;
    for (const Value* input : node.inputs()) inputs.push_back(twin(input));
    for (const Value* output : node.outputs()) outputs.push_back(twin(output));
    graph().append({.op_type = node.op_type,
                    .attributes = node.attributes,
                    .domain = node.domain,
                    .opset = node.opset},
                   inputs, outputs);
    if (node.domain.empty()) {
      oldest_ = std::min(oldest_, node.opset);
      newest_ = std::max(newest_, node.opset);
    } else if (imported_version(model_.header.opsets, node.domain) == 0) {
      model_.header.opsets.push_back({.domain = node.domain, .version = node.opset});
    }
  }

  Graph& graph() { return model_.graph; }

  ModelDefinition finish(int64_t newest_opset) && {
    const int64_t first_choice = std::min(oldest_, newest_opset);
    graph().name = "piece";
    model_.header.opsets.push_back({.domain = "", .version = std::max(newest_, first_choice)});
    // Before this version, weights would have to be listed as inputs.
    constexpr int64_t kOldestIrVersion = 4;
    model_.header.ir_version = std::max(lowest_ir_version(model_), kOldestIrVersion);
    if (newest_ <= first_choice) return std::move(model_);
    try {
      return change_opset(model_, first_choice);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Unsupported || first_choice == newest_opset) throw;
      return change_opset(model_, std::min(newest_, newest_opset));
    }
  }

 private:
  ModelDefinition model_;
  std::unordered_map<const Value*, Value*> twins_;
  /// Of the default domain, among the nodes.
  int64_t oldest_ = INT64_MAX;
  int64_t newest_ = 0;
};

/// Leaves a value's type and its rank.
void forget_sizes(Value& value) {
  Facts& facts = value.facts;
  value.initializer = nullptr;
  facts = {.type = facts.type,
           .dims = facts.dims ? std::optional(unknown_dims(facts.dims->size())) : std::nullopt};
}

std::string spell_constant(const Value& value) {
  const Weight& weight = *value.initializer;
  if (weight.byte_size() >= kSmallestExternal) return value.name() + "=" + weight.identity();
  // These are computed anew for each shape, whether or not they follow from it.
  const Tensor elements = weight.unaligned_values();
  return (value.name() + "=")
      .append(static_cast<const char*>(elements.data()), elements.byte_size());
}

std::string spell_size(const Value& input, size_t axis) {
  return fmt::format("{}:{}:{}", input.name(), axis, input.facts.dims.value()[axis].number());
}

}  // namespace

ModelDefinition model_of_piece(const Graph& piece, int64_t newest_opset) {
  ModelDraft draft;
  for (const Value* input : piece.inputs()) draft.graph().add_input(draft.twin(input));
  for (const Node& node : piece.nodes()) draft.add(node);
  for (const Value* output : piece.outputs()) draft.graph().add_output(draft.twin(output));
  return std::move(draft).finish(newest_opset);
}

ModelDefinition model_of_node(const Node& node, int64_t newest_opset) {
  constexpr size_t kLongestSetting = 8;
  ModelDraft draft;
  for (const Value* input : node.inputs()) {
    Value* twin = draft.twin(input);
    if (!twin || twin->is_input()) continue;
    twin->initializer = input->facts.constant;
    if (twin->initializer && twin->initializer->size() <= kLongestSetting) continue;
    forget_sizes(*twin);
    draft.graph().add_input(twin);
  }
  draft.add(node);
  for (const Value* output : node.outputs()) {
    if (!output) continue;
    draft.twin(output)->facts = {.type = output->facts.type};
    draft.graph().add_output(draft.twin(output));
  }
  return std::move(draft).finish(newest_opset);
}

Particulars particulars_of(const Graph& model) {
  Particulars particulars;
  for (const Value& value : model.values()) {
    if (value.initializer) particulars.insert(spell_constant(value));
  }
  for (const Value* input : model.inputs()) {
    for (size_t axis = 0; axis < input->facts.dims.value().size(); ++axis)
      particulars.insert(spell_size(*input, axis));
  }
  return particulars;
}

std::vector<Tensor> generalize(Graph& model, const Particulars& first) {
  for (Value* input : model.inputs()) {
    for (size_t axis = 0; axis < input->facts.dims.value().size(); ++axis) {
      if (!first.contains(spell_size(*input, axis))) (*input->facts.dims)[axis] = Dim::unknown();
    }
  }
  for (Value* output : model.outputs()) output->facts.dims.reset();
  std::vector<Tensor> constants;
  for (const Value& listed : model.values()) {
    Value& value = *model.find(listed.name());
    value.declaration.reset();
    if (!value.initializer || bit_width(value.initializer->type()) < 8 ||
        first.contains(spell_constant(value)))
      continue;
    constants.push_back(value.initializer->values());
    value.facts = Facts::of(value.initializer);
    forget_sizes(value);
    model.add_input(&value);
  }
  return constants;
}

ModelDefinition trivial_model(int64_t opset) {
  Graph graph;
  Value* input = graph.value("x");
  Value* output = graph.value("y");
  input->facts = output->facts = Facts::of(ElementType::Float32, {1});
  graph.add_input(input);
  graph.append({.op_type = "Add", .opset = opset}, std::array{input, input}, {&output, 1});
  graph.add_output(output);
  return model_of_piece(graph, opset);
}

}  // namespace kerf::onnxruntime
