#include "transform/kept_nodes.h"

#include <algorithm>

#include "base/fail.h"
#include "base/glob.h"
#include "base/text.h"
#include "passes/model_pass.h"

namespace kerf {

KeptNodes::KeptNodes(const ModelDefinition& model, std::span<const std::string> requests) {
  for (const std::string& request : requests) {
    bool is_found = false;
    std::unordered_set<std::string> known;
    for_each_node(model, [&](const Node& node) {
      const std::string label = node.label();
      known.insert({label, node.op_type});
      const auto matches = [&](const std::string& name) { return matches_glob(request, name); };
      if (matches(label) || std::ranges::any_of(node.origins, matches)) {
        by_name_.insert(label);
      } else if (node.op_type == request) {
        by_operator_.insert(label);
      } else {
        return;
      }
      is_found = true;
    });
    if (is_found) continue;
    const std::string near = suggest(request, std::vector(known.begin(), known.end()));
    fail(ErrorCode::InvalidArgument, "the model has no node or operator {} to keep in float32{}",
         quote(request), near.empty() ? "; `kerf info --nodes` lists them" : near);
  }
}

bool KeptNodes::contains(const Node& node) const {
  const auto is_named = [&](const std::string& label) { return by_name_.contains(label); };
  return is_named(node.label()) || by_operator_.contains(node.label()) ||
         std::ranges::any_of(node.origins, is_named);
}

}  // namespace kerf
