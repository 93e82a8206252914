#include "kerf/model_editor.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "api/draft.h"
#include "api/guard.h"
#include "base/text.h"
#include "graph/edit.h"
#include "graph/extract.h"
#include "ops/schema.h"
#include "passes/opset/ir_version.h"
#include "passes/rewrite.h"
#include "tensor/types.h"

namespace kerf {
namespace {

/// Before this version, every weight had to be an input too.
constexpr int64_t kOldestIrVersion = 4;

void require_name(const std::string& name) {
  if (name.empty()) fail(ErrorCode::InvalidArgument, "a tensor's name is empty; give it one");
}

Declaration declaration_of(const TensorInfo& info) {
  require_name(info.name);
  const TensorInfo& item =
      info.type == ElementType::Sequence && !info.parts.empty() ? info.parts[0] : info;
  if (!has_elements(item.type) || info.is_optional) {
    fail(ErrorCode::InvalidArgument, "{} must be declared as a tensor or as a sequence of tensors",
         quote(info.name));
  }
  for (const Dimension& dimension : info.shape.value_or(std::vector<Dimension>())) {
    if (dimension.size.value_or(0) >= 0) continue;
    fail(ErrorCode::InvalidArgument, "{} has a negative size; give an open axis a name instead",
         quote(info.name));
  }
  return {.info = info};
}

void remove_listed(std::vector<Value*>& list, const std::string& name, std::string_view kind) {
  if (std::erase_if(list, [&](const Value* value) { return value->name() == name; }) > 0) return;
  fail(ErrorCode::InvalidArgument, "the model has no {} {}; it has {}", kind, quote(name),
       quote_list(names_of(list)));
}

}  // namespace

ModelEditor::ModelEditor(int64_t opset) : draft_(std::make_unique<Draft>()) {
  if (opset < 1) fail(ErrorCode::InvalidArgument, "the opset is {}; give one such as 17", opset);
  Schema::require_known_opset(opset);
  draft_->header.opsets = {{"", opset}};
  draft_->header.ir_version =
      std::max(kOldestIrVersion, lowest_ir_version({.header = draft_->header, .graph = {}}));
  draft_->header.producer_name = "kerf";
  draft_->header.producer_version = version();
  draft_->graph.name = "main";
}

ModelEditor::ModelEditor(const Model& model) : draft_(std::make_unique<Draft>()) {
  const ModelDefinition& source = *model.definition();
  draft_->header = source.header;
  draft_->header.source.clear();
  draft_->graph = copy_of(source.graph, {}, {});
  for (const Value* input : source.accepted_inputs())
    draft_->inputs.push_back(draft_->graph.find(input->name()));
  for (const Value* output : source.graph.outputs())
    draft_->outputs.push_back(draft_->graph.find(output->name()));
  for (Node& node : draft_->graph) {
    if (!node.name.empty()) draft_->nodes_by_name.emplace(node.name, &node);
  }
}

ModelEditor::ModelEditor(ModelEditor&& other) noexcept = default;
ModelEditor& ModelEditor::operator=(ModelEditor&& other) noexcept = default;
ModelEditor::~ModelEditor() = default;

void ModelEditor::add_input(const TensorInfo& info) {
  Declaration declaration = declaration_of(info);
  Value* value = draft_->graph.value(info.name);
  if (draft_->is_input(value)) {
    fail(ErrorCode::InvalidArgument, "{} is an input already; remove it first, or use convert",
         quote(info.name));
  }
  if (Node* producer = value->producer()) {
    Value* unused = draft_->graph.fresh_value(info.name);
    draft_->rewire(*producer, [&](auto& /*operands*/, auto& outputs) {
      std::ranges::replace(outputs, value, unused);
    });
  }
  value->initializer = nullptr;
  value->declaration = std::move(declaration);
  draft_->inputs.push_back(value);
}

void ModelEditor::remove_input(const std::string& name) {
  remove_listed(draft_->inputs, name, "input");
  draft_->graph.find(name)->declaration.reset();
}

void ModelEditor::add_output(const std::string& name) {
  require_name(name);
  Value* value = draft_->graph.value(name);
  if (!draft_->is_output(value)) draft_->outputs.push_back(value);
}

void ModelEditor::add_output(const TensorInfo& info) {
  Declaration declaration = declaration_of(info);
  add_output(info.name);
  Value* value = draft_->graph.find(info.name);
  if (!draft_->is_input(value)) value->declaration = std::move(declaration);
}

void ModelEditor::remove_output(const std::string& name) {
  remove_listed(draft_->outputs, name, "output");
}

void ModelEditor::set_initializer(const std::string& name, const Tensor& values) {
  require_name(name);
  Value* value = draft_->graph.value(name);
  if (value->producer()) {
    fail(ErrorCode::InvalidArgument, "{} gives the tensor {}; remove that node first",
         value->producer()->describe(), quote(name));
  }
  value->initializer = weight_of(values);
  if (!draft_->is_input(value)) value->declaration.reset();
}

std::string ModelEditor::add_constant(const Tensor& values) {
  const std::string& name = draft_->graph.fresh_value("constant")->name();
  set_initializer(name, values);
  return name;
}

void ModelEditor::remove_initializer(const std::string& name) {
  Value* value = draft_->defined(name);
  if (!value->initializer) fail(ErrorCode::InvalidArgument, "{} is no initializer", quote(name));
  value->initializer = nullptr;
}

std::vector<std::string> ModelEditor::add_node(const NewNode& node) {
  return draft_->place(node, nullptr);
}

std::vector<std::string> ModelEditor::replace_node(const std::string& name, NewNode node) {
  Node& former = draft_->node(name);
  if (node.inputs.empty() && node.op_type != "Constant") node.inputs = names_of(former.inputs());
  if (node.outputs.empty()) node.outputs = names_of(former.outputs());
  if (node.name.empty()) node.name = former.name;
  return draft_->place(node, &former);
}

void ModelEditor::remove_node(const std::string& name) { draft_->erase(draft_->node(name)); }

void ModelEditor::bypass_node(const std::string& name) {
  Node& node = draft_->node(name);
  Value* input = node.input(0);
  Value* output = node.output();
  if (!input || !output)
    fail(ErrorCode::InvalidArgument, "{} has no input to pass on", node.describe());
  if (draft_->is_output(output)) {
    // Only an Identity can give the input the name that the model's callers know.
    replace_node(name,
                 {.op_type = "Identity", .inputs = {input->name()}, .outputs = {output->name()}});
  } else {
    draft_->erase(node);
    draft_->graph.redirect_uses(output, input);
  }
}

void ModelEditor::set_node_input(const std::string& node, size_t index, const std::string& tensor) {
  // A few optional inputs may be skipped, but a wild index is a mistake.
  constexpr size_t kMostSkipped = 16;
  Node& changed = draft_->node(node);
  const size_t count = changed.inputs().size();
  if (index > count + kMostSkipped) {
    fail(ErrorCode::InvalidArgument, "{} has {} inputs, so it cannot get one at {}",
         changed.describe(), count, index);
  }
  draft_->rewire(changed, [&](std::vector<Value*>& operands, auto& /*outputs*/) {
    if (index >= count)
      operands.insert(operands.begin() + static_cast<ptrdiff_t>(count), index + 1 - count, nullptr);
    operands[index] = draft_->operand(tensor);
  });
}

void ModelEditor::set_attribute(const std::string& node, const std::string& name,
                                const AttributeValue& value) {
  Node& changed = draft_->node(node);
  const Attribute* former = changed.attributes.lookup(name);
  if (former && std::holds_alternative<GraphPtr>(former->value))
    fail(ErrorCode::InvalidArgument, "the attribute {} is a graph, and must stay one", quote(name));
  changed.attributes = with_attribute(changed, attribute_of(name, value)).attributes;
}

void ModelEditor::replace_uses(const std::string& tensor, const std::string& replacement) {
  Value* from = draft_->graph.find(tensor);
  if (!from || from->uses().empty()) from = draft_->defined(tensor);
  Value* to = draft_->defined(replacement);
  const std::vector<const Node*> sources = nodes_between(draft_->graph, {&from, 1}, {&to, 1});
  std::unordered_set<const Node*> seen(sources.begin(), sources.end());
  std::vector<Node*> readers;
  for (const Use& use : from->uses()) {
    if (seen.insert(use.node).second) readers.push_back(use.node);
  }
  for (Node* reader : readers) {
    draft_->rewire(*reader, [&](auto& operands, auto& /*outputs*/) {
      std::ranges::replace(operands, from, to);
    });
  }
}

void ModelEditor::rename(const std::string& tensor, const std::string& name) {
  require_name(name);
  Value* from = draft_->defined(tensor);
  Value* to = draft_->graph.value(name);
  if (from == to) return;
  if (draft_->is_defined(to))
    fail(ErrorCode::InvalidArgument, "a tensor is named {} already", quote(name));
  if (Node* producer = from->producer()) {
    draft_->rewire(*producer, [&](auto& /*operands*/, auto& outputs) {
      std::ranges::replace(outputs, from, to);
    });
  }
  to->initializer = std::exchange(from->initializer, nullptr);
  to->declaration = std::exchange(from->declaration, std::nullopt);
  draft_->graph.redirect_uses(from, to);
  if (draft_->is_output(to)) std::erase(draft_->outputs, from);
  std::ranges::replace(draft_->inputs, from, to);
  std::ranges::replace(draft_->outputs, from, to);
}

void ModelEditor::remove_unused() {
  Graph& graph = draft_->graph;
  const std::vector<const Node*> list = nodes_between(graph, {}, draft_->outputs);
  const std::unordered_set<const Node*> needed(list.begin(), list.end());
  for (auto position = graph.begin(); position != graph.end();)
    position = needed.contains(&*position) ? std::next(position) : draft_->erase(*position);
  for (const Value& value : graph.values()) {
    if (value.initializer && value.uses().empty() && !draft_->is_output(&value) &&
        !draft_->is_input(&value))
      graph.find(value.name())->initializer = nullptr;
  }
}

void ModelEditor::set_metadata(const std::string& key, const std::string& value) {
  kerf::set_metadata(draft_->header, key, value);
}

void ModelEditor::remove_metadata(const std::string& key) {
  std::erase_if(draft_->header.metadata,
                [&](const MetadataEntry& entry) { return entry.key == key; });
}

void ModelEditor::import_domain(const std::string& domain, int64_t version) {
  const int64_t imported = imported_version(draft_->header.opsets, canonical_domain(domain));
  if (version < 1) fail(ErrorCode::InvalidArgument, "the version is {}; give one from 1", version);
  if (imported == 0) {
    draft_->header.opsets.push_back({domain, version});
  } else if (imported != version) {
    fail(ErrorCode::InvalidArgument,
         "the domain {} is imported at version {} already; import it before adding its nodes",
         quote(domain), imported);
  }
}

Model ModelEditor::build() const {
  return guarded([&] { return Model(std::make_shared<const ModelDefinition>(draft_->finish())); });
}

}  // namespace kerf
