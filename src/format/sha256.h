#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace kerf {

/// A SHA-256 digest of bytes that arrive in pieces.
class Sha256 {
 public:
  Sha256();

  void update(std::string_view bytes);
  /// The digest in lower-case hexadecimal. Call it once.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace kerf
