#include "kerf/check.h"

#include "api/guard.h"
#include "compare/samples.h"
#include "format/onnx_reader.h"
#include "passes/check.h"
#include "passes/infer.h"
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
    try {
      if (names_pipeline(path)) return check(Pipeline::open(path));
      ReadingFaults faults;
      const auto model = std::make_shared<const ModelDefinition>(read_onnx(path, &faults));
      report = {
          .errors = faults.errors, .warnings = faults.warnings, .will_run = faults.errors.empty()};
      if (faults.has_order) check_stage(model, report);
    } catch (const Error& error) {
      if (!std::filesystem::exists(path)) throw;
      report.errors.emplace_back(error.what());
      report.will_run = false;
    }
    return report;
  });
}

}  // namespace kerf
