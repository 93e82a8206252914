#include "kerf/compare.h"

#include "api/guard.h"
#include "compare/comparison.h"

namespace kerf {

CompareReport compare(const Pipeline& reference, const Pipeline& other,
                      const CompareOptions& options) {
  return guarded(
      [&] { return compare_pipelines(reference.definition(), other.definition(), options); });
}

CompareReport compare(const Pipeline& model, const TensorMap& expected,
                      const CompareOptions& options) {
  return guarded([&] { return compare_with_saved(model.definition(), expected, options); });
}

}  // namespace kerf
