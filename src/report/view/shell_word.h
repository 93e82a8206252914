#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kerf::viewing {

/// Printable text that a shell reads as one argument with exactly these bytes, or nothing if there
/// is a NUL among them. Unprintable bytes need a shell with $'...'; in any other they come out
/// wrong, but run nothing.
std::optional<std::string> shell_word(std::string_view text);

}  // namespace kerf::viewing
