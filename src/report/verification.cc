#include "kerf/verification.h"

#include <fmt/core.h>

#include "kerf/text.h"

namespace kerf {

std::string to_text(const Verification& verification) {
  if (!verification.difference)
    return "Not verified: " + printable(verification.unverified_because) + "\n";
  if (*verification.difference == 0) return "Verified: the results are the same.\n";
  return fmt::format("Verified: the results differ by {:.2g} of the largest value.\n",
                     *verification.difference);
}

}  // namespace kerf
