#include "kernels/convolution.h"

namespace kerf::kernels {

std::unique_ptr<Convolution> Convolution::choose(const ConvolutionShape& shape, size_t threads) {
  if (shape.is_depthwise()) return depthwise_convolution(shape);
  if (winograd_pays(shape)) return winograd_convolution(shape, threads);
  return direct_convolution(shape, threads);
}

}  // namespace kerf::kernels
