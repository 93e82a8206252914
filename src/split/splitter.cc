#include "split/splitter.h"

#include <algorithm>

#include "base/fail.h"
#include "compare/samples.h"
#include "passes/cost.h"
#include "split/strategies.h"
#include "tensor/types.h"
#include "transform/verify.h"

namespace kerf {
namespace {

/// Large enough for attention and for strided layers to weigh what they do in use.
constexpr SizePreference kCostSizes = {.batch = 1, .least = 128};

Cut choose_cut(const CutProblem& problem, const SplitOptions& options) {
  if (options.parts && !options.at.empty()) {
    fail(ErrorCode::InvalidArgument,
         "both a number of parts and places to cut are given; give one");
  }
  if (!options.at.empty()) return cut_at(problem, options.at);
  const int parts = options.parts.value_or(2);
  if (parts < 1)
    fail(ErrorCode::InvalidArgument, "{} parts are asked for; ask for 1 or more", parts);
  return cut_evenly(problem, static_cast<size_t>(parts));
}

/// Costs are only estimates, so a model whose sizes cannot be guessed is weighed without them.
std::map<std::string, Shape> cost_shapes(const PipelineDefinition& whole,
                                         const SampleOptions& options) {
  try {
    return choose_shapes(whole, options, kCostSizes);
  } catch (const Error&) {
    if (!options.given.empty() || !options.shapes.empty() || !options.dims.empty()) throw;
    return {};
  }
}

bool contradicts(const TensorInfo& declared, const Facts& facts) {
  const Facts hint = Facts::of(declared);
  return (hint.type != ElementType::Undefined && hint.type != facts.type) ||
         (hint.dims && facts.dims &&
          !std::ranges::equal(*hint.dims, *facts.dims, std::not_fn(differ)));
}

/// Gives a stage's value the declaration that it needs there.
void declare(Value& value, const Value& original) {
  if (original.is_input()) return;
  const bool is_boundary = value.is_input() || value.is_output();
  const bool is_stale = value.declaration && contradicts(value.declaration->info, value.facts);
  if (!is_boundary) {
    if (is_stale) value.declaration.reset();
    return;
  }
  if (original.is_output() && !is_stale && !value.is_input()) return;
  if (!can_cross(value)) {
    fail(ErrorCode::Unsupported,
         "the tensor {} would cross a cut, but its type and rank are unknown; cut elsewhere, or "
         "declare it in the model",
         quote(value.name()));
  }
  if (has_elements(value.facts.type) || !value.declaration)
    value.declaration = {.info = value.facts.to_info(value.name())};
}

ModelPtr build_stage(const ModelDefinition& model, const Piece& piece, size_t number) {
  auto stage = std::make_shared<ModelDefinition>(
      ModelDefinition{model.header, extract(piece.nodes, piece.inputs, piece.outputs)});
  Graph& graph = stage->graph;
  graph.name = fmt::format("{}_stage{}", model.graph.name, number);
  for (const Value& entry : graph.values()) {
    Value& value = *graph.find(entry.name());
    const Value& original = *model.graph.find(value.name());
    declare(value, original);
    // It stays overridable, and IR version 3 demands it.
    if (value.initializer && original.is_input()) graph.add_input(&value);
    value.facts = {};
  }
  return stage;
}

StageReport report_stage(const ModelPtr& stage, const Piece& piece, const CutProblem& problem,
                         const Cut& cut) {
  StageReport report;
  report.nodes = piece.nodes.size();
  for (const Node* node : piece.nodes)
    report.flops += cut.assignment.contains(node) ? problem.flops(node) : 0;
  for (const WeightPtr& weight : weights_of(stage->graph))
    report.weight_bytes += static_cast<double>(weight->byte_size());
  const PipelineDefinition alone = PipelineDefinition::of(stage);
  report.inputs = alone.input_infos();
  report.outputs = alone.output_infos();
  return report;
}

}  // namespace

PipelinePtr split_model(const ModelPtr& model, const SplitOptions& options, SplitReport& report) {
  const auto whole = std::make_shared<const PipelineDefinition>(PipelineDefinition::of(model));
  const std::vector<Graph> symbolic = whole->infer_stages();
  report.input_shapes = cost_shapes(*whole, options.samples);
  const std::vector<Graph> sized = whole->infer_stages(report.input_shapes);
  const CutProblem problem(symbolic[0], sized[0]);
  const Cut cut = choose_cut(problem, options);

  auto pipeline =
      std::make_shared<PipelineDefinition>(PipelineDefinition{whole->inputs, whole->outputs, {}});
  for (const Piece& piece : divide(symbolic[0], cut.assignment, cut.stage_count)) {
    pipeline->stages.push_back(build_stage(*model, piece, pipeline->stages.size() + 1));
    report.stages.push_back(report_stage(pipeline->stages.back(), piece, problem, cut));
  }
  pipeline->check_connections();

  const Verification verification = verify_change(
      whole, pipeline, {options.verify, options.tolerance, options.samples, options.threads},
      {.result = "the split",
       .remedy = "cut elsewhere",
       .optimization = OptimizationLevel::All,
       .original = "the whole model"});
  report.difference = verification.difference;
  report.unverified_because = verification.unverified_because;
  return pipeline;
}

}  // namespace kerf
