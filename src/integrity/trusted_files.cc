#include "integrity/trusted_files.h"

#include <map>

#include "base/fail.h"
#include "integrity/encrypted_model.h"
#include "integrity/expectations.h"
#include "integrity/keys.h"
#include "integrity/magic.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

TrustedFiles decrypted(const fs::path& path, const Bytes& encrypted, const Trust& trust) {
  const std::vector<NamedFile> files =
      with_context([&] { return "cannot open the encrypted model " + quote(path.string()); },
                   [&] { return decrypt_in_memory(encrypted, resolve_secret(trust.secret)); });
  const fs::path main = path / files.front().name;
  std::map<std::string, Bytes> by_name;
  for (const auto& [name, contents] : files) by_name[name] = contents;
  const auto open = [main, by_name](const fs::path& file) {
    const auto found = by_name.find(name_beside(main, file));
    if (found != by_name.end()) return found->second;
    fail(ErrorCode::InvalidModel, "the encrypted model has no file {}; encrypt it again",
         quote(name_beside(main, file)));
  };
  return {main, {.open = open, .is_confidential = true}};
}

}  // namespace

TrustedFiles trusted_files(const fs::path& path, const Trust& trust) {
#ifdef KERF_WITHOUT_OPENSSL
  if (trust.sha256 || trust.public_key || trust.secret) {
    fail(ErrorCode::Unsupported,
         "this Kerf was built without OpenSSL, so it can use no digest and no key; build it with "
         "KERF_WITH_OPENSSL on");
  }
#endif
  const fs::path main = main_file(path);
  FileSource source;
  if (trust.sha256 || trust.public_key) {
    const auto expected = std::make_shared<Expectations>(
        main, SealCheck{.sha256 = trust.sha256, .public_key = trust.public_key});
    source.open = [expected](const fs::path& file) { return expected->open(file); };
  }
  const Bytes contents = source.open(main);
  if (is_encrypted(contents.view())) return decrypted(main, contents, trust);
  if (trust.secret) {
    // Whoever gives a key relies on it: anyone could have put a plain model in this place.
    fail(ErrorCode::Mismatch, "{} is not encrypted; leave the key out, or name the encrypted file",
         quote(main.string()));
  }
  source.open = [main, contents, open = source.open](const fs::path& file) {
    return file == main ? contents : open(file);
  };
  return {main, source};
}

}  // namespace kerf
