#pragma once

#include <optional>
#include <string>

#include "command_line.h"

namespace kerf::cli {

/// A key in a file or in a variable of the environment. It is never an argument itself, since other
/// users can see those.
class KeyArgument {
 public:
  /// Declares `option` for a file, and the same with "-env" for a variable.
  void declare(Arguments& arguments, const std::string& option, const std::string& help);
  std::optional<std::string> resolve() const;

 private:
  std::string option_;
  std::optional<std::string> file_;
  std::optional<std::string> variable_;
};

}  // namespace kerf::cli
