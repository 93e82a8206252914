#include "base/fail.h"

#include "kerf/text.h"

namespace kerf {

Error Error::within(std::string_view place) const {
  return {code_, fmt::format("{}: {}", place, what())};
}

std::string_view to_string(ErrorCode code) {
  switch (code) {
    case ErrorCode::File: return "file";
    case ErrorCode::InvalidModel: return "invalid_model";
    case ErrorCode::InvalidInput: return "invalid_input";
    case ErrorCode::InvalidArgument: return "invalid_argument";
    case ErrorCode::Unsupported: return "unsupported";
    case ErrorCode::Mismatch: return "mismatch";
    case ErrorCode::OutOfMemory: return "out_of_memory";
    case ErrorCode::Cancelled: return "cancelled";
    case ErrorCode::Internal: break;
  }
  return "internal";
}

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
  throw Error(code, fmt::vformat(format, arguments));
}

std::string quote(std::string_view name) { return "'" + printable(name) + "'"; }

}  // namespace kerf
