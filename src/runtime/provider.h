#pragma once

#include <memory>
#include <string_view>

#include "graph/graph.h"

namespace kerf {

/// Something that can run parts of a graph: the processor, a library, a device.
class Provider {
 public:
  virtual ~Provider() = default;

  /// As ONNX Runtime would spell it, such as "CPUExecutionProvider".
  virtual std::string_view name() const = 0;

  /// Whether it wants to run the node, whose values have their facts.
  virtual bool claims(const Node& node) const = 0;

  /// Lowers a group of the nodes that it claimed. The result has the same inputs and outputs, and
  /// may be anything from the same nodes to a single one with an Operator of the provider's own.
  virtual Graph compile(Graph piece) const = 0;
};

using ProviderPtr = std::shared_ptr<const Provider>;

}  // namespace kerf
