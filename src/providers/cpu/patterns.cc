#include "providers/cpu/patterns.h"

#include <array>

#include "ops/built_families.h"
#include "providers/cpu/activation_fusion.h"
#include "providers/cpu/attention_fusion.h"
#include "providers/cpu/normalization_fusion.h"
#include "providers/cpu/projections.h"
#include "providers/cpu/rotary_fusion.h"
#include "providers/cpu/shape_arithmetic.h"

namespace kerf::cpu {

void fuse_patterns(Graph& graph) {
  constexpr std::array kFunctions = {fuse_gated_activation,
                                     fuse_clipped_hard_swish,
                                     fuse_mish,
                                     fuse_gelu,
                                     fuse_softmax,
                                     fuse_standardization,
                                     fuse_normalization_scale,
                                     fuse_normalization_bias,
                                     reshape_before_projection};
  // Exporters ask for the shapes of inner tensors, and a rule cannot absorb what has other readers.
  rewrite(graph, kFunctions);
  collapse_shape_arithmetic(graph);
  if constexpr (is_built("matmul")) {
    constexpr std::array kAttention = {fuse_rotary_embedding, fuse_attention, fuse_head_merging};
    constexpr std::array kProjections = {join_projections, fold_projection_scale};
    rewrite(graph, kAttention);
    collapse_shape_arithmetic(graph);
    rewrite(graph, kProjections);
  }
}

}  // namespace kerf::cpu
