#include "report/view/model_page.h"

#include <unordered_map>
#include <unordered_set>

#include "base/fail.h"
#include "base/text.h"
#include "compare/samples.h"
#include "passes/infer.h"
#include "report/inferred_copy.h"
#include "report/summary.h"
#include "report/view/descriptions.h"
#include "report/weight_list.h"
#include "split/cut_problem.h"

namespace kerf::viewing {
namespace {

/// Functions that call each other twice unfold exponentially. Beyond this, calls stay closed.
constexpr size_t kMostUnfoldedNodes = 200'000;

using Shapes = std::map<std::string, Shape>;

/// A copy of `source` with facts, or `source` itself if it is too faulty for that.
template <typename Infer>
GraphPtr with_facts(const GraphPtr& source, const Infer& infer) {
  try {
    GraphPtr copy = std::make_shared<const Graph>(infer());
    return copy->nodes().size() == source->nodes().size() ? copy : source;
  } catch (const Error&) {
    return source;
  }
}

std::vector<GraphPtr> inferred_stages(const PipelineDefinition& pipeline, const Shapes& shapes) {
  std::vector<GraphPtr> graphs;
  try {
    for (Graph& graph : pipeline.infer_stages(shapes))
      graphs.push_back(std::make_shared<const Graph>(std::move(graph)));
  } catch (const Error&) {
    for (const ModelPtr& stage : pipeline.stages)
      graphs.push_back(
          with_facts({stage, &stage->graph}, [&] { return inferred_copy(stage->graph); }));
  }
  return graphs;
}

/// One graph three times, with the same nodes in the same order.
struct GraphForms {
  /// The model's own, which has no facts.
  const Graph& source;
  /// With symbols for open sizes.
  GraphPtr shown;
  /// At the sample sizes.
  GraphPtr sized;
  /// As in WeightInfo.
  std::string scope;
  /// The page's tensors by their names here. Those that come from outside are put in beforehand.
  std::unordered_map<std::string, size_t> tensors = {};
};

class PageBuilder {
 public:
  explicit PageBuilder(PageData& page) : page_(page) {}

  size_t add_graph(GraphForms& forms, const std::string& name) {
    PageGraph graph{.name = name};
    for (const Value* input : forms.shown->inputs()) {
      const auto& captures = forms.source.captures();
      const auto is_this = [&](const Value* capture) { return capture->name() == input->name(); };
      if (!input->initializer && std::ranges::none_of(captures, is_this))
        graph.inputs.push_back(tensor(forms, *input));
    }
    auto shown = forms.shown->nodes().begin();
    auto sized = forms.sized->nodes().begin();
    for (const Node& source : forms.source.nodes())
      graph.nodes.push_back(add_node(forms, source, *shown++, *sized++));
    graph.outputs = tensors(forms, forms.shown->outputs());
    page_.graphs.push_back(std::move(graph));
    return page_.graphs.size() - 1;
  }

  size_t tensor(GraphForms& forms, const Value& shown) {
    const auto [found, is_new] = forms.tensors.emplace(shown.name(), page_.tensors.size());
    if (is_new) {
      const Value* sized = forms.sized->find(shown.name());
      page_.tensors.push_back(describe_tensor(shown, sized ? *sized : shown));
      page_.tensors.back().scope = forms.scope;
    }
    return found->second;
  }

 private:
  std::vector<size_t> tensors(GraphForms& forms, std::span<Value* const> values) {
    std::vector<size_t> indices;
    for (const Value* value : values) {
      if (value) indices.push_back(tensor(forms, *value));
    }
    return indices;
  }

  size_t add_node(GraphForms& forms, const Node& source, const Node& shown, const Node& sized) {
    PageNode node = describe_node(source, sized);
    for (size_t i = 0; i < shown.inputs().size(); ++i) {
      if (shown.input(i))
        node.inputs.push_back({role_of_input(shown, i), tensor(forms, *shown.input(i))});
    }
    node.captures = tensors(forms, shown.captures());
    node.outputs = tensors(forms, shown.outputs());
    if (!shown.function) {
      node.bodies = add_subgraphs(forms, source, shown, sized);
    } else if (page_.nodes.size() < kMostUnfoldedNodes) {
      node.bodies = {add_function_body(forms, shown, sized)};
    }
    page_.nodes.push_back(std::move(node));
    return page_.nodes.size() - 1;
  }

  std::vector<size_t> add_subgraphs(GraphForms& outer, const Node& source, const Node& shown,
                                    const Node& sized) {
    std::vector<size_t> bodies;
    size_t next_capture = 0;
    for (const Attribute& attribute : shown.attributes) {
      const auto* graph = std::get_if<GraphPtr>(&attribute.value);
      if (!graph) continue;
      const std::string& name = attribute.name;
      // Within a function the graph is a copy, or has been passed in by the caller.
      const Attribute* original = source.attributes.lookup(name);
      const auto* own = original ? std::get_if<GraphPtr>(&original->value) : nullptr;
      const bool is_same = own && (*own)->nodes().size() == (*graph)->nodes().size();
      if (!is_same) page_.kept_graphs.push_back(*graph);
      GraphForms inner{.source = is_same ? **own : **graph,
                       .shown = with_facts(*graph, [&] { return inferred_subgraph(shown, name); }),
                       .sized = with_facts(*graph, [&] { return inferred_subgraph(sized, name); }),
                       .scope = scope_of(outer.scope, source, name)};
      for (const Value* capture : (*graph)->captures())
        inner.tensors[capture->name()] = tensor(outer, *shown.captures()[next_capture++]);
      bodies.push_back(add_graph(inner, name));
    }
    return bodies;
  }

