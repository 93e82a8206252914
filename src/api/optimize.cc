#include "kerf/optimize.h"

#include "api/guard.h"
#include "transform/optimize/optimizer.h"

namespace kerf {

Optimized optimize(const Model& model, const OptimizeOptions& options) {
  return guarded([&] {
    OptimizeReport report;
    Model result(optimize_model(model.definition(), options, report));
    return Optimized{.model = std::move(result), .report = std::move(report)};
  });
}

}  // namespace kerf
