#pragma once

#include "base/fail.h"
#include "tensor/shape.h"

namespace kerf {

inline void require_low_rank(size_t rank) {
  if (rank <= kMaxRank) return;
  fail(ErrorCode::Unsupported, "a tensor has {} axes, and the limit is {}; merge some of them",
       rank, kMaxRank);
}

}  // namespace kerf
