#include "kerf/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <string_view>
#include <utility>

namespace kerf {
namespace {

thread_local size_t current_columns = 0;

}  // namespace

TextWidth::TextWidth(size_t columns) : former_(std::exchange(current_columns, columns)) {}

TextWidth::~TextWidth() { current_columns = former_; }

size_t TextWidth::current() { return current_columns; }

size_t terminal_width() {
  if (isatty(STDOUT_FILENO) == 0) return 0;
  size_t columns = 0;
  if (const char* variable = std::getenv("COLUMNS")) {
    const std::string_view text = variable;
    std::from_chars(text.data(), text.data() + text.size(), columns);
  }
  if (winsize size{}; columns == 0 && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
    columns = size.ws_col;
  return columns;
}

}  // namespace kerf
