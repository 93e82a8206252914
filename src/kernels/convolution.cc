#include "kernels/convolution.h"

#include "kernels/gemm_tile.h"

namespace kerf::kernels {
namespace {

/// The most groups whose outputs fit one vector, of those numbers that divide the groups.
size_t groups_per_vector(const ConvolutionShape& shape) {
  const size_t group_columns = std::max<size_t>(shape.out_channels / shape.groups, 1);
  size_t together = std::max<size_t>(vector_unit().lanes / group_columns, 1);
  while (shape.groups % together != 0) --together;
  return together;
}

}  // namespace

std::unique_ptr<Convolution> Convolution::choose(const ConvolutionShape& shape, size_t threads) {
  if (shape.is_depthwise()) return depthwise_convolution(shape);
  if (const size_t together = groups_per_vector(shape); together > 1)
    return merged_groups(shape, together, threads);
  if (winograd_pays(shape)) return winograd_convolution(shape, threads);
  return direct_convolution(shape, threads);
}

}  // namespace kerf::kernels
