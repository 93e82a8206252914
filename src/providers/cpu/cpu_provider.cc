#include "providers/cpu/cpu_provider.h"

#include <array>

#include "ops/bound_operator.h"
#include "passes/simplify.h"
#include "providers/cpu/rules.h"

namespace kerf {

bool CpuProvider::claims(const Node& node) const { return BoundOperator::exists_for(node); }

Graph CpuProvider::compile(Graph piece) const {
  if (!optimizes_) return piece;
  // Each walk needs the one before to be complete: a pattern is absorbed only once the nodes that
  // it has made needless are gone.
  constexpr std::array kPatterns = {cpu::fuse_gated_activation, cpu::fuse_gelu, cpu::fuse_softmax,
                                    cpu::fuse_layer_normalization, cpu::lower_dense};
  constexpr std::array kLayout = {remove_no_op, fold_constants, merge_transposes,
                                  cpu::move_channels_last};
  constexpr std::array kEpilogues = {cpu::fuse_bias, cpu::fuse_residual, cpu::fuse_activation};
  rewrite(piece, kPatterns);
  rewrite(piece, kLayout);
  rewrite(piece, kEpilogues);
  return piece;
}

}  // namespace kerf
