#include "providers/cpu/cpu_provider.h"

#include "passes/repeats.h"
#include "passes/simplify.h"
#include "providers/cpu/chains.h"
#include "providers/cpu/channels_last.h"
#include "providers/cpu/convolutions.h"
#include "providers/cpu/epilogues.h"
#include "providers/cpu/narrow_floats.h"
#include "providers/cpu/patterns.h"
#include "providers/cpu/quantized.h"
#include "providers/cpu/relayouts.h"

namespace kerf {

Graph CpuProvider::compile(Graph piece, size_t /*size_inputs*/) const {
  if (aim_ == Aim::None) return piece;
  // Some simplifications apply to float32 only.
  if (narrow_results_ == NarrowResults::KeptWide && cpu::widen_narrow_floats(piece))
    simplify(piece);
  // Each stage needs the one before to be complete: a pattern is absorbed only once the nodes that
  // it has made needless are gone.
  if constexpr (cpu::kHasQuantization) cpu::lower_quantized(piece);
  cpu::fuse_patterns(piece);
  cpu::move_channels_last(piece);
  cpu::fuse_relayouts(piece);
  cpu::fuse_epilogues(piece);
  cpu::fuse_convolutions(piece);
  if (aim_ == Aim::Memory) cpu::band_convolutions(piece);
  remove_repeats(piece);
  cpu::fuse_chains(piece);
  return piece;
}

}  // namespace kerf
