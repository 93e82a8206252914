#pragma once

#include "shared_arguments.h"

namespace kerf::cli {

/// The arguments of a command that changes a model, and runs it before and after.
class VerifyArguments {
 public:
  explicit VerifyArguments(
      std::string tolerance_help =
          "The largest relative difference (default 1e-4, and 1e-2 for float16)")
      : tolerance_help_(std::move(tolerance_help)) {}

  /// All but those of the inputs, for a command in which --shape has another meaning.
  void declare_checks(Arguments& arguments);
  void declare_all(Arguments& arguments);

  VerifyOptions resolve(const Pipeline& model) const;

  InputArguments inputs;

 private:
  std::string tolerance_help_;
  bool skips_verifying_ = false;
  std::optional<double> tolerance_;
  std::optional<int> threads_;
};

}  // namespace kerf::cli
