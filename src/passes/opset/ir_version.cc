#include "passes/opset/ir_version.h"

#include <algorithm>
#include <array>

#include "format/onnx_fields.h"
#include "format/stored_weight.h"
#include "format/wire_reader.h"
#include "ops/versions.h"

namespace kerf {
namespace {

constexpr int64_t kOldestIrVersion = 3;

/// An IR version, and the newest opsets that were released with it.
struct Release {
  int64_t ir_version;
  int64_t opset;
  int64_t machine_learning_opset;
};

constexpr auto kReleases = std::to_array<Release>({
    {3, 8, 1},
    {4, 9, 1},
    {5, 10, 1},
    {6, 11, 2},
    {7, 14, 2},
    {8, 18, 3},
    {9, 20, 4},
    {10, 22, 5},
    {11, 23, 5},
    {12, 24, 5},
    {13, 27, 5},
});

int64_t needed_by(ElementType type) {
  using enum ElementType;
  switch (type) {
    case BFloat16: return 4;
    case Float8E4M3FN:
    case Float8E4M3FNUZ:
    case Float8E5M2:
    case Float8E5M2FNUZ: return 9;
    case UInt4:
    case Int4: return 10;
    case Float4E2M1: return 11;
    case Float8E8M0: return 12;
    case UInt2:
    case Int2: return 13;
    case Float6E2M3:
    case Float6E3M2: return 14;
    default: return kOldestIrVersion;
  }
}

int64_t needed_by(const TensorInfo& info) {
  int64_t version = std::max(needed_by(info.type), info.is_optional ? 8 : kOldestIrVersion);
  for (const TensorInfo& part : info.parts) version = std::max(version, needed_by(part));
  return version;
}

int64_t needed_by(const Weight& weight) {
  const auto* stored = dynamic_cast<const StoredWeight*>(&weight);
  const bool is_sparse = stored && stored->record().encoding == StoredWeight::Encoding::Sparse;
  return std::max(needed_by(weight.type()), is_sparse ? 6 : kOldestIrVersion);
}

int64_t needed_by(const Graph& graph) {
  int64_t version = kOldestIrVersion;
  for (const Value& value : graph.values()) {
    version = std::max(version, needed_by(declared_info(value)));
    // Up to version 3 an initializer is always listed as an input, and is never a default.
    if (value.initializer) version = std::max({version, int64_t{4}, needed_by(*value.initializer)});
  }
  for (const Node& node : graph.nodes()) {
    for (const Graph* subgraph : subgraphs_of(node))
      version = std::max(version, needed_by(*subgraph));
  }
  return version;
}

int64_t needed_by(const Function& function) {
  int64_t version = function.defaults.begin() == function.defaults.end() ? 8 : 9;
  for (WireReader reader(function.other_fields); reader.next(); reader.skip()) {
    if (reader.field<FunctionField>() == FunctionField::Overload) version = 10;
  }
  return std::max(version, needed_by(*function.body));
}

}  // namespace

int64_t lowest_ir_version(const ModelDefinition& model) {
  const auto* release = std::ranges::find_if(kReleases, [&](const Release& candidate) {
    return candidate.opset >= imported_version(model.header.opsets, "") &&
           candidate.machine_learning_opset >= imported_version(model.header.opsets, "ai.onnx.ml");
  });
  int64_t version = release == kReleases.end() ? newest_ir_version() : release->ir_version;
  for (const auto& function : model.header.functions)
    version = std::max(version, needed_by(*function));
  return std::max(version, needed_by(model.graph));
}

}  // namespace kerf
