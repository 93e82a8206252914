#pragma once

#include "kerf/sample_options.h"
#include "pipeline/pipeline.h"
#include "report/view/page_data.h"

namespace kerf::viewing {

/// Every node and tensor with its shapes and costs, those in subgraphs and in each call of a
/// function too. The model may be faulty. It reads none of the large weights.
PageData describe_pipeline(const PipelineDefinition& pipeline, const SampleOptions& samples);

/// The name of the file or folder at `path`, or if that is empty, whatever else names the model.
std::string title_of(const PipelineDefinition& pipeline, const std::filesystem::path& path = {});

}  // namespace kerf::viewing
