#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kerf {

/// Rows of text in aligned columns. Cells are made printable, so they may hold any name.
///
/// Under a TextWidth, the widest columns of text give way: the last column wraps if it has
/// several words, and other cells lose their middles. Numbers are never cut, and a column without
/// any text takes no room.
class Table {
 public:
  /// `alignment` has an 'l' for each column of text, and an 'r' for each of numbers.
  explicit Table(std::string_view alignment) : alignment_(alignment) {}

  void add(const std::vector<std::string>& cells);
  /// A line under the latest row that is indented further, and runs across the columns.
  void add_note(std::string_view text);
  /// A line before the next row that runs across the columns.
  void add_caption(std::string_view text);
  /// Each line is indented by two spaces.
  std::string to_string() const;

 private:
  /// It has either cells, or a line with its indent.
  struct Row {
    std::vector<std::string> cells = {};
    std::string line = {};
    size_t indent = 0;
  };

  std::vector<size_t> column_widths(size_t limit) const;
  void write_cells(const Row& row, const std::vector<size_t>& widths, std::string& text) const;

  std::string alignment_;
  std::vector<Row> rows_;
};

/// Prose as printable lines that fit the TextWidth.
std::string paragraph(std::string_view text, size_t indent = 0);

}  // namespace kerf
