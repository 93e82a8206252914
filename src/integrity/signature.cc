#include "integrity/signature.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include <cstdlib>

#include "integrity/openssl.h"

namespace kerf::ed25519 {
namespace {

using Key = openssl::Owner<EVP_PKEY, EVP_PKEY_free>;
using Stream = openssl::Owner<BIO, BIO_free>;
using Context = openssl::Owner<EVP_MD_CTX, EVP_MD_CTX_free>;

/// In place of OpenSSL's own, which would wait at a prompt.
int passphrase_from_environment(char* buffer, int size, int /*is_writing*/, void* /*unused*/) {
  const char* passphrase = std::getenv("KERF_KEY_PASSPHRASE");
  return passphrase ? static_cast<int>(std::string_view(passphrase).copy(buffer, size)) : -1;
}

Key read_pem(std::string_view text, bool needs_private) {
  const bool is_private = text.find("PRIVATE KEY-----") != std::string_view::npos;
  const Stream stream(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  const auto read = is_private ? PEM_read_bio_PrivateKey : PEM_read_bio_PUBKEY;
  Key key(stream ? read(stream.get(), nullptr, passphrase_from_environment, nullptr) : nullptr);
  if (!openssl::succeeded(key != nullptr)) {
    if (text.find("ENCRYPTED") != std::string_view::npos) {
      fail(ErrorCode::InvalidInput,
           "the private key is encrypted; put its right passphrase in KERF_KEY_PASSPHRASE");
    }
    fail(ErrorCode::InvalidInput, "the key is not in PEM form; make one with `kerf keygen`");
  }
  if (EVP_PKEY_id(key.get()) != EVP_PKEY_ED25519)
    fail(ErrorCode::InvalidInput, "the key is no Ed25519 key; make one with `kerf keygen`");
  if (needs_private && !is_private)
    fail(ErrorCode::InvalidInput, "a public key cannot sign; give the private key");
  return key;
}

template <typename Write>
std::string write_pem(const Write& write) {
  const Stream stream(BIO_new(BIO_s_secmem()));
  openssl::require(stream && write(stream.get()) == 1, "write a key");
  char* text = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(stream.get(), &text));
  return {text, size};
}

}  // namespace

KeyPair generate() {
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"));
  openssl::require(key != nullptr, "make a key");
  return {.private_key = write_pem([&](BIO* stream) {
            return PEM_write_bio_PrivateKey(stream, key.get(), nullptr, nullptr, 0, nullptr,
                                            nullptr);
          }),
          .public_key =
              write_pem([&](BIO* stream) { return PEM_write_bio_PUBKEY(stream, key.get()); })};
}

std::string sign(std::string_view message, std::string_view private_key) {
  const Key key = read_pem(private_key, true);
  const Context context(EVP_MD_CTX_new());
  std::string signature(64, '\0');
  size_t size = signature.size();
  openssl::require(
      context && EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
          EVP_DigestSign(context.get(), openssl::writable(signature.data()), &size,
                         openssl::bytes_of(message), message.size()) == 1,
      "sign");
  return signature;
}

bool is_signed_by(std::string_view message, std::string_view signature,
                  std::string_view public_key) {
  const Key key = read_pem(public_key, false);
  const Context context(EVP_MD_CTX_new());
  openssl::require(
      context && EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1,
      "check a signature");
  return openssl::succeeded(EVP_DigestVerify(context.get(), openssl::bytes_of(signature),
                                             signature.size(), openssl::bytes_of(message),
                                             message.size()) == 1);
}

}  // namespace kerf::ed25519
