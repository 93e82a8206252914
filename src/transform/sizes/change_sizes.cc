#include "transform/sizes/change_sizes.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/text.h"
#include "format/value_info.h"
#include "graph/edit.h"
#include "graph/instantiate.h"
#include "passes/infer.h"
#include "passes/model_pass.h"
#include "passes/subgraphs.h"
#include "transform/declarations.h"
#include "transform/sizes/rules.h"

namespace kerf::sizes {
namespace {

constexpr auto kRules = std::to_array<std::pair<std::string_view, void (*)(Site&)>>({
    {"AveragePool", follow_pooling},
    {"Expand", follow_expand},
    {"Flatten", follow_flatten},
    {"Gather", follow_gather},
    {"MaxPool", follow_pooling},
    {"Reshape", follow_reshape},
    {"Resize", follow_resize},
    {"Slice", follow_slice},
});

/// Throws for a node that accepted the old sizes, and has this fault with the new ones.
[[noreturn]] void blame(const Node& node, const std::string& fault) {
  std::vector<std::string> constants;
  for (const Value* input : node.inputs()) {
    if (input && input->facts.constant) constants.push_back(describe(*input));
  }
  fail(ErrorCode::Unsupported, "the model cannot follow the new sizes: {}{}{}; {}", fault,
       constants.empty() ? "" : "; it reads ", join(constants, " and "), kRemedy);
}

/// Infers two graphs with the same nodes, and throws for a fault that only the second has.
void require_no_new_fault(const Graph& before, const Graph& after) {
  for (auto former = before.nodes().begin(); const Node& node : after.nodes()) {
    const bool was_faulty = infer_or_explain(*former++).has_value();
    if (const auto fault = infer_or_explain(node); fault && !was_faulty) blame(node, *fault);
  }
}

class Walk {
 public:
  explicit Walk(ModelHeader& header) : header_(header) {}

  Findings& findings() { return findings_; }

  /// The two have the same nodes, and their inputs and captures have their facts.
  void follow(const Graph& before, Graph& after) {
    Site site(after, findings_);
    for (size_t i = 0; i < after.inputs().size(); ++i)
      site.see(*before.inputs()[i], *after.inputs()[i]);
    for (size_t i = 0; i < after.captures().size(); ++i)
      site.see(*before.captures()[i], *after.captures()[i]);
    auto position = after.begin();
    for (const Node& former : before.nodes()) {
      site.move_to(position, former);
      // A node with a fault of its own, as in a branch that is not taken, is left as it is.
      if (infer_or_explain(former)) {
        infer_or_explain(site.node());
      } else {
        follow_node(site);
      }
      position = std::next(site.position());
    }
    site.finish();
  }

 private:
  void follow_node(Site& site) {
    follow_subgraphs(site);
    if (site.node().function) {
      follow_call(site);
    } else if (site.node().domain.empty() && site.node().input(0) && site.node().output()) {
      const auto* rule = std::ranges::find_if(
          kRules, [&](const auto& entry) { return entry.first == site.node().op_type; });
      (rule == kRules.end() ? follow_operands : rule->second)(site);
    }
    const Node& node = site.node();
    if (const auto fault = infer_or_explain(node)) blame(node, *fault);
    for (size_t i = 0; i < node.outputs().size(); ++i) {
      if (!node.output(i)) continue;
      const Value& former = *site.before().output(i);
      const std::optional<Dims>& dims = node.output(i)->facts.dims;
      if (dims && former.facts.dims && dims->size() != former.facts.dims->size()) {
        site.refuse(fmt::format("its result {} would go from {} to {}, with another rank",
                                quote(former.name()), format_dims(*former.facts.dims),
                                format_dims(*dims)));
      }
      site.see(former, *node.output(i));
    }
  }

  void follow_subgraphs(Site& site) {
    map_subgraphs(site.node(), [&](const Graph& /*source*/, const std::string& attribute) {
      Graph after = seeded_subgraph(site.node(), attribute);
      follow(seeded_subgraph(site.before(), attribute), after);
      return after;
    });
  }

