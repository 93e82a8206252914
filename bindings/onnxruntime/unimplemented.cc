#include "unimplemented.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include "status.h"

namespace kerf::drop_in {
namespace {

using UnknownSlot = void* (*)();

template <typename Table>
struct Padded {
  static constexpr size_t kKnownSlots = sizeof(Table) / sizeof(UnknownSlot);

  Table table = {};
  std::array<UnknownSlot, 512> padding = {};
};

/// The slots up to kNewestAbi, after those of the oldest header, that return a pointer which is no
/// status: GetExperimentalFunction and GetModelPackageApi.
constexpr std::array<size_t, 2> kNewerGetters = {422, 427};

// A constant, since the caller may expect no result, and then releases none.
constinit OrtStatus too_new{ORT_NOT_IMPLEMENTED,
                            "this newer function of ONNX Runtime is not implemented by Kerf, which "
                            "stands in for it; leave the call out"};

OrtStatus* not_implemented(const char* name) noexcept {
  return attempt([&] {
    throw Error(ErrorCode::Unsupported,
                std::string(name) +
                    " is not implemented by Kerf, which stands in for ONNX Runtime; leave the call "
                    "out");
  });
}

template <typename Name, typename Result, bool IsNoexcept, typename... Arguments>
void refuse(Result (*&slot)(Arguments...) noexcept(IsNoexcept), Name /*name*/) {
  slot = [](Arguments...) noexcept -> Result {
    if constexpr (std::is_same_v<Result, OrtStatus*>) {
      return not_implemented(Name()());
    } else {
      return Result();
    }
  };
}

/// In every C calling convention in use, a function may ignore arguments and a caller its result.
template <typename Table>
Padded<Table> padded_table() {
  Padded<Table> padded;
  std::ranges::fill(padded.padding, +[]() -> void* { return &too_new; });
  return padded;
}

// The build lists the names of the header's slots.
#define KERF_COUNT(name) 0,
#define KERF_REFUSE(name) refuse(padded.table.name, [] { return #name; });
#include "slot_names.inc"

static_assert(std::size({KERF_FOR_EACH_SLOT_OF_OrtApi(KERF_COUNT)}) == Padded<OrtApi>::kKnownSlots);
static_assert(std::size({KERF_FOR_EACH_SLOT_OF_OrtCompileApi(KERF_COUNT)}) ==
              Padded<OrtCompileApi>::kKnownSlots);

/// Some clients copy this table as they start, so it cannot be null as the other extensions are.
const OrtCompileApi* compile_api() noexcept {
  static const auto refusing = [] {
    auto padded = padded_table<OrtCompileApi>();
    KERF_FOR_EACH_SLOT_OF_OrtCompileApi(KERF_REFUSE);
    return padded;
  }();
  return &refusing.table;
}

}  // namespace

OrtApi& unimplemented_api() noexcept {
  static auto padded = padded_table<OrtApi>();
  KERF_FOR_EACH_SLOT_OF_OrtApi(KERF_REFUSE);
  constexpr size_t kFirst = Padded<OrtApi>::kKnownSlots;
  for (const size_t slot : kNewerGetters) {
    if (slot >= kFirst) padded.padding[slot - kFirst] = []() -> void* { return nullptr; };
  }
  padded.table.GetCompileApi = compile_api;
  return padded.table;
}

}  // namespace kerf::drop_in
