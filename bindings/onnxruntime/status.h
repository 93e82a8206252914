#pragma once

#include <onnxruntime_c_api.h>

#include <string>
#include <string_view>

#include "kerf/error.h"

/// It has no destructor, so that a constant one outlives a client's own static objects.
struct OrtStatus {
  OrtErrorCode code;
  const char* message;
  /// Otherwise it is a constant, which releasing leaves alone.
  bool is_allocated = false;
};

namespace kerf::drop_in {

/// Never null, which would mean success.
OrtStatus* new_status(OrtErrorCode code, std::string_view message) noexcept;
void release_status(OrtStatus* status) noexcept;

/// The exception that is being handled.
OrtStatus* status_of_exception() noexcept;

/// Runs `work`, and returns null or else what it threw.
template <typename Work>
OrtStatus* attempt(const Work& work) noexcept {
  try {
    work();
    return nullptr;
  } catch (...) {
    return status_of_exception();
  }
}

[[noreturn]] void reject(const std::string& message);

/// A name as it stands in a message.
std::string in_quotes(std::string_view name);

}  // namespace kerf::drop_in
