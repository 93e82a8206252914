#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace kerf {

/// Whether this build has that family of families.inc; any other name does not compile. The linker
/// drops the code that only a branch for a missing family refers to. src/CMakeLists.txt gives
/// KERF_FAMILIES to the files that may ask.
consteval bool is_built(std::string_view family) {
  constexpr auto kAll = std::to_array<std::string_view>({
#define FAMILY(name, operators, parts) #name,
#include "ops/families.inc"
#undef FAMILY
  });
  const std::string_view known = kAll.at(std::ranges::find(kAll, family) - kAll.begin());
#ifdef KERF_FAMILIES
  constexpr auto kBuilt = std::to_array<std::string_view>({KERF_FAMILIES});
#else
  constexpr auto kBuilt = kAll;
#endif
  return std::ranges::count(kBuilt, known) > 0;
}

}  // namespace kerf
