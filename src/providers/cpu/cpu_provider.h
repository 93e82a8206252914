#pragma once

#include "runtime/provider.h"

namespace kerf {

/// What becomes of a result in float16 or bfloat16 on its way to the next layer.
enum class NarrowResults {
  /// It is rounded, as on a device that computes in that type. Checks of a conversion need that.
  Rounded,
  /// It stays float32, which is closer to the truth and as fast as a model of that type.
  KeptWide,
};

/// Runs every operator that Kerf has, on the processor. It is always the last provider.
class CpuProvider final : public Provider {
 public:
  static constexpr std::string_view kName = "CPUExecutionProvider";

  enum class Aim {
    None,  ///< Each node runs as it is written.
    Speed,
    Memory,  ///< Large images also pass through convolutions in bands, which can be slower.
  };

  explicit CpuProvider(Aim aim, NarrowResults narrow_results = NarrowResults::Rounded)
      : aim_(aim), narrow_results_(narrow_results) {}

  std::string_view name() const override { return kName; }
  std::string objection(const Node& /*node*/) const override { return ""; }
  Graph compile(Graph piece, size_t size_inputs) const override;

 private:
  Aim aim_;
  NarrowResults narrow_results_;
};

}  // namespace kerf
