#include "format/digest.h"

#include <openssl/evp.h>

#include <array>

#include "base/fail.h"

namespace kerf {
namespace {

void require_success(int status) {
  if (status != 1) fail(ErrorCode::Internal, "OpenSSL failed to compute a digest");
}

}  // namespace

Digest::Digest(Algorithm algorithm) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  const EVP_MD* method = algorithm == Algorithm::Md5 ? EVP_md5() : EVP_sha256();
  require_success(context_ ? EVP_DigestInit_ex(context_.get(), method, nullptr) : 0);
}

void Digest::update(std::string_view bytes) {
  require_success(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
}

std::string Digest::finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  require_success(EVP_DigestFinal_ex(context_.get(), digest.data(), &size));
  return to_hexadecimal({reinterpret_cast<const char*>(digest.data()), size});
}

}  // namespace kerf
