#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kerf/compare_options.h"
#include "kerf/convert.h"
#include "kerf/reports.h"
#include "report/json_values.h"

/// What one command's report lends to another's.
namespace kerf {

// convert_report.cc

/// A title and a table with the first `most` of the notes. Empty if there are none.
std::string notes_text(std::string_view title, const std::vector<NodeNote>& notes,
                       size_t most = SIZE_MAX);
/// `key` is that of a note's text.
json::Json notes_json(const std::vector<NodeNote>& notes, const char* key);

// compare_report.cc

/// The largest, the mean and the relative error, and the cosine.
std::vector<std::string> error_cells(const TensorComparison& tensor);
json::Json comparison_json(const TensorComparison& tensor);

// summary_report.cc

/// Null if there is no prediction.
json::Json prediction_json(const std::optional<MemoryPrediction>& memory);

}  // namespace kerf
