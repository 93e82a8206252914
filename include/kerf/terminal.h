#pragma once

#include <cstddef>

#include "kerf/export.h"

namespace kerf {

/// While it lives, the reports that this thread turns into text fit into so many columns. Without
/// one, or with 0, nothing in them is cut or wrapped.
class KERF_API TextWidth {
 public:
  explicit TextWidth(size_t columns);
  ~TextWidth();
  TextWidth(const TextWidth&) = delete;
  TextWidth& operator=(const TextWidth&) = delete;

  /// 0 if there is no limit.
  static size_t current();

 private:
  size_t former_;
};

/// The width of the terminal that standard output goes to, or 0 if it goes elsewhere. The variable
/// COLUMNS overrides a terminal's own width.
KERF_API size_t terminal_width();

}  // namespace kerf
