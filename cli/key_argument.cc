#include "key_argument.h"

#include <cstdlib>

#include "shared_arguments.h"

namespace kerf::cli {

void KeyArgument::declare(Arguments& arguments, const std::string& option, const std::string& help,
                          const std::string& alias) {
  option_ = option;
  const auto names = [&](const std::string& suffix) {
    return option + suffix + (alias.empty() ? "" : "," + alias + suffix);
  };
  arguments.text(names(""), "FILE", file_, help);
  arguments.text(names("-env"), "VARIABLE", variable_, "The same from the environment");
}

std::optional<std::string> KeyArgument::resolve() const {
  if (file_ && variable_) fail_on_usage("give either " + option_ + " or " + option_ + "-env");
  if (file_) return read_key(*file_);
  if (!variable_) return std::nullopt;
  if (const char* key = std::getenv(variable_->c_str())) return key;
  fail_on_usage("the variable of " + option_ + "-env is not set; give its name, and not its value");
}

}  // namespace kerf::cli
