#pragma once

#include <span>
#include <vector>

#include "graph/extract.h"
#include "kerf/provider_reports.h"
#include "runtime/provider.h"

namespace kerf {

struct Partition {
  struct Part {
    const Provider* owner;
    Piece piece;
    /// As in Provider::compile().
    size_t size_inputs = 0;
  };

  /// In an order in which they can run. The first and the last are the CPU's, and may be empty.
  std::vector<Part> parts;
  std::vector<Refusal> refusals;
};

/// Gives each node to the first provider that claims it, in the fewest acyclic pieces, and hands
/// those that are too small to pay for their copies back to the CPU. With several providers beside
/// the CPU, finding the fewest is NP-hard, and the result is a greedy one.
///
/// The graph must be inferred. It gains a DequantizeLinear for each reader of a shared one.
Partition partition(Graph& graph, std::span<const ProviderPtr> providers);

}  // namespace kerf
