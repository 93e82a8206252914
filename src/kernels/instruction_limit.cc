#include "kernels/instruction_limit.h"

#include <hwy/targets.h>

#include <cstdlib>
#include <string>
#include <string_view>

#include "base/fail.h"
#include "base/text.h"

namespace kerf::kernels {
namespace {

/// Returns the variable's text if it names no limit.
std::string apply_limit() {
  const char* const text = std::getenv("KERF_MAX_ISA");
  const std::string_view limit = text ? text : "";
  if (limit == "avx2") {
    hwy::DisableTargets(HWY_AVX3);
  } else if (limit == "portable") {
    hwy::DisableTargets(~(HWY_EMU128 | HWY_SCALAR));
  } else if (limit != "avx512") {
    return std::string(limit);
  }
  return "";
}

/// The layout of packed weights follows the instruction set, so that must never change later on.
const std::string kUnknownLimit = apply_limit();

}  // namespace

void check_instruction_limit() {
  if (kUnknownLimit.empty()) return;
  fail(ErrorCode::InvalidArgument, "KERF_MAX_ISA is {}; unset it, or give avx512, avx2 or portable",
       quote(kUnknownLimit));
}

}  // namespace kerf::kernels
