#include "kernels/convolution.h"

namespace kerf::kernels {

std::unique_ptr<Convolution> Convolution::choose(const ConvolutionShape& shape, size_t threads) {
  const WindowAxis& depth = shape.window.depth;
  const bool is_flat = depth.input == 1 && depth.output == 1 && depth.kernel == 1;
  if (is_flat && shape.groups == shape.in_channels && shape.groups == shape.out_channels) {
    return depthwise_convolution(shape);
  }
  return direct_convolution(shape, threads);
}

}  // namespace kerf::kernels
