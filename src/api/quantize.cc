#include "kerf/quantize.h"

#include "api/guard.h"
#include "transform/quantize/quantizer.h"

namespace kerf {

Quantized quantize(const Model& model, const QuantizeOptions& options) {
  return guarded([&] {
    QuantizeReport report;
    Model result(quantizer::quantize_model(model.definition(), options, report));
    return Quantized{.model = std::move(result), .report = std::move(report)};
  });
}

}  // namespace kerf
