#include "verify_arguments.h"
#include "progress_bar.h"

namespace kerf::cli {

void VerifyArguments::declare_checks(Arguments& arguments) {
  arguments.flag("--no-verify", skips_verifying_, "Do not run the result against the original");
  arguments.real("--tolerance", tolerance_, tolerance_help_);
  arguments.integer("--threads", threads_, 0, "Threads for verifying (default: every core)");
}

void VerifyArguments::declare_all(Arguments& arguments) {
  declare_checks(arguments);
  inputs.declare_all(arguments);
}

VerifyOptions VerifyArguments::resolve(const Pipeline& model) const {
  return {.enabled = !skips_verifying_,
          .tolerance = tolerance_,
          .samples = inputs.resolve(model),
          .threads = threads_.value_or(0),
          .progress = progress_bar()};
}

}  // namespace kerf::cli
