#include "passes/opset/change_opset.h"

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/text.h"
#include "graph/instantiate.h"
#include "ops/schema.h"
#include "ops/versions.h"
#include "passes/opset/ir_version.h"
#include "passes/opset/next_form.h"
#include "passes/opset/rules.h"
#include "passes/surgery.h"

namespace kerf {
namespace {

/// Runtimes that stop at an older opset know no model-local functions.
constexpr int64_t kFirstOpsetWithFunctions = 15;

using FunctionPtr = std::shared_ptr<const Function>;

void set_default_opset(std::vector<OpsetImport>& opsets, int64_t target) {
  if (imported_version(opsets, "") == 0) opsets.push_back({.domain = ""});
  for (OpsetImport& opset : opsets) {
    if (canonical_domain(opset.domain).empty()) opset.version = target;
  }
}

bool is_literal(const Value* value) {
  return !value || (value->initializer && !value->is_input()) ||
         (value->producer() && value->producer()->is("Constant"));
}

/// Rules add arithmetic on constants, and casts that may turn out needless. This removes such a
/// node, and returns the position after it.
std::optional<Graph::Position> remove_if_trivial(Graph& graph, Node& node) {
  Value* output = node.output();
  if (node.origins.empty() || node.outputs().size() != 1 || !output || node.inputs().empty() ||
      output->is_output()) {
    return {};
  }
  if (output->facts.constant && std::ranges::all_of(node.inputs(), is_literal)) {
    output->initializer = output->facts.constant;
    return graph.erase(node);
  }
  const auto is_capture = [](const Use& use) { return use.operand >= use.node->inputs().size(); };
  if (node.is("Cast") && node.input(0) && std::ranges::none_of(output->uses(), is_capture) &&
      output->facts.type != ElementType::Undefined &&
      node.input(0)->facts.type == output->facts.type) {
    graph.redirect_uses(output, node.input(0));
    return graph.erase(node);
  }
  return {};
}

/// A function has no initializers.
void make_constant_nodes(Graph& body, int64_t opset) {
  for (const Value& value : body.values()) {
    if (!value.initializer) continue;
    Value* constant = body.find(value.name());
    const Attribute attribute{"value", std::exchange(constant->initializer, nullptr)};
    body.insert(body.begin(), {.op_type = "Constant", .attributes = {attribute}, .opset = opset},
                {}, {&constant, 1});
  }
}

/// One attempt to convert a model.
class Conversion {
 public:
  Conversion(const ModelDefinition& model, int64_t target) : target_(target), names_(model) {
    const auto is_weight = [&](const Value& input) {
      return input.initializer && model.header.ir_version < 4;
    };
    result_ = {.header = model.header, .graph = surgery::open_graph(model.graph, is_weight)};
    convert(result_.graph, model.graph, obstacles_);

    ModelHeader& header = result_.header;
    surgery::import_function_domains(header);
    set_default_opset(header.opsets, target);
    header.functions.clear();
    for (const FunctionPtr& function : model.header.functions) {
      if (FunctionPtr kept = converted(function)) header.functions.push_back(std::move(kept));
    }
    header.ir_version = lowest_ir_version(result_);
  }

  /// A line for each node that is in the way.
  const std::vector<std::string>& obstacles() const { return obstacles_.lines; }
  ModelDefinition result() && { return std::move(result_); }

 private:
  struct Obstacles {
    std::vector<std::string> lines;
    /// Whether a node had types that its operator lacks in the target.
    bool has_type_change = false;
  };

  void convert(Graph& graph, const Graph& original, Obstacles& obstacles) {
    for (auto position = graph.begin(); position != graph.end();) {
      // Its parts take its place, and all stand before the next of the graph's own nodes.
      const auto next = std::next(position);
      const std::string description = position->describe();
      const std::string op_type = position->op_type;
      std::vector<std::string> reasons;
      while (position != next) {
        try {
          position = advance(graph, position, obstacles);
        } catch (const Error& error) {
          if (error.code() == ErrorCode::OutOfMemory) throw;
          const std::string part = position->op_type == op_type
                                       ? ""
                                       : "it takes a " + printable(position->op_type) + ", and ";
          reasons.push_back(part + error.what());
          ++position;
        }
      }
      if (!reasons.empty()) obstacles.lines.push_back(description + ": " + reasons.front());
    }
    surgery::remove_leftovers(graph, original);
    for (Node& node : graph) node.origins.clear();
  }

