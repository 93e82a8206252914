#include "transform/convert.h"

#include "api/guard.h"

namespace kerf {

Conversion convert(const Model& model, const ConvertOptions& options) {
  return guarded([&] {
    ConvertReport report;
    const Model result(convert_model(model.definition(), options, report));
    return Conversion{.model = result, .report = std::move(report)};
  });
}

}  // namespace kerf
