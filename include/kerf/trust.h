#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "kerf/export.h"

namespace kerf {

/// What a model's files must prove as they are opened, and the secret that opens them. The bytes
/// that are checked are those that are then used. An empty text is an error, and never turns a
/// check off.
struct Trust {
  /// The digest that seal() or save() returned, or that of the model's own file.
  std::optional<std::string> sha256 = {};
  /// An Ed25519 public key in PEM form, whose private key must have signed the seal.
  std::optional<std::string> public_key = {};
  /// For an encrypted model: a key or a passphrase. The default is the variable KERF_KEY.
  std::optional<std::string> secret = {};
};

/// The contents of a file or a pipe that holds a key or a passphrase.
KERF_API std::string read_key(const std::filesystem::path& path);

}  // namespace kerf
