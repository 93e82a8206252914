#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "graph/attributes.h"

namespace kerf::ops {

/// One of the activation functions that a recurrent operator can name.
class GateFunction {
 public:
  /// The functions of a node, direction after direction. `defaults` are those of one direction.
  static std::vector<GateFunction> read(const Attributes& attributes,
                                        std::span<const std::string_view> defaults,
                                        size_t directions);

  /// `out` may be `in`.
  void operator()(const float* in, float* out, size_t count) const {
    apply_(in, out, count, alpha_, beta_);
  }

 private:
  using Apply = void (*)(const float* in, float* out, size_t count, float alpha, float beta);

  GateFunction(Apply apply, float alpha, float beta) : apply_(apply), alpha_(alpha), beta_(beta) {}

  Apply apply_;
  float alpha_;
  float beta_;
};

}  // namespace kerf::ops
