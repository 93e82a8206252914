#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kerf/model.h"
#include "kerf/trust.h"
#include "kerf/verification.h"

namespace kerf {

/// One line of a seal.
struct FileDigest {
  /// Relative to the model's folder.
  std::string name;
  /// In lower-case hexadecimal.
  std::string digest;
};

/// What seal() has written.
struct SealReport {
  /// What Trust::sha256 takes: the digest of the one file, or with several, that of their seal.
  std::string digest;
  std::vector<FileDigest> files;
  std::filesystem::path seal_file;
  /// Empty unless it is signed.
  std::filesystem::path signature_file = {};
};

/// Writes `<path>.sha256`, which lists a model with its external data, or all of a pipeline, as
/// sha256sum does. With an Ed25519 key in PEM form, it signs that in `<path>.sha256.sig`.
KERF_API SealReport seal(const std::filesystem::path& path,
                         const std::optional<std::string>& private_key = {},
                         const Progress& progress = {});

/// With none of these, the seal beside the model is checked, or else a pipeline's own digests.
struct SealCheck {
  std::optional<std::string> sha256 = {};
  std::optional<std::string> md5 = {};
  std::optional<std::string> public_key = {};
};

/// What verify() has checked.
struct IntegrityReport {
  /// Those that have been checked, and are intact.
  std::vector<FileDigest> files;
  bool is_signed = false;
  /// They name the files that the model uses, but that no digest covers.
  std::vector<std::string> warnings;
};

/// Throws a Mismatch that names each file which differs, with both digests.
KERF_API IntegrityReport verify(const std::filesystem::path& path, const SealCheck& check = {},
                                const Progress& progress = {});

/// What save() adds to a model as it writes it.
struct SaveOptions {
  /// Entries to add or to replace.
  std::map<std::string, std::string> metadata = {};
  bool seal = false;
  /// Seals, and signs.
  std::optional<std::string> private_key = {};
};

/// Saves a model as Model::save() does, and returns the digest if it is sealed.
KERF_API std::optional<std::string> save(const Model& model, const std::filesystem::path& path,
                                         const SaveOptions& options);

/// Writes a new Ed25519 private key that only its owner can read, and its public key beside it.
/// Returns the path of that: key.pub.pem for key.pem. No file is ever replaced.
KERF_API std::filesystem::path generate_signing_key(const std::filesystem::path& path);

/// The same for a random key to encrypt with.
KERF_API void generate_secret_key(const std::filesystem::path& path);

/// Writes a model with its external data, or a whole pipeline, as one encrypted file. `secret` is
/// as in Trust. Whatever opens a model opens that file too.
KERF_API void encrypt(const std::filesystem::path& path, const std::filesystem::path& output,
                      const std::optional<std::string>& secret = {}, const Progress& progress = {});

/// Restores a model as `output`, with its external data beside it, or a pipeline in the folder
/// `output`. Nothing appears unless all is authentic. Returns the files.
KERF_API std::vector<std::filesystem::path> decrypt(const std::filesystem::path& path,
                                                    const std::filesystem::path& output,
                                                    const std::optional<std::string>& secret = {},
                                                    const Progress& progress = {});

/// As `kerf seal` and `kerf verify` print them, without and with --json.
KERF_API std::string to_text(const SealReport& report);
KERF_API std::string to_json(const SealReport& report);
KERF_API std::string to_text(const IntegrityReport& report);
KERF_API std::string to_json(const IntegrityReport& report);

}  // namespace kerf
