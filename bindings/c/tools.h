#pragma once

/// The tools that the C API and the Java binding share. A run-only library has none of them.

#include <string>
#include <vector>

#include "kerf/convert.h"
#include "kerf/integrity.h"
#include "kerf/optimize_options.h"
#include "kerf/pipeline.h"
#include "kerf/quantize.h"
#include "kerf/split_options.h"
#include "options.h"

namespace kerf::c {

/// A report as its command prints it, without and with --json.
struct Rendered {
  std::string text;
  std::string json;
};

/// The warnings, which the program prints apart, end the text.
Rendered with_warnings(Rendered report, const std::vector<std::string>& warnings);

template <typename Report>
Rendered render(const Report& report) {
  Rendered rendered{to_text(report), to_json(report)};
  if constexpr (requires { report.warnings; }) {
    return with_warnings(std::move(rendered), report.warnings);
  } else {
    return rendered;
  }
}

struct Changed {
  Model model;
  Rendered report;
};

using Change = Changed (*)(const Model& model, const std::vector<Option>& options);

Changed optimize_with(const Model& model, const std::vector<Option>& options);
Changed convert_with(const Model& model, const std::vector<Option>& options);
Changed quantize_with(const Model& model, const std::vector<Option>& options);

// Each of these refuses an option that its tool lacks.

SummaryOptions summary_options(const std::vector<Option>& options);
SplitOptions split_options(const std::vector<Option>& options);
OptimizeOptions optimize_options(const std::vector<Option>& options);
ConvertOptions convert_options(const std::vector<Option>& options);
QuantizeOptions quantize_options(const std::vector<Option>& options);
SealCheck seal_check(const std::vector<Option>& options);

}  // namespace kerf::c
