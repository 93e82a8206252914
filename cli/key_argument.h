#pragma once

#include <optional>
#include <string>

#include "command_line.h"
#include "kerf/trust.h"

namespace kerf::cli {

/// A key in a file or in a variable of the environment. It is never an argument itself, since other
/// users can see those.
class KeyArgument {
 public:
  /// Declares `option` for a file, and the same with "-env" for a variable. An `alias` is a second
  /// name for both.
  void declare(Arguments& arguments, const std::string& option, const std::string& help,
               const std::string& alias = "");
  std::optional<std::string> resolve() const;

 private:
  std::string option_;
  std::optional<std::string> file_;
  std::optional<std::string> variable_;
};

/// The key that opens an encrypted model.
class SecretArgument {
 public:
  void declare(Arguments& arguments) {
    key_.declare(arguments, "--key", "An encrypted model's key (default: the variable KERF_KEY)");
  }
  /// For the second of two models.
  void declare_second(Arguments& arguments) {
    key_.declare(arguments, "--b-key", "The key of B, since --key opens only A");
  }
  Trust resolve() const { return {.secret = key_.resolve()}; }

 private:
  KeyArgument key_;
};

}  // namespace kerf::cli
