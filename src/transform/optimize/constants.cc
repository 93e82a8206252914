#include <algorithm>

#include "format/stored_weight.h"
#include "passes/recipes.h"
#include "tensor/packing.h"
#include "tensor/types.h"
#include "transform/optimize/rules.h"

namespace kerf::rules {
namespace {

bool is_sparse(const WeightPtr& weight) {
  const auto* stored = dynamic_cast<const StoredWeight*>(weight.get());
  return stored && stored->record().encoding == StoredWeight::Encoding::Sparse;
}

size_t stored_bytes(const WeightPtr& weight) {
  if (weight->type() != ElementType::String) return weight->byte_size();
  size_t bytes = 0;
  const Tensor strings = weight->values();
  for (const std::string_view text : strings.values<std::string_view>()) bytes += text.size() + 2;
  return bytes;
}

/// Whether it picks from a small constant, so that trying it costs little.
bool selects_from_little(const Node& node) {
  constexpr size_t kMostElements = 4096;
  if (!node.is("NonZero") && !node.is("Compress") && !node.is("Unique")) return false;
  const WeightPtr& source = node.input(0)->facts.constant;
  return source && source->size() <= kMostElements;
}

/// Whether the results may fit into `budget` bytes, as far as that shows before they are computed.
bool may_fit(const Node& node, size_t budget) {
  if (selects_from_little(node)) return true;
  size_t bytes = 0;
  for (const Value* output : node.outputs()) {
    if (!output) continue;
    const std::optional<Shape> shape = output->facts.shape();
    if (!shape || !has_elements(output->facts.type)) return false;
    if (output->facts.type == ElementType::String) return output->facts.constant != nullptr;
    bytes += std::min(stored_byte_count(output->facts.type, *shape), budget + 1);
  }
  return bytes <= budget;
}

}  // namespace

size_t bytes_freed(const Value* value) {
  const bool is_freed = value && value->initializer && !value->is_input() && !value->is_output() &&
                        value->uses().size() == 1 && !is_sparse(value->initializer);
  return is_freed ? stored_bytes(value->initializer) : 0;
}

bool fold_within(size_t allowance, const Node& node, Patch& patch) {
  if (node.is("Constant")) {
    const WeightPtr& weight = node.output()->facts.constant;
    return weight && !is_sparse(weight) && patch.replace_with(patch.constant(weight));
  }
  if (node.op_type == "DequantizeLinear") return false;
  size_t budget = allowance;
  for (const Value* input : node.inputs()) budget += bytes_freed(input);
  if (!may_fit(node, budget)) return false;

  std::vector<Value*> constants;
  size_t bytes = 0;
  for (const WeightPtr& weight : recipes::constant_results(node)) {
    constants.push_back(weight ? patch.constant(weight) : nullptr);
    bytes += weight ? stored_bytes(weight) : 0;
  }
  return !constants.empty() && bytes <= budget && patch.replace_with(constants);
}

}  // namespace kerf::rules
