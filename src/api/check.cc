#include "kerf/check.h"

#include <algorithm>
#include "api/guard.h"
#include "compare/samples.h"
#include "format/onnx_reader.h"
#include "integrity/expectations.h"
#include "integrity/seal.h"
#include "integrity/trusted_files.h"
#include "passes/check.h"
#include "passes/infer.h"
#include "pipeline/manifest.h"
#include "pipeline/pipeline_file.h"

namespace kerf {
namespace {

/// None if they cannot be guessed. Kernels are then tried only where the sizes are fixed.
std::map<std::string, Shape> sample_shapes(const ModelPtr& model) {
  try {
    return choose_shapes(PipelineDefinition::of(model), {});
  } catch (const Error&) {
    return {};
  }
}

void check_stage(const ModelPtr& model, CheckReport& report) {
  check_model(*model, report);
  if (!report.will_run) return;
  Graph graph = seeded_copy(model->graph);
  for (const auto& [name, shape] : sample_shapes(model))
    graph.find(name)->facts.dims = to_dims(shape);
  check_kernels(std::move(graph), report);
}

void check_files(const TrustedFiles& files, CheckReport& report) {
  if (names_pipeline(files.main)) {
    const PipelineDefinition pipeline = open_pipeline(files.main, false, files.source);
    for (const ModelPtr& stage : pipeline.stages) check_stage(stage, report);
    return;
  }
  ReadingFaults faults;
  const auto model =
      std::make_shared<const ModelDefinition>(read_onnx(files.main, &faults, files.source));
  report = {
      .errors = faults.errors, .warnings = faults.warnings, .will_run = faults.errors.empty()};
  if (faults.has_order) check_stage(model, report);
}

void check_seal_if_any(const std::filesystem::path& path, CheckReport& report) {
  std::error_code absent;
  const bool is_folder = std::filesystem::is_directory(path, absent);
  if (!find_seal(is_folder ? path / Manifest::kFileName : path)) return;
  std::ranges::move(check_seal(path, {}).warnings, std::back_inserter(report.warnings));
}

}  // namespace

CheckReport check(const Pipeline& model) {
  return guarded([&] {
    CheckReport report;
    for (const ModelPtr& stage : model.definition()->stages) check_stage(stage, report);
    return report;
  });
}

CheckReport check(const std::filesystem::path& path) {
  return guarded([&] {
    CheckReport report;
    const auto note_errors = [&](const auto& work) {
      try {
        work();
      } catch (const Error& error) {
        if (!std::filesystem::exists(path)) throw;
        report.errors.emplace_back(error.what());
        report.will_run = false;
      }
    };
    note_errors([&] { check_files(trusted_files(path, {}), report); });
    note_errors([&] { check_seal_if_any(path, report); });
    return report;
  });
}

}  // namespace kerf