  /// The body's inputs and outputs are the very tensors of the call.
  size_t add_function_body(GraphForms& outer, const Node& shown, const Node& sized) {
    const GraphPtr& body = shown.function->body;
    GraphForms inner{.source = *body,
                     .shown = with_facts(body, [&] { return inferred_parts(shown, Hints::Used); }),
                     .sized = with_facts(body, [&] { return inferred_parts(sized, Hints::Used); }),
                     .scope = scope_of(*shown.function)};
    const auto bind = [&](std::span<Value* const> formal, std::span<Value* const> actual) {
      for (size_t i = 0; i < std::min(formal.size(), actual.size()); ++i) {
        if (formal[i] && actual[i])
          inner.tensors.emplace(formal[i]->name(), tensor(outer, *actual[i]));
      }
    };
    bind(inner.shown->inputs(), shown.inputs());
    bind(inner.shown->outputs(), shown.outputs());
    return add_graph(inner, shown.function->name);
  }

  PageData& page_;
};

/// Tells the page what the splitter would do with each node and result of a main graph.
void mark_cut_places(const Graph& shown, const PageGraph& graph, PageData& page) {
  const std::vector<const Node*> varying = splitting::varying_nodes(shown, shown.outputs());
  const std::unordered_set<const Node*> placed(varying.begin(), varying.end());
  auto index = graph.nodes.begin();
  for (const Node& node : shown.nodes()) {
    PageNode& described = page.nodes[*index++];
    described.is_placed = placed.contains(&node);
    if (!described.is_placed) continue;
    for (const size_t output : described.outputs) {
      PageTensor& tensor = page.tensors[output];
      tensor.is_cut_place = true;
      tensor.can_cross = splitting::can_cross(*shown.find(tensor.name));
    }
  }
}

std::vector<Property> properties_of(const PipelineDefinition& pipeline) {
  const ModelInfo info = info_of(*pipeline.stages.front());
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : info.opsets)
    opsets.push_back(fmt::format("{} {}", domain.empty() ? "ai.onnx" : domain, version));
  std::vector<Property> properties = {
      {"graph", info.graph_name},
      {"producer",
       info.producer_name.empty() ? "" : info.producer_name + " " + info.producer_version},
      {"IR version", std::to_string(info.ir_version)},
      {"opsets", join(opsets, ", ")},
      {"domain", info.domain},
      {"version", info.version == 0 ? "" : std::to_string(info.version)},
      {"description", info.description}};
  std::erase_if(properties, [](const Property& property) { return property.second.empty(); });
  properties.insert(properties.end(), info.metadata.begin(), info.metadata.end());
  return properties;
}

}  // namespace

PageData describe_pipeline(const PipelineDefinition& pipeline, const SampleOptions& samples) {
  const Shapes shapes = cost_shapes(pipeline, samples);
  const std::vector<GraphPtr> sized = inferred_stages(pipeline, shapes);
  const bool is_sized_by_user = gives_sizes(samples);
  const std::vector<GraphPtr> shown = is_sized_by_user ? sized : inferred_stages(pipeline, {});

  PageData page;
  page.properties = properties_of(pipeline);
  PageBuilder builder(page);
  std::unordered_map<std::string, size_t> passed;
  for (size_t i = 0; i < pipeline.stages.size(); ++i) {
    const Graph& source = pipeline.stages[i]->graph;
    GraphForms forms{.source = source, .shown = shown[i], .sized = sized[i], .scope = ""};
    for (const Value* input : source.inputs()) {
      if (passed.contains(input->name())) forms.tensors[input->name()] = passed.at(input->name());
    }
    page.stages.push_back(builder.add_graph(forms, source.name));
    const PageGraph& graph = page.graphs[page.stages.back()];
    for (const size_t input : graph.inputs) {
      if (passed.emplace(page.tensors[input].name, input).second) page.inputs.push_back(input);
    }
    for (const size_t output : graph.outputs) passed[page.tensors[output].name] = output;
  }
  for (const std::string& name : pipeline.outputs) page.outputs.push_back(passed.at(name));
  if (pipeline.stages.size() == 1) mark_cut_places(*shown[0], page.graphs[page.stages[0]], page);
  return page;
}

std::string title_of(const PipelineDefinition& pipeline, const std::filesystem::path& path) {
  const ModelDefinition& first = *pipeline.stages.front();
  std::filesystem::path file =
      path.empty() ? first.header.source : absolute(path).lexically_normal();
  const bool is_in_folder =
      path.empty() ? pipeline.stages.size() > 1 : file.filename() == "pipeline.json";
  if (is_in_folder || !file.has_filename()) file = file.parent_path();
  if (file.has_filename()) return file.filename().string();
  return first.graph.name.empty() ? "model" : first.graph.name;
}

}  // namespace kerf::viewing
