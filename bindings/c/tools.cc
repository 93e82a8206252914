#include "tools.h"

#include <optional>

#include "handles.h"
#include "kerf/check.h"
#include "kerf/optimize.h"
#include "kerf/split.h"
#include "kerf/text.h"

using namespace kerf;
using namespace kerf::c;

struct KerfReport {
  struct Verdict {
    size_t error_count;
    bool will_run;
  };

  Rendered rendered;
  std::optional<Verdict> verdict = {};
};

Rendered kerf::c::with_warnings(Rendered report, const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings)
    report.text.append("Warning: ").append(printable(warning)).push_back('\n');
  return report;
}

Changed kerf::c::optimize_with(const Model& model, const std::vector<Option>& options) {
  const Optimized result = optimize(model, optimize_options(options));
  return {result.model, render(result.report)};
}

Changed kerf::c::convert_with(const Model& model, const std::vector<Option>& options) {
  const Conversion result = convert(model, convert_options(options));
  return {result.model, render(result.report)};
}

Changed kerf::c::quantize_with(const Model& model, const std::vector<Option>& options) {
  const Quantized result = quantize(model, quantize_options(options));
  return {result.model, render(result.report)};
}

namespace {

KerfReport* new_report(const CheckReport& report) {
  return new KerfReport{{to_text(report), to_json(report)},
                        KerfReport::Verdict{report.errors.size(), report.will_run}};
}

Model single_model(const KerfModel* model) {
  const std::vector<Model> stages = required(model, "the model").pipeline.stages();
  if (stages.size() != 1) refuse("this is a pipeline; take one model with kerf_model_stage()");
  return stages[0];
}

/// Sets `report`, unless that is null, only if there is a handle for the result too.
KerfModel* new_result(const Pipeline& result, Rendered rendered, KerfReport** report) {
  auto handle = std::make_unique<KerfModel>(result);
  if (report) *report = new KerfReport{std::move(rendered)};
  return handle.release();
}

KerfStatus give_changed(Change change, const KerfModel* model, const KerfOption* options,
                        size_t option_count, const KerfStop* stop, KerfModel** result,
                        KerfReport** report) {
  if (report) *report = nullptr;
  return give(result, [&] {
    const Model source = single_model(model);
    const StopScope scope(stop_options(stop));
    Changed changed = change(source, options_of(options, option_count));
    return new_result(changed.model, std::move(changed.report), report);
  });
}

}  // namespace

KerfStatus kerf_summarize(const KerfModel* model, const KerfOption* options, size_t option_count,
                          KerfReport** report) {
  return give(report, [&] {
    const Pipeline& pipeline = required(model, "the model").pipeline;
    return new KerfReport{
        render(summarize(pipeline, summary_options(options_of(options, option_count))))};
  });
}

KerfStatus kerf_check(const char* path, KerfReport** report) {
  return give(report, [&] {
    return new_report(check(std::filesystem::path(required_text(path, "the path"))));
  });
}

KerfStatus kerf_check_model(const KerfModel* model, KerfReport** report) {
  return give(report, [&] { return new_report(check(required(model, "the model").pipeline)); });
}

KerfStatus kerf_split(const KerfModel* model, const KerfOption* options, size_t option_count,
                      const KerfStop* stop, KerfModel** pipeline, KerfReport** report) {
  if (report) *report = nullptr;
  return give(pipeline, [&] {
    const Model source = single_model(model);
    const StopScope scope(stop_options(stop));
    const Split cut = split(source, split_options(options_of(options, option_count)));
    return new_result(cut.pipeline, render(cut.report), report);
  });
}

KerfStatus kerf_optimize(const KerfModel* model, const KerfOption* options, size_t option_count,
                         const KerfStop* stop, KerfModel** result, KerfReport** report) {
  return give_changed(optimize_with, model, options, option_count, stop, result, report);
}

KerfStatus kerf_convert(const KerfModel* model, const KerfOption* options, size_t option_count,
                        const KerfStop* stop, KerfModel** result, KerfReport** report) {
  return give_changed(convert_with, model, options, option_count, stop, result, report);
}

KerfStatus kerf_quantize(const KerfModel* model, const KerfOption* options, size_t option_count,
                         const KerfStop* stop, KerfModel** result, KerfReport** report) {
  return give_changed(quantize_with, model, options, option_count, stop, result, report);
}

KerfStatus kerf_model_save(const KerfModel* model, const char* path) {
  return guard([&] { single_model(model).save(required_text(path, "the path")); });
}

KerfStatus kerf_pipeline_save(const KerfModel* pipeline, const char* folder) {
  return guard([&] {
    required(pipeline, "the pipeline").pipeline.save(required_text(folder, "the folder"));
  });
}

KerfStatus kerf_seal(const char* path, const char* private_key, KerfText* digest) {
  return guard([&] {
    std::optional<std::string> key;
    if (private_key) key = private_key;
    const SealReport sealed = seal(required_text(path, "the path"), key);
    if (digest) write_text(sealed.digest, digest);
  });
}

KerfStatus kerf_verify(const char* path, const KerfOption* options, size_t option_count,
                       KerfReport** report) {
  if (report) *report = nullptr;
  return guard([&] {
    const IntegrityReport intact =
        verify(required_text(path, "the path"), seal_check(options_of(options, option_count)));
    if (report) *report = new KerfReport{render(intact)};
  });
}

KerfStatus kerf_report_verdict(const KerfReport* report, size_t* error_count, bool* will_run) {
  return guard([&] {
    if (!required(report, "the report").verdict) refuse("only the report of a check has a verdict");
    required(error_count, "the count") = report->verdict->error_count;
    required(will_run, "the result") = report->verdict->will_run;
  });
}

KerfStatus kerf_report_text(const KerfReport* report, KerfText* text) {
  return guard([&] { write_text(required(report, "the report").rendered.text, text); });
}

KerfStatus kerf_report_json(const KerfReport* report, KerfText* json) {
  return guard([&] { write_text(required(report, "the report").rendered.json, json); });
}

void kerf_report_release(KerfReport* report) { delete report; }
