#include "report/table.h"

#include <algorithm>

#include "kerf/terminal.h"
#include "kerf/text.h"
#include "report/display_width.h"

namespace kerf {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kNoteIndent = 6;
/// Less of a name tells nothing, so a table rather overflows.
constexpr size_t kNarrowestText = 9;

void end_line(std::string& text) {
  text.erase(text.find_last_not_of(' ') + 1);
  text += '\n';
}

}  // namespace

void Table::add(const std::vector<std::string>& cells) {
  std::ranges::transform(cells, std::back_inserter(rows_.emplace_back().cells), printable);
}

void Table::add_note(std::string_view text) {
  const size_t spaces = std::min(text.find_first_not_of(' '), text.size());
  rows_.push_back({.line = std::string(text.substr(spaces)), .indent = kNoteIndent + spaces});
}

void Table::add_caption(std::string_view text) {
  rows_.push_back({.line = std::string(text), .indent = kGap});
}

std::vector<size_t> Table::column_widths(size_t limit) const {
  std::vector<size_t> widths(alignment_.size());
  for (const Row& row : rows_) {
    for (size_t i = 0; i < row.cells.size(); ++i)
      widths[i] = std::max(widths[i], display_width(row.cells[i]));
  }
  while (!widths.empty() && widths.back() == 0) widths.pop_back();
  if (limit == 0) return widths;

  // Lowers a ceiling on the columns of text until the table fits.
  for (size_t ceiling = limit;; --ceiling) {
    size_t total = 0;
    for (size_t i = 0; i < widths.size(); ++i) {
      if (alignment_[i] == 'l') widths[i] = std::min(widths[i], std::max(ceiling, kNarrowestText));
      if (widths[i] > 0) total += kGap + widths[i];
    }
    if (total <= limit || ceiling <= kNarrowestText) return widths;
  }
}

void Table::write_cells(const Row& row, const std::vector<size_t>& widths,
                        std::string& text) const {
  size_t column = 0;
  for (size_t i = 0; i < std::min(row.cells.size(), widths.size()); ++i) {
    if (widths[i] == 0) continue;
    text.append(kGap, ' ');
    column += kGap;
    const bool has_words = row.cells[i].find(' ') != std::string::npos;
    if (i + 1 == widths.size() && alignment_[i] == 'l' && has_words) {
      const std::vector<std::string_view> lines = wrapped(row.cells[i], widths[i]);
      for (size_t line = 0; line < lines.size(); ++line) {
        if (line > 0) text.append("\n").append(column, ' ');
        text += lines[line];
      }
      break;
    }
    const std::string cell = shortened(row.cells[i], widths[i]);
    const std::string padding(widths[i] - display_width(cell), ' ');
    text += alignment_[i] == 'r' ? padding + cell : cell + padding;
    column += widths[i];
  }
  end_line(text);
}

std::string Table::to_string() const {
  const std::vector<size_t> widths = column_widths(TextWidth::current());
  std::string text;
  for (const Row& row : rows_) {
    if (row.indent > 0) {
      text += paragraph(row.line, row.indent);
    } else {
      write_cells(row, widths, text);
    }
  }
  return text;
}

std::string paragraph(std::string_view text, size_t indent) {
  const size_t limit = TextWidth::current();
  const size_t width = limit == 0 ? SIZE_MAX : std::max(limit, indent + kNarrowestText) - indent;
  const std::string safe = printable(text);
  std::string lines;
  for (const std::string_view line : wrapped(safe, width))
    lines.append(indent, ' ').append(line).append("\n");
  return lines;
}

}  // namespace kerf
