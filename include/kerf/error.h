#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "kerf/export.h"

namespace kerf {

/// What is at fault.
enum class ErrorCode {
  File,             ///< A file cannot be found, read or written.
  InvalidModel,     ///< A model or pipeline breaks the rules of its format.
  InvalidInput,     ///< A tensor has the wrong name, type, shape or values for the model.
  InvalidArgument,  ///< An option or argument makes no sense.
  Unsupported,      ///< The request is valid, but Kerf cannot carry it out.
  Mismatch,         ///< Two results that must agree do not.
  OutOfMemory,      ///< A tensor or buffer is larger than the memory to be had.
  Internal,         ///< Kerf itself.
  Cancelled,        ///< The work was cancelled, or reached its time limit.
};

/// The one exception that Kerf throws. Its message names the cause and, if any, the remedy.
class KERF_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

  /// The same error, with the place where it happened in front of the message.
  Error within(std::string_view place) const;

 private:
  ErrorCode code_;
};

/// The code as an identifier, such as "invalid_model".
KERF_API std::string_view to_string(ErrorCode code);

}  // namespace kerf
