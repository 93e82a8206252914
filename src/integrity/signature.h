#pragma once

#include <string>
#include <string_view>

/// Ed25519, with keys in PEM form. An encrypted private key is opened with the passphrase in
/// KERF_KEY_PASSPHRASE.
namespace kerf::ed25519 {

struct KeyPair {
  std::string private_key;
  std::string public_key;
};

KeyPair generate();

/// The 64 bytes of the signature, as `openssl pkeyutl -sign -rawin` writes them.
std::string sign(std::string_view message, std::string_view private_key);

/// A private key serves for its public one.
bool is_signed_by(std::string_view message, std::string_view signature,
                  std::string_view public_key);

}  // namespace kerf::ed25519
