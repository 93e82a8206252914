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

  void declare(Arguments& arguments);
  VerifyOptions resolve(const Pipeline& model, const Progress& progress) const;

 private:
  InputArguments inputs_;
  std::string tolerance_help_;
  bool skips_verifying_ = false;
  std::optional<double> tolerance_;
  std::optional<int> threads_;
};

}  // namespace kerf::cli
