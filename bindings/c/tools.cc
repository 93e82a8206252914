// Checking and splitting. A run-only library leaves this file out.

#include <optional>

#include "handles.h"
#include "kerf/byte_size.h"
#include "kerf/check.h"
#include "kerf/split.h"
#include "kerf/text.h"
#include "options.h"

using namespace kerf;
using namespace kerf::c;

struct KerfReport {
  std::string text;
  std::string json;
  std::optional<CheckReport> check = {};
};

namespace {

KerfReport* new_report(const CheckReport& report) {
  return new KerfReport{to_text(report), to_json(report), report};
}

/// Reads a value of the form NAME=VALUE. The name may have an equals sign of its own.
Option assignment_in(const Option& option) {
  const size_t sign = option.value.rfind('=');
  if (sign == std::string::npos) option.refuse_value("NAME=VALUE");
  return {option.value.substr(0, sign), option.value.substr(sign + 1)};
}

void take_split_option(const Option& option, SplitOptions& split) {
  const auto& [name, value] = option;
  if (name == "parts") {
    split.parts = option.integer();
  } else if (name == "balance") {
    split.balance = parse_balance(value);
  } else if (name == "at") {
    split.at.push_back(value);
  } else if (name == "by_op") {
    split.by_op.push_back(value);
  } else if (name == "supported_op") {
    split.supported_ops.push_back(value);
  } else if (name == "memory") {
    split.memory.push_back(parse_size(value));
  } else if (name == "fp16" && value == "all") {
    split.fp16_all = true;
  } else if (name == "fp16") {
    split.fp16.push_back(option.integer());
  } else if (name == "optimize") {
    split.optimize = option.flag();
  } else if (name == "verify") {
    split.verify = option.flag();
  } else if (name == "tolerance") {
    split.tolerance = option.number();
  } else if (name == "threads") {
    split.threads = option.integer();
  } else if (name == "shape") {
    const Option shape = assignment_in(option);
    split.samples.shapes[shape.name] = parse_shape(shape.value);
  } else if (name == "dim") {
    const Option axis = assignment_in(option);
    split.samples.dims[axis.name] = axis.integer();
  } else if (name == "output_shape") {
    split.output_shapes.push_back(parse_output_shape(value));
  } else if (name == "keeps_node_names") {
    split.keeps_node_names = option.flag();
  } else if (name == "drops_first_stage") {
    split.drops_first_stage = option.flag();
  } else if (name == "surveys") {
    split.surveys = option.flag();
  } else {
    option.refuse_name("a split");
  }
}

}  // namespace

SplitOptions kerf::c::split_options(const std::vector<Option>& options) {
  SplitOptions split;
  for (const Option& option : options) take_split_option(option, split);
  return split;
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
    const std::vector<Model> stages = required(model, "the model").pipeline.stages();
    if (stages.size() != 1) refuse("this is a pipeline; split one from kerf_model_stage()");
    const StopScope scope(stop_options(stop));
    const Split cut = split(stages[0], split_options(options_of(options, option_count)));
    auto result = std::make_unique<KerfModel>(cut.pipeline);
    if (report) *report = new KerfReport{to_text(cut.report), to_json(cut.report)};
    return result.release();
  });
}

KerfStatus kerf_pipeline_save(const KerfModel* pipeline, const char* folder) {
  return guard([&] {
    required(pipeline, "the pipeline").pipeline.save(required_text(folder, "the folder"));
  });
}

KerfStatus kerf_report_verdict(const KerfReport* report, size_t* error_count, bool* will_run) {
  return guard([&] {
    if (!required(report, "the report").check) refuse("only the report of a check has a verdict");
    required(error_count, "the count") = report->check->errors.size();
    required(will_run, "the result") = report->check->will_run;
  });
}

KerfStatus kerf_report_text(const KerfReport* report, KerfText* text) {
  return guard([&] { write_text(required(report, "the report").text, text); });
}

KerfStatus kerf_report_json(const KerfReport* report, KerfText* json) {
  return guard([&] { write_text(required(report, "the report").json, json); });
}

void kerf_report_release(KerfReport* report) { delete report; }
