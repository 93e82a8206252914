#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "kerf/tensor.h"

namespace kerf {

/// How inputs are made up where a model is run or measured without real ones.
struct SampleOptions {
  /// Real inputs, which are used as they are.
  TensorMap given = {};
  /// Whole shapes, by input.
  std::map<std::string, Shape> shapes = {};
  /// Sizes of open axes, by their names.
  std::map<std::string, int64_t> dims = {};
  uint64_t seed = 0;
};

}  // namespace kerf
