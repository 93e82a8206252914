#pragma once

#include <optional>
#include <string>

#include "graph/attributes.h"
#include "kerf/reports.h"

namespace kerf {

/// It reads only the smallest tensors, to show their elements.
AttributeSummary summarize(const Attribute& attribute);

/// Such as `[1, 1]` or `"nearest"`. A list ends after `most_items` with a count of the rest.
std::string format_value(const AttributeSummary& attribute, size_t most_items);

/// Such as "[1, -1]" or "0.5". Absent unless the weight has only a few real numbers.
std::optional<std::string> format_elements(const Weight& weight);

}  // namespace kerf
