#pragma once

#include <string>
#include <vector>

#include "kerf/reports.h"
#include "pipeline/pipeline.h"

namespace kerf {

struct ListedWeight {
  WeightInfo info;
  WeightPtr weight;
};

/// Every weight: initializers, Constant nodes and tensors among attributes, in subgraphs and
/// functions too. It reads none.
std::vector<ListedWeight> list_weights(const PipelineDefinition& pipeline);

WeightInfo info_of(const Weight& weight, std::string name, std::string scope);

/// What a Constant node gives. Null for other nodes, and where a function's caller gives the value.
WeightPtr weight_of_constant(const Node& node);

/// The name of a subgraph's scope, such as "loop1.body/if2.then_branch".
std::string scope_of(const std::string& outer_scope, const Node& node,
                     const std::string& attribute);
/// That of a function's body, such as "my.domain.Gelu()".
std::string scope_of(const Function& function);

}  // namespace kerf
