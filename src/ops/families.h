#pragma once

#include "ops/registry.h"

/// One line for each file of operators. The file defines `register_<name>`.
#define KERF_OPERATOR_FAMILIES(FAMILY) \
  FAMILY(activation)                   \
  FAMILY(arithmetic)                   \
  FAMILY(cast)                         \
  FAMILY(comparison)                   \
  FAMILY(concat)                       \
  FAMILY(convolution)                  \
  FAMILY(expand)                       \
  FAMILY(gather)                       \
  FAMILY(generate)                     \
  FAMILY(matmul)                       \
  FAMILY(non_zero)                     \
  FAMILY(normalization)                \
  FAMILY(pad)                          \
  FAMILY(pooling)                      \
  FAMILY(reduce)                       \
  FAMILY(reshape)                      \
  FAMILY(resize)                       \
  FAMILY(slice)                        \
  FAMILY(softmax)                      \
  FAMILY(transpose)                    \
  FAMILY(unary)

namespace kerf::ops {

#define KERF_DECLARE(family) void register_##family(Registry& registry);
KERF_OPERATOR_FAMILIES(KERF_DECLARE)
#undef KERF_DECLARE

}  // namespace kerf::ops
