#include "transform/convert.h"

#include "graph/edit.h"
#include "passes/infer.h"
#include "transform/declarations.h"
#include "transform/replace_resize.h"
#include "transform/sizes/verify_sizes.h"
#include "transform/verify.h"

namespace kerf {
namespace {

/// The steps after which the model takes the same inputs, and must give the same results.
ModelPtr rewritten(const ModelDefinition& source, const ConvertOptions& options,
                   ConvertReport& report) {
  ModelDefinition model{source.header, copy_of(source.graph)};
  if (options.replace_resize) model = replace_resizes(model, report);
  if (options.infer_shapes) {
    seed_facts(model.graph);
    declare_inferred(model.graph, Declare::All);
  }
  for (const auto& [key, value] : options.metadata) set_metadata(model.header, key, value);
  if (options.external_data) model.header.has_external_data = options.external_data;
  return std::make_shared<const ModelDefinition>(std::move(model));
}

/// Whether rewritten() changes what is computed, as opposed to what is said about it.
bool changes_nodes(const ConvertOptions& options) { return options.replace_resize; }

Verification verify_rewriting(const ModelPtr& before, const ModelPtr& after,
                              const ConvertOptions& options) {
  return verify_change(before, after, options.verify, {.result = "the converted model"});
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
  return result;
}

}  // namespace kerf
