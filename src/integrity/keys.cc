#include "integrity/keys.h"

#include <cstdlib>
#include <fstream>
#include <system_error>

#include "base/atomic_file.h"
#include "base/fail.h"
#include "integrity/digest_list.h"
#include "kerf/trust.h"

namespace kerf {

std::string read_key(const std::filesystem::path& path) {
  // It is read and not mapped, so that a key can come through a pipe and never lie on a disk.
  constexpr size_t kLongest = size_t{64} << 10;
  std::string contents(kLongest + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(contents.data(), std::ssize(contents));
  if (!file.is_open() || file.bad()) {
    // A name that is no file may be the secret itself, which must not reach a log.
    std::error_code absent;
    if (!std::filesystem::exists(path, absent)) {
      fail(ErrorCode::File,
           "the key's file does not exist; give the path of a file, and never the key itself");
    }
    fail(ErrorCode::File, "cannot read the key in {}; check that it is a file that you may read",
         quote(path.string()));
  }
  contents.resize(static_cast<size_t>(file.gcount()));
  if (contents.size() > kLongest)
    fail(ErrorCode::InvalidInput, "{} is too large to be a key; name the key's file",
         quote(path.string()));
  return contents;
}

std::string resolve_secret(const std::optional<std::string>& given) {
  const char* variable = std::getenv("KERF_KEY");
  if (!given && !variable) {
    fail(ErrorCode::InvalidInput,
         "there is no key for the encryption; give a key or a passphrase in a file with --key, or "
         "in the variable KERF_KEY");
  }
  std::string secret = given ? *given : variable;
  if (secret.starts_with("\xef\xbb\xbf")) secret.erase(0, 3);
  if (secret.ends_with('\n')) secret.resize(secret.size() - (secret.ends_with("\r\n") ? 2 : 1));
  if (secret.empty())
    fail(ErrorCode::InvalidInput, "the key is empty; make one with `kerf keygen --secret`");
  if (secret.starts_with("-----BEGIN PUBLIC KEY")) {
    fail(ErrorCode::InvalidInput,
         "a public key is no secret, so it cannot encrypt; make a key with `kerf keygen --secret`");
  }
  return secret;
}

bool is_random_key(std::string_view secret) {
  constexpr size_t kKeyDigits = 64;
  return is_hexadecimal(secret, kKeyDigits);
}

void write_private_file(const std::filesystem::path& path, std::string_view contents) {
  AtomicFile file(path, {}, AtomicFile::Readers::OwnerOnly);
  file.write(contents);
  file.commit_as_new();
}

}  // namespace kerf
