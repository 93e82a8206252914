#include "graph/extent.h"

#include <algorithm>

#include "base/fail.h"
#include "base/limits.h"

namespace kerf {
namespace {

void require_within_limits(uint64_t nodes, size_t depth) {
  if (nodes > limits::kNodes) {
    fail(ErrorCode::Unsupported,
         "it has over {} nodes, with its subgraphs and the expansion of its functions, which is "
         "the limit; export it in parts",
         limits::kNodes);
  }
  if (depth > limits::kNesting) {
    fail(ErrorCode::Unsupported,
         "its subgraphs and calls of functions are nested more than {} deep, which is the limit; "
         "export it with less nesting",
         limits::kNesting);
  }
}

}  // namespace

void ExtentGuard::add_nodes(size_t count) { require_within_limits(nodes_ += count, 0); }

void ExtentGuard::descend() { require_within_limits(0, ++depth_); }

void ExtentGuard::check_expansion(const Graph& graph) const {
  const Extent extent = measure(graph);
  require_within_limits(extent.nodes, extent.depth);
}

void ExtentGuard::check_expansion(const Function& function) {
  const FunctionExtent extent = {measure(*function.body), measure(function.defaults)};
  for (const Extent& part : {extent.body, extent.defaults})
    require_within_limits(part.nodes, part.depth);
  functions_[&function] = extent;
}

void ExtentGuard::Extent::add(const Extent& other) {
  constexpr uint64_t kTooMany = limits::kNodes + 1;
  nodes = std::min(nodes + other.nodes, kTooMany);
  references = std::min(references + other.references, kTooMany);
  depth = std::max(depth, other.depth);
}

ExtentGuard::Extent ExtentGuard::measure(const Graph& graph) const {
  Extent total;
  for (const Node& node : graph.nodes()) {
    total.add({.nodes = 1});
    total.add(node.function ? measure_call(node) : measure(node.attributes));
  }
  return total;
}

ExtentGuard::Extent ExtentGuard::measure(const Attributes& attributes) const {
  Extent total;
  for (const Attribute& attribute : attributes) {
    if (const auto* graph = std::get_if<GraphPtr>(&attribute.value)) {
      Extent inner = measure(**graph);
      ++inner.depth;
      total.add(inner);
    } else if (const auto* opaque = std::get_if<OpaqueAttribute>(&attribute.value)) {
      total.add({.references = opaque->reference.empty() ? 0U : 1U});
    }
  }
  return total;
}

ExtentGuard::Extent ExtentGuard::measure_call(const Node& call) const {
  const auto& [body, defaults] = functions_.at(call.function.get());
  Extent passed = measure(call.attributes);
  passed.add(defaults);
  // Each reference in the body is taken to get every graph that the call passes.
  return {.nodes = body.nodes + std::max<uint64_t>(body.references, 1) * passed.nodes,
          .references = body.references * passed.references,
          .depth = 1 + body.depth + passed.depth};
}

}  // namespace kerf
