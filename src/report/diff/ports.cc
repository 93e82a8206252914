#include "report/diff/ports.h"

#include <map>

namespace kerf::matching {

std::vector<PortPair> pair_ports(std::span<Edge* const> a, std::span<Edge* const> b,
                                 PortsKnownBy convention) {
  std::vector<PortPair> pairs;
  for (size_t i = 0; i < a.size(); ++i) pairs.push_back({.a = a[i], .position_a = i});
  std::vector<bool> is_taken(b.size());

  // Pairs the remaining ports of each key in their order.
  const auto pair_by = [&](const auto& key_of) {
    std::multimap<std::string, size_t> open;
    for (size_t i = 0; i < b.size(); ++i) {
      if (!is_taken[i]) open.emplace(key_of(*b[i]), i);
    }
    for (PortPair& pair : pairs) {
      if (pair.b) continue;
      const std::string key = key_of(*pair.a);
      const auto found = open.lower_bound(key);
      if (found == open.end() || found->first != key) continue;
      pair.b = b[found->second];
      pair.position_b = found->second;
      is_taken[found->second] = true;
      open.erase(found);
    }
  };
  if (convention == PortsKnownBy::Name || a.size() != b.size()) {
    pair_by([](const Edge& edge) { return edge.name(); });
    pair_by([](const Edge& edge) { return edge.facts.describe(); });
  }
  if (a.size() == b.size()) pair_by([](const Edge& /*edge*/) { return std::string(); });

  for (size_t i = 0; i < b.size(); ++i) {
    if (!is_taken[i]) pairs.push_back({.b = b[i], .position_b = i});
  }
  return pairs;
}

}  // namespace kerf::matching
