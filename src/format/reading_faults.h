#pragma once

#include <set>
#include <string>
#include <vector>

namespace kerf {

/// Collects what a reader can get past, so that a check lists it all. Without one, the reader
/// throws at the first error. A model that is read with errors is fit for nothing but checking.
struct ReadingFaults {
  std::vector<std::string> errors;
  std::vector<std::string> warnings;
  /// False if a graph has a cycle.
  bool has_order = true;
  /// Why data files could not be opened, so that each is reported once and not for every tensor.
  std::set<std::string> file_faults;
};

}  // namespace kerf
