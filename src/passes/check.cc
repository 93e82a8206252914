#include "passes/check.h"

#include <algorithm>

#include "base/stop.h"
#include "base/text.h"
#include "format/value_info.h"
#include "ops/bound_operator.h"
#include "ops/schema.h"
#include "ops/versions.h"
#include "passes/expand.h"
#include "passes/infer.h"
#include "passes/subgraphs.h"
#include "tensor/types.h"

namespace kerf {
namespace {

using Culprits = std::vector<FaultyNode>;

/// Adds the user's nodes that this one stands for.
void add_culprit(const Node& node, Culprits& culprits) {
  const bool is_original = node.origins.empty() && node.output();
  for (std::string& label : node.original_labels())
    culprits.push_back({std::move(label), is_original ? node.output()->name() : "", ""});
}

Culprits culprits_of(const Node& node) {
  Culprits culprits;
  add_culprit(node, culprits);
  return culprits;
}

void blame(Culprits culprits, const std::string& message, CheckReport& report) {
  for (FaultyNode& culprit : culprits) {
    culprit.message = message;
    report.faulty_nodes.push_back(std::move(culprit));
  }
}

void note(const Error& error, CheckReport& report, Culprits culprits = {}) {
  Stop::rethrow();
  (error.code() == ErrorCode::Unsupported ? report.warnings : report.errors)
      .emplace_back(error.what());
  report.will_run = false;
  blame(std::move(culprits), error.what(), report);
}

class Checker {
 public:
  explicit Checker(CheckReport& report) : report_(report) {}

  void check(const ModelDefinition& model) {
    check_versions(model.header);
    for (const Value* input : model.required_inputs()) {
      const TensorInfo info = declared_info(*input);
      if (info.type == ElementType::Undefined) {
        error(fmt::format("the input {} has no type; declare it", quote(info.name)));
      } else if (!info.shape && has_elements(info.type)) {
        report_.warnings.push_back(fmt::format(
            "the input {} has no shape, which other tools demand; declare one", quote(info.name)));
      }
    }
    if (model.graph.outputs().empty()) error("the model has no outputs; export it again");
    std::vector<std::string> negative;
    for (const Value& value : model.graph.values()) {
      if (value.declaration && has_negative_size(*value.declaration))
        negative.push_back(value.name());
    }
    warn_about(negative,
               "declared with a size of -1, which is taken as open; name the axis instead");

    Graph graph = seeded_copy(model.graph);
    check_graph(graph);
    for (const auto& [name, culprits] : unknown_) {
      std::vector<std::string> labels;
      for (const FaultyNode& culprit : culprits) labels.push_back(culprit.label);
      note(Error(ErrorCode::Unsupported, fmt::format("Kerf has no operator {}, as in {}; export "
                                                     "the model without it, or register your own",
                                                     name, quote_list(labels))),
           report_, culprits);
    }
    warn_about(
        stale_,
        "declared with another shape than the computed one, which wins; infer the shapes again",
        stale_producers_);
  }

 private:
  void error(const std::string& message, Culprits culprits = {}) {
    note(Error(ErrorCode::InvalidModel, message), report_, std::move(culprits));
  }

  void warn_about(const std::vector<std::string>& names, std::string_view predicate,
                  Culprits culprits = {}) {
    if (names.empty()) return;
    report_.warnings.push_back(
        fmt::format("{} {} {}", quote_list(names), names.size() == 1 ? "is" : "are", predicate));
    blame(std::move(culprits), report_.warnings.back(), report_);
  }

  void check_versions(const ModelHeader& header) {
    if (header.ir_version < 1) {
      report_.warnings.emplace_back(
          "the model states no IR version, which other tools demand; export it again");
    } else if (header.ir_version > newest_ir_version()) {
      report_.warnings.push_back(fmt::format(
          "IR version {} is newer than the {} that Kerf knows; what it adds is kept but not used",
          header.ir_version, newest_ir_version()));
    }
    try {
      if (const int64_t opset = imported_version(header.opsets, ""))
        Schema::require_known_opset(opset);
    } catch (const Error& fault) {
      note(fault, report_);
      knows_opset_ = false;
    }
  }

