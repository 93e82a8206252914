#pragma once

#include "verify_arguments.h"

namespace kerf::cli {

/// The items of lists that are separated by commas. A list that is itself the name of one of the
/// model's tensors or nodes is one item.
std::vector<std::string> names_in(const std::vector<std::string>& lists, const Model& model);

/// The shapes that the user gives for tensors after unknown operators.
class OutputShapeArguments {
 public:
  void declare(Arguments& arguments);

  /// Also takes over those shapes of `samples` that are not for inputs.
  std::vector<TensorInfo> resolve(const Model& model, SampleOptions& samples) const;

 private:
  std::vector<std::string> shapes_;
};

}  // namespace kerf::cli
