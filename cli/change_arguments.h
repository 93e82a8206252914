#pragma once

#include <string>

#include "progress_bar.h"
#include "verify_arguments.h"

namespace kerf::cli {

/// The source and the destination of a command that makes one model out of another.
class ChangeArguments {
 public:
  void declare(Arguments& arguments, const std::string& source = "MODEL",
               const std::string& help = "An ONNX model");

  // Both refuse to start unless the result has somewhere to go.
  Model load() const;
  Pipeline open() const;

  bool replaces_source() const;

  /// Saves the result's model, unless this is a dry run, and prints its report.
  template <typename Result>
  void deliver(const Result& result) const {
    deliver(result.model, json_ ? to_json(result.report) : to_text(result.report));
  }

 private:
  void require_output() const;
  void deliver(const Model& model, const std::string& report) const;

  std::string source_;
  std::string output_;
  SecretArgument secret_;
  bool is_dry_run_ = false;
  bool json_ = false;
};

}  // namespace kerf::cli
