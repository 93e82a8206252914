// Where a client starts: the table of functions, and the library's identity.
#include <array>
#include <cstdio>

#include "kerf/export.h"
#include "kerf/text.h"
#include "slots.h"
#include "unimplemented.h"

namespace kerf::drop_in {
namespace {

/// Such as "1.31.0+kerf.0.1.0". Clients compare its second number with the ABI that they need.
const char* version_string() noexcept {
  static const auto text = [] {
    std::array<char, 64> buffer = {};
    std::snprintf(buffer.data(), buffer.size(), "1.%d.0+kerf.%.*s", kNewestAbi,
                  static_cast<int>(version().size()), version().data());
    return buffer;
  }();
  return text.data();
}

const OrtApi& fill_table() noexcept {
  OrtApi& api = unimplemented_api();
  for (const auto add : {add_statuses, add_environments, add_allocators, add_key_value_pairs,
                         add_options, add_providers, add_type_infos, add_tensors, add_containers,
                         add_sessions, add_metadata, add_io_bindings}) {
    add(api);
  }
  api.GetBuildInfoString = []() noexcept { return "Kerf, standing in for ONNX Runtime"; };
  return api;
}

/// Each version of the ABI only appends to the one before, so one table serves them all.
const OrtApi* table_for(uint32_t abi_version) noexcept {
  static const OrtApi& api = fill_table();
  return abi_version > 0 ? &api : nullptr;
}

constexpr OrtApiBase kBase = {table_for, version_string};

}  // namespace
}  // namespace kerf::drop_in

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

KERF_API const OrtApiBase* OrtGetApiBase() noexcept { return &kerf::drop_in::kBase; }

/// By this symbol, code that wants the real ONNX Runtime can tell that it has opened Kerf.
KERF_API int KerfIsDropIn() noexcept { return 1; }
}
// NOLINTEND(readability-identifier-naming)
