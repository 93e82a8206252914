#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace kerf {

/// A digest of bytes that arrive in pieces.
class Digest {
 public:
  /// MD5 serves only to check what others have published.
  enum class Algorithm { Sha256, Md5 };

  explicit Digest(Algorithm algorithm = Algorithm::Sha256);

  void update(std::string_view bytes);
  /// The digest in lower-case hexadecimal. Call it once.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string to_hexadecimal(std::string_view bytes);

/// Tools print digests in either case, with spaces, or after the algorithm's name.
std::string plain_digest(std::string_view text);

}  // namespace kerf
