#include "runtime/engine.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "graph/extract.h"
#include "ops/schema.h"
#include "ops/selection.h"
#include "passes/infer.h"
#include "passes/model_pass.h"
#include "runtime/input_check.h"
#include "tensor/convert.h"
#include "tensor/read_only.h"

namespace kerf {
namespace {

/// A node of the model with its values, and the heap that its copies leave behind, as measured.
constexpr size_t kBytesPerNode = 3 << 10;

/// The model's nodes. Lists in attributes, such as a forest's, are also in the program's graph, and
/// again in the operator.
size_t graph_bytes(const ModelDefinition& model) {
  constexpr size_t kCopies = 3;
  size_t bytes = 0;
  for_each_node(model, [&](const Node& node) {
    bytes += kBytesPerNode;
    for (const Attribute& attribute : node.attributes) {
      std::visit(
          [&](const auto& value) {
            if constexpr (requires {
                            value.size();
                            value[0];
                          })
              bytes += kCopies * value.size() * sizeof(value[0]);
          },
          attribute.value);
    }
  });
  return bytes;
}

/// Maps each operator that Kerf lacks to the first node that has it.
void find_unknown_operators(const Graph& graph, std::map<std::string, std::string>& unknown,
                            std::set<const Function*>& searched) {
  for (const Node& node : graph.nodes()) {
    if (node.domain.empty()) Schema::require_known_opset(node.opset);
    if (!BoundOperator::exists_for(node)) {
      refuse_if_left_out(node);
      const std::string where = node.domain.empty() ? fmt::format("in opset {}", node.opset)
                                                    : "of the domain " + quote(node.domain);
      unknown.emplace(quote(node.op_type) + " " + where, node.label());
    }
    for (const Graph* subgraph : subgraphs_of(node))
      find_unknown_operators(*subgraph, unknown, searched);
    if (node.function && searched.insert(node.function.get()).second)
      find_unknown_operators(*node.function->body, unknown, searched);
  }
}

void require_known_operators(const Graph& graph) {
  std::map<std::string, std::string> unknown;
  std::set<const Function*> searched;
  find_unknown_operators(graph, unknown, searched);
  if (unknown.empty()) return;
  std::vector<std::string> lines;
  for (const auto& [name, node] : unknown)
    lines.push_back(fmt::format("{} (node {})", name, quote(node)));
  fail(ErrorCode::Unsupported,
       "Kerf has no operator {}; export the model without {}, register your own, or cut it with "
       "`kerf split --at` and run that part elsewhere",
       join(lines, ", nor "), lines.size() == 1 ? "it" : "them");
}

}  // namespace

Graph graph_to_run(const ModelDefinition& model, std::span<Value* const> inputs,
                   std::span<Value* const> outputs) {
  Graph graph = extract(nodes_between(model.graph, inputs, outputs), inputs, outputs);
  require_known_operators(graph);
  seed_facts(graph);
  forget_axis_names(graph);
  return graph;
}

Engine::Engine(ModelPtr model, EngineOptions options)
    : model_(std::move(model)),
      options_(std::move(options)),
      charge_(options_.fixed_memory.charge(graph_bytes(*model_))),
      usual_signature_(model_->required_inputs(), model_->graph.outputs()),
      usual_program_(compile(usual_signature_)) {
  for (Value* input : model_->accepted_inputs())
    accepted_inputs_.emplace_back(input, declared_info(*input));
}

std::shared_ptr<const Program> Engine::compile(const Signature& signature) const {
  return std::make_shared<Program>(graph_to_run(*model_, signature.first, signature.second),
                                   options_);
}

std::vector<Tensor> Engine::run(const TensorMap& inputs, const std::vector<std::string>& outputs,
                                const RunContext& context) const {
  Signature signature;
  std::vector<Tensor> given;
  for (const auto& [input, declaration] : accepted_inputs_) {
    if (input->initializer && !inputs.contains(input->name())) continue;
    const Tensor& tensor = inputs.at(input->name());
    check_input(declaration, tensor);
    signature.first.push_back(input);
    given.push_back(read_only(aligned(tensor)));
  }
  for (const std::string& name : outputs) signature.second.push_back(model_->graph.find(name));

  const std::shared_ptr<const Program> program =
      signature == usual_signature_
          ? usual_program_
          : other_programs_.get(signature, [&] { return compile(signature); });
  std::vector<Tensor> results = program->run(given, context);
  if (context.need) return results;
  // What is read-only lies in an input or a weight. The caller gets memory that nothing shares.
  std::set<const void*> seen;
  for (Tensor& result : results) {
    if (!result.is_writable() || !seen.insert(result.data()).second) result = result.clone();
  }
  return results;
}

}  // namespace kerf
