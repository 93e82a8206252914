#include "report/table.h"

#include <fmt/format.h>

#include <algorithm>

#include "kerf/text.h"

namespace kerf {
namespace {

/// The columns that the text takes in a terminal. fmt knows that Chinese takes two per character,
/// and tells by the padding that it adds.
size_t display_width(const std::string& text) {
  const size_t ample = 2 * text.size();
  return ample - (fmt::formatted_size("{:<{}}", text, ample) - text.size());
}

}  // namespace

void Table::add(const std::vector<std::string>& cells) {
  std::ranges::transform(cells, std::back_inserter(rows_.emplace_back()), printable);
}

std::string Table::to_string() const {
  std::vector<size_t> widths(alignment_.size());
  for (const std::vector<std::string>& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], display_width(row[i]));
  }
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - display_width(row[i]), ' ');
      text += "  " + (alignment_[i] == 'r' ? padding + row[i] : row[i] + padding);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace kerf
