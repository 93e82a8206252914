#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "runtime/provider.h"

namespace kerf {

/// What a provider other than the CPU's is opened with.
struct ProviderSettings {
  /// What it is to call itself.
  std::string name;
  /// ONNX Runtime's full name for the provider that pieces are passed on to, if they are.
  std::string backend = {};
  /// The user's. A provider takes those that it knows, and the others give a warning.
  std::map<std::string, std::string> options = {};
  size_t threads = 1;
  /// The folder for what speeds the next start. Empty if nothing may be kept.
  std::filesystem::path cache_dir = {};
  /// Runs a piece on shapes that the provider turns out not to take. Null makes that an error.
  ProviderPtr fallback = nullptr;

  /// Removes an option, and returns its value.
  std::optional<std::string> take(const std::string& key);
  /// The same for one that is true or false, and false if absent.
  bool take_flag(const std::string& key);
};

}  // namespace kerf
