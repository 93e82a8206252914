#include "kerf/compare.h"

#include "api/guard.h"
#include "compare/comparison.h"
#include "report/profiler.h"

namespace kerf {
namespace {

/// Both sides go into one trace, if the first one's options ask for it.
template <typename Work>
CompareReport profiled(const CompareOptions& options, const Work& work) {
  return guarded([&] {
    Profiler profiler(options.session);
    CompareReport report = profiler.record(work);
    profiler.end();
    return report;
  });
}

}  // namespace

CompareReport compare(const Pipeline& reference, const Pipeline& other,
                      const CompareOptions& options) {
  return profiled(options, [&] {
    return compare_pipelines(reference.definition(), other.definition(), options);
  });
}

CompareReport compare(const Pipeline& model, const TensorMap& expected,
                      const CompareOptions& options) {
  return profiled(options,
                  [&] { return compare_with_saved(model.definition(), expected, options); });
}

}  // namespace kerf
