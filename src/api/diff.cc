#include "kerf/diff.h"

#include "api/guard.h"
#include "report/diff/model_diff.h"

namespace kerf {

DiffReport diff(const Pipeline& a, const Pipeline& b) {
  return guarded([&] { return diff_models(*a.definition(), *b.definition()).report; });
}

}  // namespace kerf
