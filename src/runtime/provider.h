#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "graph/graph.h"

namespace kerf {

/// Something that can run parts of a graph: the processor, a library, a device. Of a session's
/// providers the last is the CPU's, which takes whatever the others leave.
class Provider : public std::enable_shared_from_this<Provider> {
 public:
  /// What it costs to hand a piece over, as the arithmetic that the CPU would do in that time.
  struct Handover {
    double flops_per_call = 0;
    double flops_per_byte = 0;
  };

  virtual ~Provider() = default;

  /// As ONNX Runtime would spell it, such as "CPUExecutionProvider".
  virtual std::string_view name() const = 0;

  /// Why it declines the node, such as "it has no Erf", or nothing if it claims it. The node's
  /// values have their facts, in which sizes may be open.
  virtual std::string objection(const Node& node) const = 0;

  virtual Handover handover() const { return {}; }

  /// Lowers a group of the nodes that it claimed, together with those that compute constants and
  /// sizes for them. The first `size_inputs` inputs follow from the shapes of tensors alone.
  ///
  /// The result has the same inputs and outputs, and may be anything from the same nodes to a
  /// single one with an Operator of the provider's own.
  virtual Graph compile(Graph piece, size_t size_inputs) const = 0;
};

using ProviderPtr = std::shared_ptr<const Provider>;

}  // namespace kerf