  /// Converts the node, or replaces it. Returns the position of the next one to look at.
  Graph::Position advance(Graph& graph, Graph::Position position, Obstacles& obstacles) {
    Node& node = *position;
    if (node.function && !can_stay_call(node))
      return surgery::splice(graph, node, instantiate(*node.function, node), names_);
    surgery::infer_missing(node);
    if (const auto next = remove_if_trivial(graph, node)) return *next;

    surgery::edit_subgraphs(node, [&](Graph& subgraph) {
      convert(subgraph, surgery::open_graph(subgraph), obstacles);
    });
    if (node.function) {
      node.function = converted(node.function);
    } else if (node.domain.empty()) {
      obstacles.has_type_change |= opset::type_fault(node, target_).has_value();
      if (const std::optional<Graph> parts = opset::next_form(node, target_))
        return surgery::splice(graph, node, *parts, names_);
    }
    return std::next(position);
  }

  /// Whether the converted body, which was made without knowing any types, serves this call.
  bool can_stay_call(const Node& call) {
    if (!converted(call.function)) return false;
    const Graph instance = instantiate(*call.function, call);
    Graph trial = surgery::open_graph(instance);
    for (size_t i = 0; i < call.inputs().size(); ++i) {
      if (call.input(i)) trial.inputs()[i]->facts = call.input(i)->facts;
    }
    Obstacles obstacles;
    convert(trial, instance, obstacles);
    return obstacles.lines.empty() && !obstacles.has_type_change;
  }

  /// Null if that takes what only a call can tell, such as a rank or an attribute's value.
  FunctionPtr converted(const FunctionPtr& function) {
    if (target_ < kFirstOpsetWithFunctions) return nullptr;
    if (const auto found = functions_.find(function); found != functions_.end())
      return found->second;
    Graph body = surgery::open_graph(*function->body);
    Obstacles obstacles;
    convert(body, *function->body, obstacles);
    if (!obstacles.lines.empty()) return functions_[function] = nullptr;

    make_constant_nodes(body, target_);
    auto result = std::make_shared<Function>(*function);
    result->body = std::make_shared<Graph>(std::move(body));
    set_default_opset(result->opsets, target_);
    return functions_[function] = functions_[result] = result;
  }

  int64_t target_;
  surgery::Names names_;
  std::map<FunctionPtr, FunctionPtr> functions_;
  Obstacles obstacles_;
  ModelDefinition result_;
};

std::string nearest_working_opset(const ModelDefinition& model, int64_t target) {
  const int64_t source = imported_version(model.header.opsets, "");
  const int64_t direction = target < source ? 1 : -1;
  for (int64_t opset = target; opset != source && opset + direction >= oldest_opset();) {
    opset += direction;
    if (Conversion(model, opset).obstacles().empty()) {
      return fmt::format("the {} opset that works is {}", direction > 0 ? "lowest" : "highest",
                         opset);
    }
  }
  return "no nearer opset works either";
}

}  // namespace

ModelDefinition change_opset(const ModelDefinition& model, int64_t target) {
  if (target < oldest_opset() || target > newest_opset()) {
    fail(ErrorCode::InvalidArgument, "there is no converting to opset {}; choose one from {} to {}",
         target, oldest_opset(), newest_opset());
  }
  if (const int64_t source = imported_version(model.header.opsets, ""); source != 0)
    Schema::require_known_opset(source);

  Conversion conversion(model, target);
  if (conversion.obstacles().empty()) return std::move(conversion).result();
  fail(ErrorCode::Unsupported, "the model cannot be expressed in opset {}, and {}:\n  {}", target,
       nearest_working_opset(model, target), join(conversion.obstacles(), "\n  "));
}

}  // namespace kerf
