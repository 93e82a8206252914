#include "split/splitter.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "compare/samples.h"
#include "split/given_shapes.h"
#include "split/stage_builder.h"
#include "split/stage_changes.h"
#include "split/stage_memory.h"
#include "split/strategies.h"
#include "split/survey.h"
#include "transform/fp16.h"
#include "transform/verify.h"

namespace kerf {
namespace splitting {
namespace {

void check_one_strategy(const SplitOptions& options) {
  std::vector<std::string> given;
  if (options.parts) given.emplace_back("a number of parts");
  if (!options.at.empty()) given.emplace_back("places to cut");
  if (!options.by_op.empty()) given.emplace_back("operators to cut by");
  if (!options.supported_ops.empty()) given.emplace_back("supported operators");
  if (!options.memory.empty()) given.emplace_back("sizes of memory");
  if (given.size() > 1)
    fail(ErrorCode::InvalidArgument, "{} are given; give one", join(given, " and "));
  if (options.balance != Balance::Compute && !given.empty() && !options.parts)
    fail(ErrorCode::InvalidArgument, "only a number of parts can be balanced; leave that out");
}

Cut choose_cut(const CutProblem& problem, const SplitOptions& options) {
  if (!options.at.empty()) return cut_at(problem, options.at);
  if (!options.by_op.empty()) return cut_by_operator(problem, options.by_op);
  if (!options.supported_ops.empty()) return cut_by_support(problem, options.supported_ops);
  if (!options.memory.empty()) return cut_by_memory(problem, options.memory, options.threads);
  const int parts = options.parts.value_or(2);
  if (parts < 1)
    fail(ErrorCode::InvalidArgument, "{} parts are asked for; ask for 1 or more", parts);
  return cut_evenly(problem, static_cast<size_t>(parts), options.balance);
}

/// What the cut and the options settle of each stage.
std::vector<StageReport> plan_stages(const CutProblem& problem, const Cut& cut,
                                     const SplitOptions& options) {
  std::vector<StageReport> stages(cut.stage_count);
  for (const Node* node : problem.nodes())
    stages[cut.assignment.at(node)].flops += problem.flops(node);
  for (size_t index = 0; index < cut.is_accelerated.size(); ++index)
    stages[index].device = cut.is_accelerated[index] ? "accelerator" : "host";
  for (StageReport& stage : stages) stage.is_fp16 = options.fp16_all;
  for (const int number : options.fp16) {
    if (number < 1 || number > std::ssize(stages)) {
      fail(ErrorCode::InvalidArgument, "there is no stage {} to make float16; give 1 to {}", number,
           stages.size());
    }
    stages[number - 1].is_fp16 = true;
  }
  return stages;
}

PipelineDefinition build_stages(const PipelineDefinition& whole, const CutProblem& problem,
                                const Cut& cut, std::span<const StageReport> plans,
                                std::span<const std::string> supported) {
  PipelineDefinition pipeline{whole.inputs, whole.outputs, {}};
  for (const Piece& piece : divide(problem.graph(), cut.assignment, cut.stage_count)) {
    const size_t index = pipeline.stages.size();
    ModelDefinition stage = build_stage(problem.model(), piece, fmt::format("_stage{}", index + 1));
    if (!cut.is_accelerated.empty()) {
      set_metadata(stage.header, kDeviceKey, plans[index].device);
      if (cut.is_accelerated[index]) store_unsupported_constants(stage, supported);
    }
    pipeline.stages.push_back(std::make_shared<const ModelDefinition>(std::move(stage)));
  }
  pipeline.check_connections();
  return pipeline;
}

/// Changes the stages as the options ask, and verifies the outcome against the whole.
PipelineDefinition change_and_verify(const PipelinePtr& whole, PipelineDefinition pipeline,
                                     const SplitOptions& options, SplitReport& report) {
  const VerifyOptions verify{options.verify, options.tolerance, options.samples, options.threads,
                             options.progress};
  const bool halves = std::ranges::any_of(report.stages, &StageReport::is_fp16);
  const Change change{
      .result = "the split",
      .remedy = halves ? "make fewer stages float16" : "cut elsewhere",
      .least_tolerance = halves ? kFp16Tolerance : 0,
      .optimization = halves || options.optimize ? OptimizationLevel::None : OptimizationLevel::All,
      .original = "the whole model",
      .tries_several_sizes = true};
  if (options.optimize) pipeline = optimize_stages(std::move(pipeline));

  // Later stages may magnify what a stage loses. Then it is held to a smaller share of the loss.
  constexpr double kLeastShare = 1.0 / 16;
  VerifyOptions for_stages = verify;
  for (double share = 1;; share /= 4) {
    for_stages.tolerance = share * options.tolerance.value_or(kFp16Tolerance);
    const auto changed = std::make_shared<const PipelineDefinition>(
        halve_stages(pipeline, for_stages, report.stages));
    try {
      const Verification verification = verify_change(whole, changed, verify, change);
      report.difference = verification.difference;
      report.unverified_because = verification.unverified_because;
      report.verified_shapes = verification.all_input_shapes;
      return *changed;
    } catch (const Error& error) {
      if (!halves || error.code() != ErrorCode::Mismatch || share <= kLeastShare) throw;
    }
  }
}

void describe_stage(const ModelPtr& stage, StageReport& report) {
  ModelReport contents = report_model(stage);
  report.nodes = contents.nodes;
  report.weight_bytes = contents.weight_bytes;
  report.inputs = std::move(contents.inputs);
  report.outputs = std::move(contents.outputs);
}

}  // namespace
}  // namespace splitting

PipelinePtr split_model(const ModelPtr& model, const SplitOptions& options, SplitReport& report) {
  using namespace splitting;
  check_one_strategy(options);
  const auto whole = std::make_shared<const PipelineDefinition>(PipelineDefinition::of(model));
  const Graph symbolic = infer_with_given_shapes(*model, options.output_shapes);
  report.input_shapes = cost_shapes(*whole, options.samples);
  const Graph sized = infer_with_given_shapes(*model, options.output_shapes, report.input_shapes);
  const CutProblem problem(*model, symbolic, sized);
  const Cut cut = choose_cut(problem, options);
  report.stages = plan_stages(problem, cut, options);

  PipelineDefinition pipeline = change_and_verify(
      whole, build_stages(*whole, problem, cut, report.stages, options.supported_ops), options,
      report);
  if (options.drops_first_stage) {
    pipeline = drop_first_stage(pipeline);
    report.stages.erase(report.stages.begin());
  }
  // Only now, since random nodes are matched by their names in the verification.
  if (!options.keeps_node_names) pipeline = number_nodes(std::move(pipeline));

  for (size_t index = 0; index < pipeline.stages.size(); ++index) {
    const ModelPtr& stage = pipeline.stages[index];
    describe_stage(stage, report.stages[index]);
    if (options.surveys || !options.memory.empty())
      report.stages[index].predicted_bytes = stage_memory(*stage, sized, options.threads);
  }
  if (options.surveys) report.cut_points = best_cut_points(problem);
  if (options.surveys && !options.verify) report.unverified_because = "a dry run runs nothing";
  return std::make_shared<const PipelineDefinition>(std::move(pipeline));
}

}  // namespace kerf
