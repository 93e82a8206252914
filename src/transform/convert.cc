#include "transform/convert.h"

#include "base/fail.h"
#include "graph/edit.h"
#include "passes/infer.h"
#include "passes/opset/change_opset.h"
#include "transform/declarations.h"
#include "transform/fp16.h"
#include "transform/replace_resize.h"
#include "transform/sizes/verify_sizes.h"
#include "transform/verify.h"

namespace kerf {
namespace {

bool halves(const ConvertOptions& options) { return options.fp16 || options.fp16_io; }

/// The steps after which the model takes the same inputs, and must give the same results.
ModelPtr rewritten(const ModelDefinition& source, const ConvertOptions& options,
                   ConvertReport& report) {
  ModelDefinition model{source.header, copy_of(source.graph)};
  if (options.replace_resize) model = replace_resizes(model, report);
  if (options.opset) model = change_opset(model, *options.opset);
  if (halves(options)) model = convert_to_fp16(model, options, report);
  if (options.infer_shapes) {
    seed_facts(model.graph);
    declare_inferred(model.graph, Declare::All);
  }
  for (const auto& [key, value] : options.metadata) set_metadata(model.header, key, value);
  if (options.external_data) model.header.has_external_data = options.external_data;
  return std::make_shared<const ModelDefinition>(std::move(model));
}

/// Whether rewritten() changes what is computed, as opposed to what is said about it.
bool changes_nodes(const ConvertOptions& options) {
  return options.replace_resize || options.opset || halves(options);
}

Verification verify_rewriting(const ModelPtr& before, const ModelPtr& after,
                              const ConvertOptions& options) {
  Change change{.result = "the converted model"};
  if (halves(options)) {
    change.remedy = options.fp16_io ? "leave the inputs and outputs float32"
                                    : "keep more layers with --keep-fp32";
    change.least_tolerance = kFp16Tolerance;
  }
  return verify_change(before, after, options.verify, change);
}

/// Sizes come first, since the other steps may rely on them.
ModelPtr resized_and_rewritten(const ModelPtr& model, const ConvertOptions& options,
                               ConvertReport& report) {
  const sizes::SizePlan plan = sizes::plan_sizes(*model, options);
  const sizes::SizeChange change = sizes::change_sizes(*model, plan);
  report.rewritten_constants = change.rewritten;
  report.doubtful_constants = change.doubtful;
  ModelPtr result = rewritten(*change.model, options, report);
  report.verification =
      sizes::verify_sizes(model, plan, change, options.verify, report.size_checks);
  if (!changes_nodes(options)) return result;

  const Verification rest = verify_rewriting(change.model, result, options);
  if (rest.difference)
    report.size_checks.emplace_back("The other changes keep the results of the resized model");
  report.verification = sizes::combined(report.verification, rest);
  return result;
}

}  // namespace

ModelPtr convert_model(const ModelPtr& model, const ConvertOptions& options,
                       ConvertReport& report) {
  if (!options.keep_fp32.empty() && !halves(options))
    fail(ErrorCode::InvalidArgument, "--keep-fp32 means nothing without --fp16; give that too");
  ModelPtr result;
  if (options.shapes.empty() && options.dynamic.empty()) {
    result = rewritten(*model, options, report);
    report.verification = verify_rewriting(model, result, options);
  } else {
    result = resized_and_rewritten(model, options, report);
  }
  const PipelineDefinition pipeline = PipelineDefinition::of(result);
  report.inputs = pipeline.input_infos();
  report.outputs = pipeline.output_infos();
  report.opset = imported_version(result->header.opsets, "");
  report.ir_version = result->header.ir_version;
  return result;
}

}  // namespace kerf
