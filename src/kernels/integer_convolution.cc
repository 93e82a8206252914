#include "kernels/integer_convolution.h"

namespace kerf::kernels {

std::unique_ptr<IntegerConvolution> IntegerConvolution::choose(const ConvolutionShape& shape,
                                                               Filter filter, size_t threads) {
  if (shape.is_depthwise() && shape.groups > 1 && shape.window.taps() <= kMostDepthwiseTaps)
    return integer_depthwise(shape, filter, threads);
  return integer_products(shape, filter, threads);
}

}  // namespace kerf::kernels
