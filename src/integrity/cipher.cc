#include "integrity/cipher.h"

#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/arithmetic.h"
#include "format/file_digest.h"
#include "integrity/keys.h"
#include "integrity/magic.h"
#include "integrity/openssl.h"

namespace kerf {
namespace {

using openssl::bytes_of;
using openssl::writable;

constexpr char kVersion = 1;
constexpr size_t kChunkBytes = size_t{1} << 20;
constexpr size_t kTagBytes = 16;
constexpr size_t kKeyBytes = 32;

// The header: the magic, the version, the cost, six zeros, the salt and the key's check.
constexpr size_t kVersionAt = 8;
constexpr size_t kCostAt = 9;
constexpr size_t kSaltAt = 16;
constexpr size_t kCheckAt = 48;
constexpr size_t kHeaderBytes = 64;

/// scrypt takes 2^cost KiB. At 16 that is 64 MiB, for about 0.2 s. A cost of 0 stands for HKDF.
constexpr int kPassphraseCost = 16;
constexpr int kHighestCost = 20;

[[noreturn]] void fail_on_damage(std::string_view fault) {
  fail(ErrorCode::Mismatch, "{}; it is damaged or has been changed, so get it again", fault);
}

using Derived = std::array<unsigned char, kKeyBytes + kHeaderBytes - kCheckAt>;

void derive_from_key(std::string key, std::string_view salt, Derived& derived) {
  constexpr std::string_view kPurpose = "kerf encrypted model 1";
  for (char& digit : key)
    digit = static_cast<char>(std::tolower(static_cast<unsigned char>(digit)));
  const openssl::Owner<EVP_PKEY_CTX, EVP_PKEY_CTX_free> owner(
      EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, nullptr));
  EVP_PKEY_CTX* context = owner.get();
  size_t size = derived.size();
  openssl::require(
      context && EVP_PKEY_derive_init(context) == 1 &&
          EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()) == 1 &&
          EVP_PKEY_CTX_set1_hkdf_salt(context, bytes_of(salt), salt.size()) == 1 &&
          EVP_PKEY_CTX_set1_hkdf_key(context, bytes_of(key), key.size()) == 1 &&
          EVP_PKEY_CTX_add1_hkdf_info(context, bytes_of(kPurpose), kPurpose.size()) == 1 &&
          EVP_PKEY_derive(context, derived.data(), &size) == 1,
      "derive a key");
}

void derive_from_passphrase(std::string_view passphrase, std::string_view salt, int cost,
                            Derived& derived) {
  const uint64_t blocks = uint64_t{1} << cost;
  openssl::require(
      EVP_PBE_scrypt(passphrase.data(), passphrase.size(), bytes_of(salt), salt.size(), blocks, 8,
                     1, (blocks + 1024) << 10, derived.data(), derived.size()) == 1,
      "derive a key from the passphrase");
}

}  // namespace

/// Seals or opens the chunks of one file, in order. The key is that file's alone, so the chunk's
/// number can be its nonce.
class ChunkCipher {
 public:
  /// `start` is the header up to the key's check.
  ChunkCipher(std::string_view start, std::string_view secret, bool encrypts)
      : header_(start), context_(EVP_CIPHER_CTX_new()) {
    const int cost = static_cast<unsigned char>(start[kCostAt]);
    Derived derived{};
    if (cost == 0) {
      derive_from_key(std::string(secret), start.substr(kSaltAt), derived);
    } else {
      derive_from_passphrase(secret, start.substr(kSaltAt), cost, derived);
    }
    header_.append(derived.begin() + kKeyBytes, derived.end());
    const bool is_ready = context_ && EVP_CipherInit_ex(context_.get(), EVP_aes_256_gcm(), nullptr,
                                                        derived.data(), nullptr, encrypts) == 1;
    OPENSSL_cleanse(derived.data(), derived.size());
    openssl::require(is_ready, "start a cipher");
  }

  const std::string& header() const { return header_; }

  /// Encrypts in place, and appends the tag.
  void seal(std::string& chunk, bool is_last) {
    const size_t size = chunk.size();
    chunk.resize(size + kTagBytes);
    transform(chunk.data(), size, is_last);
    openssl::require(finish() && control_tag(EVP_CTRL_AEAD_GET_TAG, &chunk[size]), "encrypt");
  }

  /// The reverse. Returns whether the chunk is authentic, and in its place.
  bool open(std::string& chunk, bool is_last) {
    const size_t size = chunk.size() - kTagBytes;
    transform(chunk.data(), size, is_last);
    const bool is_authentic = control_tag(EVP_CTRL_AEAD_SET_TAG, &chunk[size]) && finish();
    chunk.resize(is_authentic ? size : 0);
    return openssl::succeeded(is_authentic);
  }

