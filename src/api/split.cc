#include "kerf/split.h"

#include "api/guard.h"
#include "split/extraction.h"
#include "split/merge.h"
#include "split/splitter.h"
#include "split/survey.h"
#include "transform/verify.h"

namespace kerf {

Split split(const Model& model, const SplitOptions& options) {
  return guarded([&] {
    SplitReport report;
    Pipeline pipeline(split_model(model.definition(), options, report));
    return Split{.pipeline = std::move(pipeline), .report = std::move(report)};
  });
}

ModelResult extract(const Model& model, const ExtractOptions& options) {
  return guarded([&] {
    Verification verification;
    const ModelPtr part = extract_model(model.definition(), options, verification);
    return ModelResult{Model(part), splitting::report_model(part, verification)};
  });
}

ModelResult merge(const Pipeline& pipeline, const VerifyOptions& verify) {
  return guarded([&] {
    const Model whole(std::make_shared<ModelDefinition>(merge_stages(*pipeline.definition())));
    const Verification verification = verify_change(
        pipeline.definition(), Pipeline(whole).definition(), verify,
        {.result = "the merged model", .original = "the pipeline", .tries_several_sizes = true});
    return ModelResult{whole, splitting::report_model(whole.definition(), verification)};
  });
}

Pipeline chain(const std::vector<Model>& stages, std::vector<std::string> inputs,
               std::vector<std::string> outputs) {
  return guarded([&] {
    const auto pipeline = std::make_shared<PipelineDefinition>(
        PipelineDefinition{std::move(inputs), std::move(outputs), {}});
    for (const Model& stage : stages) pipeline->stages.push_back(stage.definition());
    pipeline->check_connections();
    return Pipeline(pipeline);
  });
}

}  // namespace kerf
