#include "verify_arguments.h"

namespace kerf::cli {

void VerifyArguments::declare(Arguments& arguments) {
  arguments.flag("--no-verify", skips_verifying_, "Do not run the result against the original");
  arguments.real("--tolerance", "X", tolerance_, tolerance_help_);
  arguments.integer("--threads", threads_, 0, "Threads for verifying (default: every core)");
  inputs_.declare_all(arguments);
}

VerifyOptions VerifyArguments::resolve(const Pipeline& model, const Progress& progress) const {
  return {.enabled = !skips_verifying_,
          .tolerance = tolerance_,
          .samples = inputs_.resolve(model),
          .threads = threads_.value_or(0),
          .progress = progress};
}

}  // namespace kerf::cli