 private:
  void transform(char* bytes, size_t size, bool is_last) {
    std::array<unsigned char, 12> nonce{};
    for (size_t i = 0; i < 8; ++i) nonce[i] = static_cast<unsigned char>(number_ >> (8 * i));
    nonce.back() = is_last ? 1 : 0;
    ++number_;
    EVP_CIPHER_CTX* context = context_.get();
    int written = 0;
    openssl::require(
        EVP_CipherInit_ex(context, nullptr, nullptr, nullptr, nonce.data(), -1) == 1 &&
            EVP_CipherUpdate(context, nullptr, &written, bytes_of(header_), header_.size()) == 1 &&
            EVP_CipherUpdate(context, writable(bytes), &written, writable(bytes), size) == 1,
        "run a cipher");
  }

  bool finish() {
    std::array<unsigned char, EVP_MAX_BLOCK_LENGTH> nothing{};
    int written = 0;
    return EVP_CipherFinal_ex(context_.get(), nothing.data(), &written) == 1;
  }

  bool control_tag(int request, char* tag) {
    return EVP_CIPHER_CTX_ctrl(context_.get(), request, kTagBytes, tag) == 1;
  }

  std::string header_;
  openssl::Owner<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> context_;
  uint64_t number_ = 0;
};

std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  openssl::require(RAND_bytes(writable(bytes.data()), static_cast<int>(count)) == 1,
                   "draw random numbers");
  return bytes;
}

Encryptor::Encryptor(std::string_view secret, ByteSink sink) : sink_(sink) {
  std::string start(kEncryptedMagic);
  start += kVersion;
  start += static_cast<char>(is_random_key(secret) ? 0 : kPassphraseCost);
  start.resize(kSaltAt);
  cipher_ = std::make_unique<ChunkCipher>(start + random_bytes(kCheckAt - kSaltAt), secret, true);
  sink_(cipher_->header());
}

Encryptor::~Encryptor() = default;

void Encryptor::write(std::string_view bytes) {
  while (!bytes.empty()) {
    // A full chunk waits for more, since it may be the last.
    if (pending_.size() == kChunkBytes) send_chunk(false);
    const std::string_view piece = bytes.substr(0, kChunkBytes - pending_.size());
    pending_ += piece;
    bytes.remove_prefix(piece.size());
  }
}

void Encryptor::finish() { send_chunk(true); }

void Encryptor::send_chunk(bool is_last) {
  cipher_->seal(pending_, is_last);
  sink_(pending_);
  pending_.clear();
}

Decryptor::Decryptor(Bytes file, std::string_view secret) : rest_(std::move(file)) {
  const std::string header(rest_.view().substr(0, kHeaderBytes));
  if (!is_encrypted(header))
    fail(ErrorCode::InvalidInput, "it is not encrypted; name a file that `kerf encrypt` wrote");
  if (rest_.size() <= kHeaderBytes + kTagBytes) fail_on_damage("it is cut short");
  if (header[kVersionAt] != kVersion) {
    fail(ErrorCode::Unsupported,
         "its encryption has the format {}, and this version of Kerf reads format {}; upgrade Kerf",
         int{static_cast<unsigned char>(header[kVersionAt])}, int{kVersion});
  }
  if (static_cast<unsigned char>(header[kCostAt]) > kHighestCost)
    fail_on_damage("its header asks for more than 1 GiB to derive the key");
  cipher_ = std::make_unique<ChunkCipher>(header.substr(0, kCheckAt), secret, false);
  if (CRYPTO_memcmp(cipher_->header().data(), header.data(), kHeaderBytes) != 0) {
    fail(ErrorCode::Mismatch,
         "the key or passphrase is wrong, or the header is damaged; give the one that it was "
         "encrypted with");
  }
  rest_ = rest_.slice(rest_.view().substr(kHeaderBytes));
  if ((rest_.size() - 1) % (kChunkBytes + kTagBytes) < kTagBytes) fail_on_damage("it is cut short");
  remaining_ = rest_.size() - kTagBytes * ceil_divide(rest_.size(), kChunkBytes + kTagBytes);
}

Decryptor::~Decryptor() { OPENSSL_cleanse(chunk_.data(), chunk_.size()); }

void Decryptor::read(size_t count, ByteSink sink) {
  if (count > remaining_) fail_on_damage("it is cut short");
  remaining_ -= count;
  while (count > 0) {
    if (used_ == chunk_.size()) open_chunk();
    const std::string_view piece = std::string_view(chunk_).substr(used_, count);
    sink(piece);
    used_ += piece.size();
    count -= piece.size();
  }
}

void Decryptor::open_chunk() {
  const Bytes sealed = rest_.slice(rest_.view().substr(0, kChunkBytes + kTagBytes));
  rest_ = rest_.slice(rest_.view().substr(sealed.size()));
  chunk_.clear();
  used_ = 0;
  read_in_pieces(sealed, [&](std::string_view piece) { chunk_ += piece; });
  if (!cipher_->open(chunk_, rest_.size() == 0))
    fail_on_damage("a part of it is not authentic, or it is cut short");
}

}  // namespace kerf
