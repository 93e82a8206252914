#pragma once

#include <string>
#include <vector>

#include "graph/model.h"
#include "kerf/diff.h"

// Comparisons that need no matching. Each appends what differs.
namespace kerf::matching {

/// Their order does not count. Of subgraphs, it compares only whether they are there.
void compare_attributes(const Attributes& a, const Attributes& b, std::vector<Difference>& found);

/// Each subject is `prefix` and the domain.
void compare_opsets(const std::vector<OpsetImport>& a, const std::vector<OpsetImport>& b,
                    const std::string& prefix, std::vector<Difference>& found);

/// With the opsets and the metadata, but not the functions.
void compare_headers(const ModelDefinition& a, const ModelDefinition& b,
                     std::vector<Difference>& found);

/// Whether two tensors are known to differ in type or shape. Two expressions may be equal although
/// they are spelled differently, so open sizes differ only from fixed ones.
bool are_known_to_differ(const Facts& a, const Facts& b);

}  // namespace kerf::matching
