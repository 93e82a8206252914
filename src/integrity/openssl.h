#pragma once

#include <openssl/err.h>

#include <memory>
#include <string_view>

#include "base/fail.h"

/// What the files that call OpenSSL share.
namespace kerf::openssl {

template <typename Object, auto kFree>
struct Deleter {
  void operator()(Object* object) const { kFree(object); }
};

template <typename Object, auto kFree>
using Owner = std::unique_ptr<Object, Deleter<Object, kFree>>;

/// Whether a call has succeeded. Its errors are taken off the thread's queue, where they would
/// confuse the program's own use of OpenSSL.
inline bool succeeded(bool result) {
  if (!result) ERR_clear_error();
  return result;
}

inline void require(bool result, std::string_view task) {
  if (!succeeded(result)) fail(ErrorCode::Internal, "OpenSSL failed to {}", task);
}

inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

inline unsigned char* writable(char* text) { return reinterpret_cast<unsigned char*>(text); }

}  // namespace kerf::openssl
