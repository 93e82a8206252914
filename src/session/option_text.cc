// Reads the options of a session from text.
#include "base/fail.h"
#include "kerf/session_options.h"

namespace kerf {

Precision parse_precision(std::string_view name) {
  if (name == "fp32") return Precision::Float32;
  if (name == "bf16") return Precision::BFloat16;
  fail(ErrorCode::InvalidArgument, "the precision is {}; give fp32 or bf16", quote(name));
}

void add_provider_option(std::string_view assignment, SessionOptions& options) {
  const size_t dot = assignment.find('.');
  const size_t sign = assignment.find('=');
  if (sign == std::string_view::npos || dot == 0 || dot >= sign - 1 || sign == 0) {
    fail(ErrorCode::InvalidArgument,
         "a provider's option is {}; write it as PROVIDER.KEY=VALUE, such as vulkan.device=1",
         quote(assignment));
  }
  const std::string key(assignment.substr(dot + 1, sign - dot - 1));
  options.provider_options[std::string(assignment.substr(0, dot))][key] =
      assignment.substr(sign + 1);
}

}  // namespace kerf
