#pragma once

namespace kerf {

/// Unicode's case mappings, whatever the locale of the process. They throw if the system has none.
char32_t to_lower_case(char32_t point);
char32_t to_upper_case(char32_t point);

}  // namespace kerf
