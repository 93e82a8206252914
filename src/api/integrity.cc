#include "kerf/integrity.h"

#include "api/guard.h"
#include "base/atomic_file.h"
#include "format/file_digest.h"
#include "format/onnx_writer.h"
#include "graph/edit.h"
#include "integrity/encrypted_model.h"
#include "integrity/keys.h"
#include "integrity/model_files.h"
#include "integrity/seal.h"
#include "integrity/signature.h"

namespace kerf {

namespace fs = std::filesystem;

namespace {

/// Follows one pass over all the files of a model.
ReadingProgress follow_reading(const fs::path& path, std::string_view task,
                               const Progress& progress) {
  size_t bytes = 0;
  try {
    if (progress) {
      for (const NamedFile& file : files_of_model(path)) bytes += file.contents.size();
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): if it matters, the work reports it.
  }
  return {progress, task, bytes};
}

}  // namespace

SealReport seal(const fs::path& path, const std::optional<std::string>& private_key,
                const Progress& progress) {
  return guarded([&] {
    const ReadingProgress reading = follow_reading(path, "Sealing", progress);
    return write_seal(path, private_key);
  });
}

IntegrityReport verify(const fs::path& path, const SealCheck& check, const Progress& progress) {
  return guarded([&] {
    const ReadingProgress reading = follow_reading(path, "Verifying", progress);
    return check_seal(path, check);
  });
}

std::optional<std::string> save(const Model& model, const fs::path& path,
                                const SaveOptions& options) {
  return guarded([&]() -> std::optional<std::string> {
    // A key that cannot sign is found before anything is replaced.
    if (options.private_key) ed25519::sign("", *options.private_key);
    const ModelDefinition& source = *model.definition();
    if (options.metadata.empty()) {
      write_onnx(source, path);
    } else {
      ModelDefinition changed{source.header, copy_of(source.graph)};
      for (const auto& [key, value] : options.metadata) set_metadata(changed.header, key, value);
      write_onnx(changed, path);
    }
    if (!options.seal && !options.private_key) return std::nullopt;
    return write_seal(path, options.private_key).digest;
  });
}

fs::path generate_signing_key(const fs::path& path) {
  return guarded([&] {
    const ed25519::KeyPair keys = ed25519::generate();
    fs::path public_path = path;
    public_path.replace_extension(".pub" + path.extension().string());
    AtomicFile public_file(public_path);
    public_file.write(keys.public_key);
    write_private_file(path, keys.private_key);
    try {
      public_file.commit_as_new();
    } catch (const Error&) {
      std::error_code ignored;
      fs::remove(path, ignored);
      throw;
    }
    return public_path;
  });
}

void generate_secret_key(const fs::path& path) {
  guarded([&] { write_private_file(path, to_hexadecimal(random_bytes(32)) + "\n"); });
}

void encrypt(const fs::path& path, const fs::path& output, const std::optional<std::string>& secret,
             const Progress& progress) {
  guarded([&] {
    const ReadingProgress reading = follow_reading(path, "Encrypting", progress);
    write_encrypted(path, output, resolve_secret(secret));
  });
}

std::vector<fs::path> decrypt(const fs::path& path, const fs::path& output,
                              const std::optional<std::string>& secret, const Progress& progress) {
  return guarded([&] {
    const ReadingProgress reading = follow_reading(path, "Decrypting", progress);
    return with_context([&] { return "cannot decrypt " + quote(path.string()); },
                        [&] { return write_decrypted(path, output, resolve_secret(secret)); });
  });
}

}  // namespace kerf
