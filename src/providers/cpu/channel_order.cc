#include "providers/cpu/channel_order.h"

#include <algorithm>

#include "ops/bound_operator.h"
#include "ops/movement/transpose.h"
#include "ops/quantization/code_operators.h"
#include "passes/match.h"

namespace kerf::cpu {
namespace {

/// Attributes that mark the Transposes made here. Their permutations cannot tell them apart: for
/// three axes it is the same in both directions.
constexpr const char* kRestoresOrder = "__restores_order";
constexpr const char* kMovesChannelsLast = "__moves_channels_last";

Value* add_transpose(Patch& patch, Value* value, const Shape& permutation, const char* mark) {
  return patch.add(
      {.op_type = "Transpose", .attributes = {{"perm", permutation}, {mark, int64_t{1}}}}, {value});
}

bool moves_channels_last(const Node& node) {
  return node.is("Transpose") && node.attributes.has(kMovesChannelsLast);
}

bool works_in_either_order(const Node& node) {
  return match::is_among(node,
                         "BatchNormalization Concat GroupNormalization InstanceNormalization Pad "
                         "Resize Slice Softmax Split Upsample") ||
         BoundOperator(node)->traits().elementwise;
}

}  // namespace

bool is_image(const Value* value) {
  return value && value->facts.dims && value->facts.dims->size() >= 3 &&
         value->facts.dims->size() <= 5;
}

bool restores_order(const Node& node) {
  return node.is("Transpose") && node.attributes.has(kRestoresOrder);
}

Value* last_form(const Value* value) {
  const Node* producer = value ? value->producer() : nullptr;
  return producer && restores_order(*producer) ? producer->input(0) : nullptr;
}

Value* to_last_form(Patch& patch, Value* value, size_t rank) {
  if (Value* known = last_form(value)) return known;
  for (const Use& use : value->uses()) {
    if (moves_channels_last(*use.node)) return use.node->output();
  }
  return add_transpose(patch, value, ops::to_channels_last(rank), kMovesChannelsLast);
}

Value* to_first_form(Patch& patch, Value* value, size_t rank) {
  return add_transpose(patch, value, ops::to_channels_first(rank), kRestoresOrder);
}

bool needs_channels_last(const Node& node) {
  if (node.is("MaxPool") && ops::is_byte_code(node.input(0)->facts.type))
    return node.outputs().size() == 1 && is_image(node.input(0));
  return match::is_among(node, "AveragePool Conv ConvTranspose MaxPool") &&
         node.outputs().size() == 1 && match::is_float32(node.input(0)) && is_image(node.input(0));
}

bool is_wanted_last(const Value* value, bool counts_transposes) {
  constexpr size_t kMostValues = 32;
  const size_t rank = value->facts.dims.value().size();
  std::vector<const Value*> reached = {value};
  for (size_t next = 0; next < std::min(reached.size(), kMostValues); ++next) {
    for (const auto& [node, operand] : reached[next]->uses()) {
      if (needs_channels_last(*node) && operand == 0) return true;
      if (restores_order(*node) || moves_channels_last(*node)) continue;
      if (counts_transposes && node->is("Transpose") &&
          ops::permutation_of(node->attributes, rank) == ops::to_channels_last(rank))
        return true;
      if (!node->output() || !node->output()->facts.has_rank(rank) || !works_in_either_order(*node))
        continue;
      const auto is_last = [&](const Value* input) {
        return last_form(input) && input->facts.has_rank(rank);
      };
      if (std::ranges::any_of(node->inputs(), is_last)) return true;
      for (const Value* output : node->outputs()) {
        if (output && std::ranges::count(reached, output) == 0) reached.push_back(output);
      }
    }
  }
  return false;
}

}  // namespace kerf::cpu
