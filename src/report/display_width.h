#pragma once

#include <string>
#include <string_view>
#include <vector>

// Measuring and fitting printable text, in the columns of a terminal.
namespace kerf {

/// A Chinese character takes two columns, and a combining accent none.
size_t display_width(std::string_view text);

/// The text, with "..." in place of its middle if it is wider. Names differ at both ends.
std::string shortened(std::string_view text, size_t width);

/// The text in lines of at most `width`, broken at spaces where it has any. There is at least one.
std::vector<std::string_view> wrapped(std::string_view text, size_t width);

}  // namespace kerf
