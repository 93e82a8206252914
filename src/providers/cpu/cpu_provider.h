#pragma once

#include "runtime/provider.h"

namespace kerf {

/// Runs every operator that Kerf has, on the processor. It is always the last provider.
class CpuProvider final : public Provider {
 public:
  static constexpr std::string_view kName = "CPUExecutionProvider";

  /// Without `optimizes`, each node runs as it is written.
  explicit CpuProvider(bool optimizes) : optimizes_(optimizes) {}

  std::string_view name() const override { return kName; }
  bool claims(const Node& node) const override;
  Graph compile(Graph piece) const override;

 private:
  bool optimizes_;
};

}  // namespace kerf