  void check_graph(const Graph& graph) {
    std::map<std::string, int> name_counts;
    std::vector<std::string> repeated;
    for (const Node& node : graph.nodes()) {
      if (!node.name.empty() && node.origins.empty() && ++name_counts[node.name] == 2)
        repeated.push_back(node.name);
      check_node(node);
      for (const Value* output : node.outputs()) {
        if (output && output->declaration) check_declaration(*output);
      }
    }
    Culprits namesakes;
    for (const std::string& name : repeated) namesakes.push_back({name, "", ""});
    warn_about(repeated, "the name of several nodes, so messages about them are ambiguous",
               std::move(namesakes));
  }

  void check_node(const Node& node) {
    if (node.opset == 0 && !node.function) {
      error(fmt::format("{}: the model does not import its domain {}; add that to its opsets",
                        node.describe(), quote(node.domain)),
            culprits_of(node));
      return;
    }
    if (!knows_opset_ && node.domain.empty()) return;
    try {
      if (!BoundOperator::exists_for(node)) {
        add_culprit(
            node,
            unknown_[quote(node.domain.empty() ? node.op_type : node.domain + "." + node.op_type)]);
        if (const Schema* schema = Schema::find(node))
          with_context([&] { return node.describe(); }, [&] { schema->check(node); });
      } else {
        infer_node(node, Hints::Ignored);
      }
    } catch (const Error& fault) {
      note(fault, report_, culprits_of(node));
    }
    for (const Attribute& attribute : node.attributes) {
      if (!std::holds_alternative<GraphPtr>(attribute.value)) continue;
      // A branch need not suit the shapes on which it is not taken, so it is checked without any.
      const Graph subgraph = standalone_subgraph(node, attribute.name, {});
      for (Value* input : subgraph.inputs()) {
        const ElementType type = input->facts.type == ElementType::Undefined
                                     ? Facts::of(declared_info(*input)).type
                                     : input->facts.type;
        if (!input->initializer) input->facts = {.type = type};
      }
      check_graph(subgraph);
    }
  }

  void check_declaration(const Value& value) {
    const Facts declared = Facts::of(value.declaration->info);
    const Facts& computed = value.facts;
    if (declared.type != ElementType::Undefined && computed.type != ElementType::Undefined &&
        declared.type != computed.type) {
      report_.errors.push_back(fmt::format(
          "{} is declared as {}, but {} gives {}; mend the declaration", quote(value.name()),
          declared.describe(), value.producer()->describe(), computed.describe()));
      blame(culprits_of(*value.producer()), report_.errors.back(), report_);
    } else if (declared.dims && computed.dims && !may_match(*declared.dims, *computed.dims)) {
      stale_.push_back(value.name());
      add_culprit(*value.producer(), stale_producers_);
    }
  }

  CheckReport& report_;
  bool knows_opset_ = true;
  /// The nodes of each operator that Kerf lacks.
  std::map<std::string, Culprits> unknown_;
  std::vector<std::string> stale_;
  Culprits stale_producers_;
};

/// Prepares the node's kernel as if its weights were inputs, so that none is read or packed.
void try_preparing(const Node& node) {
  const BoundOperator op(node);
  std::vector<Facts> facts(node.inputs().size());
  std::vector<const Facts*> inputs = input_facts(node);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    const bool is_shaping = op->traits().shaping.contains(i);
    if (!inputs[i]->shape() || !has_elements(inputs[i]->type) ||
        (is_shaping && !inputs[i]->constant))
      return;
    if (!is_shaping) inputs[i] = &(facts[i] = {.type = inputs[i]->type, .dims = inputs[i]->dims});
  }
  if (op->traits().data_dependent || inputs.empty()) return;
  const std::vector<Result> results = op.results(op.infer(inputs));
  WeightStore weights;
  Preparation preparation(inputs, {}, results, weights, 1);
  op.prepare(preparation);
}

}  // namespace

void check_model(const ModelDefinition& model, CheckReport& report) {
  Checker(report).check(model);
}

void check_kernels(Graph graph, CheckReport& report) {
  const auto attempt = [&](const Node* node, const auto& work) {
    try {
      work();
      return true;
    } catch (const Error& fault) {
      // Any other fault may come from the made-up sizes.
      if (fault.code() == ErrorCode::Unsupported)
        note(fault, report, node ? culprits_of(*node) : Culprits());
      return false;
    }
  };
  if (!attempt(nullptr, [&] { expand_composites(graph); })) return;
  for (const Node& node : graph.nodes()) attempt(&node, [&] { try_preparing(node); });
}

}  // namespace kerf
