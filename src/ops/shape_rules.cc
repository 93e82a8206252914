#include "ops/shape_rules.h"

#include <numeric>

#include "base/fail.h"

namespace kerf::ops {

void require_dims(const Operands& inputs, size_t input, std::string_view name, const Dims& dims) {
  if (!inputs.has(input) || !inputs[input].dims || may_match(inputs.dims(input), dims)) return;
  fail(ErrorCode::InvalidModel, "its {} must have the shape {}, not {}", name, format_dims(dims),
       format_dims(inputs.dims(input)));
}

void require_channel_groups(const Dim& channels, int64_t groups) {
  if (!channels.is_number() || channels.number() % groups == 0) return;
  fail(ErrorCode::InvalidModel, "{} channels cannot form {} groups", channels.number(), groups);
}

Shape all_axes(size_t rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace kerf::ops
