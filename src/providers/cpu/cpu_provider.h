#pragma once

#include "runtime/provider.h"

namespace kerf {

/// Runs every operator that Kerf has, on the processor. It is always the last provider.
class CpuProvider final : public Provider {
 public:
  static constexpr std::string_view kName = "CPUExecutionProvider";

  enum class Aim {
    None,  ///< Each node runs as it is written.
    Speed,
    Memory,  ///< Large images also pass through convolutions in bands, which can be slower.
  };

  explicit CpuProvider(Aim aim) : aim_(aim) {}

  std::string_view name() const override { return kName; }
  bool claims(const Node& node) const override;
  Graph compile(Graph piece) const override;

 private:
  Aim aim_;
};

}  // namespace kerf
