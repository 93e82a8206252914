#include "kerf/check.h"

#include <algorithm>

#include "api/checking.h"
#include "api/guard.h"
#include "base/function_ref.h"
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

/// An Error of `work` goes into the report, unless there is no such file.
void note_errors(const std::filesystem::path& path, CheckReport& report, FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error& error) {
    if (!std::filesystem::exists(path)) throw;
    report.errors.emplace_back(error.what());
    report.will_run = false;
  }
}

void check_seal_if_any(const std::filesystem::path& path, CheckReport& report) {
  note_errors(path, report, [&] {
    std::error_code absent;
    const bool is_folder = std::filesystem::is_directory(path, absent);
    if (!find_seal(is_folder ? path / Manifest::kFileName : path)) return;
    std::ranges::move(check_seal(path, {}).warnings, std::back_inserter(report.warnings));
  });
}

}  // namespace

SuspectModel read_despite_faults(const std::filesystem::path& path, const Trust& trust) {
  const TrustedFiles files = trusted_files(path, trust);
  SuspectModel model;
  if (names_pipeline(files.main)) {
    model.pipeline = open_pipeline(files.main, false, files.source);
  } else {
    model.pipeline = PipelineDefinition::of(std::make_shared<const ModelDefinition>(
        read_onnx(files.main, &model.faults, files.source)));
  }
  return model;
}

CheckReport check_as_read(const SuspectModel& model, const std::filesystem::path& path) {
  const ReadingFaults& faults = model.faults;
  CheckReport report{
      .errors = faults.errors, .warnings = faults.warnings, .will_run = faults.errors.empty()};
  note_errors(path, report, [&] {
    if (!faults.has_order) return;
    for (const ModelPtr& stage : model.pipeline.stages) check_stage(stage, report);
  });
  check_seal_if_any(path, report);
  return report;
}

CheckReport check(const Pipeline& model) {
  return guarded([&] {
    CheckReport report;
    for (const ModelPtr& stage : model.definition()->stages) check_stage(stage, report);
    return report;
  });
}

CheckReport check(const std::filesystem::path& path, const Trust& trust) {
  return guarded([&] {
    CheckReport unread;
    std::optional<SuspectModel> model;
    note_errors(path, unread, [&] { model = read_despite_faults(path, trust); });
    if (model) return check_as_read(*model, path);
    check_seal_if_any(path, unread);
    return unread;
  });
}

}  // namespace kerf
