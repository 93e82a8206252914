#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kerf/text.h"

namespace kerf {

std::string join(std::span<const std::string> parts, std::string_view separator);

/// The pieces of `text` between separators, without the empty ones.
std::vector<std::string_view> split_text(std::string_view text, char separator);

/// Writes "'a', 'b', 'c'", and ends a long list with a count of the rest.
std::string quote_list(std::span<const std::string> names);

/// Writes "; did you mean 'a' or 'b'?" if some candidates are near `name`, and else nothing.
std::string suggest(std::string_view name, std::span<const std::string> candidates);

/// Writes "86.2 MiB".
std::string format_bytes(double bytes);
/// The same for an exact count.
inline std::string format_size(size_t bytes) { return format_bytes(static_cast<double>(bytes)); }

/// Writes "22.6 M".
std::string format_count(double count);

}  // namespace kerf
