#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>

#include "graph/model.h"

namespace kerf {

/// Keeps a model within base/limits.h while it is read. Each method throws if it is beyond them.
class ExtentGuard {
 public:
  /// Counts nodes that are about to be read.
  void add_nodes(size_t count);
  /// Called around the reading of a subgraph or a function.
  void descend();
  void ascend() { --depth_; }

  /// Checks a graph as it would be with every call replaced by its function's body, without
  /// expanding any. The functions that it calls must have been checked.
  void check_expansion(const Graph& graph) const;
  void check_expansion(const Function& function);

 private:
  /// What a graph expands to. Counts stop just above the limit, so their products cannot overflow.
  struct Extent {
    uint64_t nodes = 0;
    /// The places that take an attribute of the enclosing function, which may be a graph.
    uint64_t references = 0;
    size_t depth = 0;

    void add(const Extent& other);
  };

  struct FunctionExtent {
    Extent body;
    Extent defaults;
  };

  Extent measure(const Graph& graph) const;
  Extent measure(const Attributes& attributes) const;
  Extent measure_call(const Node& call) const;

  size_t nodes_ = 0;
  size_t depth_ = 0;
  std::unordered_map<const Function*, FunctionExtent> functions_;
};

}  // namespace kerf
