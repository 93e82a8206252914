#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kerf/tensor.h"

namespace kerf {

/// One of the awkward models in tests/cases.
struct Case {
  struct DataSet {
    TensorMap inputs;
    TensorMap outputs;
  };

  /// Those that must "run", or those that Kerf must "refuse".
  static std::vector<Case> expecting(const std::string& outcome);

  std::string name;
  std::filesystem::path model;
  std::vector<DataSet> data_sets = {};
  double relative_tolerance = 0;
  double absolute_tolerance = 0;
  /// An error must have one of these.
  std::vector<std::string> mentions = {};
};

}  // namespace kerf
