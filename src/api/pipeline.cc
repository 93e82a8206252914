#include "kerf/pipeline.h"

#include "api/guard.h"
#include "compare/samples.h"
#include "integrity/trusted_files.h"
#include "pipeline/pipeline_file.h"
#include "report/partition_summary.h"
#include "report/prediction.h"
#include "report/summary.h"
#include "session/session_state.h"

namespace kerf {

Pipeline::Pipeline(const Model& model)
    : definition_(
          std::make_shared<const PipelineDefinition>(PipelineDefinition::of(model.definition()))) {}

Pipeline Pipeline::open(const std::filesystem::path& path) { return open(path, {}); }

Pipeline Pipeline::open(const std::filesystem::path& path, const OpenOptions& options) {
  return guarded([&] {
    const TrustedFiles files = trusted_files(path, options.trust);
    return Pipeline(std::make_shared<const PipelineDefinition>(
        open_pipeline(files.main, options.checks_digests, files.source)));
  });
}

std::vector<Model> Pipeline::stages() const {
  return {definition_->stages.begin(), definition_->stages.end()};
}

std::vector<TensorInfo> Pipeline::inputs() const { return definition_->input_infos(); }

std::vector<TensorInfo> Pipeline::outputs() const { return definition_->output_infos(); }

ModelSummary summarize(const Pipeline& model, const SummaryOptions& options) {
  return guarded([&] {
    ModelSummary summary = summarize_pipeline(*model.definition(), options.samples,
                                              options.lists_nodes, options.weights);
    if (!options.session.providers.empty()) {
      const EngineOptions engine = choose_engine_options(*model.definition(), options.session,
                                                         NarrowResults::KeptWide, summary.warnings);
      summary.partition = summarize_partition(*model.definition(), engine, summary.input_shapes);
      if (engine.providers.size() > 1) {
        summary.unpredicted_because = "only the CPU's is predicted";
        return summary;
      }
    }
    if (!summary.flops) {
      summary.unpredicted_because = "the inputs' sizes are open";
      return summary;
    }
    summary.memory = predict_memory(model.definition(), options.session, summary.input_shapes,
                                    summary.unpredicted_because);
    return summary;
  });
}

TensorMap sample_inputs(const Pipeline& model, const SampleOptions& options) {
  return guarded([&] { return make_samples(*model.definition(), options); });
}

}  // namespace kerf
