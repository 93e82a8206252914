#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kerf {

/// Rows of text in aligned columns. Cells are made printable, so they may hold any name.
class Table {
 public:
  /// `alignment` has an 'l' or an 'r' for each column.
  explicit Table(std::string_view alignment) : alignment_(alignment) {}

  void add(const std::vector<std::string>& cells);
  /// Each line is indented by two spaces.
  std::string to_string() const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace kerf
