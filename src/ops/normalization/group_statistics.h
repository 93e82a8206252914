#pragma once

#include <optional>

#include "graph/graph.h"
#include "ops/operator.h"

namespace kerf::ops {

/// How a GroupNormalization or an InstanceNormalization groups its channels.
struct Grouping {
  /// Absent if each channel is a group.
  std::optional<int64_t> groups;
  /// Before opset 21 there is a scale and a bias for each group, not for each channel.
  bool scales_groups = false;

  static Grouping of(const Node& node);

  /// Throws unless the channels form the groups, and the second and third inputs suit them.
  void check(const Operands& inputs, const Dim& channels) const;
};

/// The operator that measures a channels-last float32 image for such a normalization, whose inputs
/// it takes. It gives a factor and an addend for each image and channel, which normalize it.
OperatorPtr group_statistics(const Grouping& grouping, float epsilon);

}  // namespace kerf::ops