  /// Other calls may pass other sizes, so a call whose body changes gets a function of its own.
  void follow_call(Site& site) {
    const auto seeded_body = [](const Node& call) {
      Graph body = instantiate(*call.function, call);
      seed_facts(body);
      for (size_t i = 0; i < call.inputs().size(); ++i) {
        if (call.input(i)) body.inputs()[i]->facts = call.input(i)->facts;
      }
      return body;
    };
    Node& call = site.node();
    Graph body = seeded_body(call);
    const size_t rewrites = findings_.rewritten.size();
    follow(seeded_body(site.before()), body);
    if (findings_.rewritten.size() == rewrites) return;
    call.op_type = fresh_function_name(call.op_type);
    call.attributes = {};
    call.other_fields.clear();
    call.function = header_.functions.emplace_back(
        std::make_shared<Function>(Function{.domain = call.function->domain,
                                            .name = call.op_type,
                                            .opsets = call.function->opsets,
                                            .defaults = {},
                                            .body = std::make_shared<Graph>(copy_of(body)),
                                            .other_fields = {}}));
  }

  std::string fresh_function_name(const std::string& stem) const {
    for (size_t number = header_.functions.size();; ++number) {
      std::string name = fmt::format("{}_{}", stem, number);
      const auto has_name = [&](const auto& function) { return function->name == name; };
      if (std::ranges::none_of(header_.functions, has_name)) return name;
    }
  }

  ModelHeader& header_;
  Findings findings_;
};

/// A copy whose inputs are declared with the plan's shapes, and with new sizes on these axes.
Graph with_inputs(const Graph& source, const SizePlan& plan, std::span<const ResizedAxis> resized) {
  Graph graph = copy_of(source);
  auto shapes = plan.shapes;
  for (const ResizedAxis& axis : resized) shapes.at(axis.input)[axis.axis] = axis.after;
  for (auto& [name, shape] : shapes) {
    TensorInfo info = declared_info(*graph.find(name));
    if (info.shape == shape) continue;
    info.shape = std::move(shape);
    set_declared(*graph.find(name), std::move(info));
  }
  seed_facts(graph);
  return graph;
}

/// Unnamed axes get the same unknown on both sides, so that they count as unchanged.
void share_open_axes(const Graph& before, const Graph& after, const SizePlan& plan) {
  for (const auto& [name, shape] : plan.shapes) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (!shape[axis].size)
        after.find(name)->facts.dims.value()[axis] = before.find(name)->facts.dims.value()[axis];
    }
  }
}

/// A symbol fits any constant, so only a number shows that an axis is really free. Returns one, or
/// throws for the first node that accepts none but the old size.
int64_t other_size(const Graph& graph, const SizePlan& plan, const ResizedAxis& tried) {
  const auto at_size = [&](int64_t size) {
    std::vector<ResizedAxis> axes = plan.resized;
    for (ResizedAxis& axis : axes) {
      if (!axis.after.size) axis.after = {axis.after == tried.after ? size : axis.before, ""};
    }
    return with_inputs(graph, plan, axes);
  };
  std::optional<Error> first_fault;
  for (const int64_t size : {std::max<int64_t>(2 * tried.before, 2), tried.before / 2}) {
    if (size == 0) continue;
    try {
      require_no_new_fault(at_size(tried.before), at_size(size));
      return size;
    } catch (const Error& fault) {
      if (!first_fault)
        first_fault = fault.within(fmt::format("with {} as {}", quote(tried.after.name), size));
    }
  }
  throw Error(first_fault.value());
}

}  // namespace

SizeChange change_sizes(const ModelDefinition& model, const SizePlan& plan) {
  ModelDefinition result{model.header, with_inputs(model.graph, plan, plan.resized)};
  Walk walk(result.header);
  if (plan.resized.empty()) {
    require_no_new_fault(with_inputs(model.graph, {}, {}), result.graph);
  } else {
    const Graph before = with_inputs(model.graph, plan, {});
    share_open_axes(before, result.graph, plan);
    forget_declared_sizes(result.graph);
    walk.follow(before, result.graph);
    // New constants need a place that is valid in functions, and in old IR versions.
    result = apply_to_graphs(result, [](Graph& /*graph*/, const GraphPlace& /*place*/) {});
  }

  SizeChange change{.model = nullptr,
                    .rewritten = std::move(walk.findings().rewritten),
                    .doubtful = std::move(walk.findings().doubtful),
                    .other_sizes = {}};
  for (const ResizedAxis& axis : plan.resized) {
    if (!axis.after.size && !change.other_sizes.contains(axis.after.name))
      change.other_sizes[axis.after.name] = other_size(result.graph, plan, axis);
  }
  seed_facts(result.graph);
  declare_inferred(result.graph, Declare::Existing);
  change.model = std::make_shared<const ModelDefinition>(std::move(result));
  return change;
}

}  // namespace kerf::sizes
