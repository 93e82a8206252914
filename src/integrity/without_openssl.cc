// With KERF_WITH_OPENSSL off, this stands in for the files that call OpenSSL. Whatever would need
// them is refused, so no check is ever skipped.
#ifdef KERF_WITHOUT_OPENSSL

#include "base/fail.h"
#include "format/digest.h"
#include "integrity/encrypted_model.h"
#include "integrity/keys.h"
#include "integrity/signature.h"

namespace kerf {
namespace {

[[noreturn]] void fail_without_openssl(std::string_view need) {
  fail(ErrorCode::Unsupported,
       "this Kerf was built without OpenSSL, which {}; build it with KERF_WITH_OPENSSL on", need);
}

[[noreturn]] void fail_to_digest() {
  fail_without_openssl("computes the digests for checks, seals, saved pipelines and the cache");
}

[[noreturn]] void fail_to_sign() { fail_without_openssl("makes and checks signatures"); }

[[noreturn]] void fail_to_encrypt() { fail_without_openssl("encrypts and decrypts models"); }

}  // namespace

Digest::Digest(Algorithm /*algorithm*/) : context_(nullptr, nullptr) { fail_to_digest(); }

void Digest::update(std::string_view /*bytes*/) { fail_to_digest(); }

std::string Digest::finish() { fail_to_digest(); }

ed25519::KeyPair ed25519::generate() { fail_to_sign(); }

std::string ed25519::sign(std::string_view /*message*/, std::string_view /*private_key*/) {
  fail_to_sign();
}

bool ed25519::is_signed_by(std::string_view /*message*/, std::string_view /*signature*/,
                           std::string_view /*public_key*/) {
  fail_to_sign();
}

std::string random_bytes(size_t /*count*/) { fail_without_openssl("makes keys"); }

void write_encrypted(const std::filesystem::path& /*path*/, const std::filesystem::path& /*output*/,
                     std::string_view /*secret*/) {
  fail_to_encrypt();
}

std::vector<NamedFile> decrypt_in_memory(const Bytes& /*encrypted*/, std::string_view /*secret*/) {
  fail_to_encrypt();
}

std::vector<std::filesystem::path> write_decrypted(const std::filesystem::path& /*path*/,
                                                   const std::filesystem::path& /*output*/,
                                                   std::string_view /*secret*/) {
  fail_to_encrypt();
}

}  // namespace kerf

#endif
