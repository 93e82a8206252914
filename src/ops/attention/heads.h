#pragma once

#include <string_view>

#include "base/fail.h"
#include "ops/operands.h"

namespace kerf::ops {

/// The sizes of an input as [batch, heads, tokens, head size]. It has those axes, or else is
/// [batch, tokens, heads * head size]. `heads` is 0 if the node does not state their number.
Dims head_dims(const Operands& inputs, size_t input, std::string_view name, int64_t heads);

/// Throws unless each of the `shared` heads can serve equally many of the `heads`.
void require_groups(const Dim& heads, const Dim& shared);

/// Where the rows of a [batch, heads, tokens, head size] tensor start, in elements.
struct HeadLayout {
  size_t batch_stride = 0;
  size_t head_stride = 0;
  size_t token_stride = 0;

  /// For a dense tensor of these four sizes, whose heads lie side by side if `is_joined`.
  static HeadLayout dense(const Shape& sizes, bool is_joined = false);

  size_t at(size_t batch, size_t head, size_t token = 0) const {
    return batch * batch_stride + head * head_stride + token * token_stride;
  }
};

template <typename T>
struct Heads {
  T* data = nullptr;
  HeadLayout layout = {};

  T* row(size_t batch, size_t head, size_t token = 0) const {
    return data + layout.at(batch, head, token);
  }
};

}  // namespace kerf::ops
