#include "report/diff/sources.h"

#include <algorithm>

namespace kerf::matching {
namespace {

/// It keeps the time linear where a large part of a graph is unmatched.
constexpr size_t kMostOrigins = 8;

}  // namespace

void Sources::add(const Outline& graph) {
  for (const Vertex& vertex : graph.vertices) {
    if (vertex.twin) continue;
    Origins origins;
    for (const Edge* operand : vertex.operands) {
      if (!operand) continue;
      const Origins more = origins_of(*operand);
      if (!origins.weight) origins.weight = more.weight;
      for (const Edge* tensor : more.tensors) {
        if (origins.tensors.size() < kMostOrigins &&
            std::ranges::count(origins.tensors, tensor) == 0)
          origins.tensors.push_back(tensor);
      }
    }
    if (!origins.tensors.empty()) origins.weight = nullptr;
    unmatched_[&vertex] = std::move(origins);
  }
}

Sources::Origins Sources::origins_of(const Edge& edge) const {
  const Edge& defined = edge.defined();
  if (defined.weight) return {{}, &defined};
  if (defined.producer && !defined.producer->twin) return unmatched_.at(defined.producer);
  return {{&defined}, nullptr};
}

const Edge* Sources::weight_behind(const Edge& edge) const { return origins_of(edge).weight; }

bool Sources::have_common_source(const Edge& a, const Edge& b) const {
  const Origins others = origins_of(b);
  return std::ranges::any_of(origins_of(a).tensors, [&](const Edge* tensor) {
    return std::ranges::count(others.tensors, tensor->twin) > 0;
  });
}

}  // namespace kerf::matching
