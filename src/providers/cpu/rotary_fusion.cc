#include "providers/cpu/rotary_fusion.h"

#include "ops/attention/fused_rotation.h"
#include "passes/match.h"
#include "providers/cpu/lowered.h"

namespace kerf::cpu {
namespace {

bool has_rows_of(const Value* value, const Dim& length) {
  const std::optional<Dims>& dims = value->facts.dims;
  return dims && !dims->empty() && dims->back() == length;
}

/// The tensor x, if `value` is Concat(-(second half of x), first half of x). The nodes are then
/// added to `nodes`.
Value* turned_tensor(const Value* value, std::vector<Node*>& nodes) {
  Node* concat = match::producer(value, "Concat");
  Node* negation = concat ? match::producer(concat->input(0), "Neg") : nullptr;
  if (!negation || concat->inputs().size() != 2) return nullptr;
  const std::optional<match::Part> first = match::part(concat->input(1));
  const std::optional<match::Part> second = match::part(negation->input(0));
  if (!first || !second || first->whole != second->whole) return nullptr;
  const int64_t half = first->length;
  const auto is_half = [&](const match::Part& part, int64_t start) {
    return value->facts.has_rank(part.axis + 1) && part.whole->facts.has_rank(part.axis + 1) &&
           part.start == start && part.length == half;
  };
  if (!is_half(*first, 0) || !is_half(*second, half) || !has_rows_of(first->whole, 2 * half) ||
      !has_rows_of(value, 2 * half)) {
    return nullptr;
  }
  nodes.insert(nodes.end(), {negation, concat});
  return first->whole;
}

}  // namespace

bool fuse_rotary_embedding(const Node& node, Patch& patch) {
  if (!node.is("Add") || !match::is_float32(node.output())) return false;
  return match::either_order(&node, [&](const Value* straight, const Value* across) {
    Node* by_cosines = match::producer(straight, "Mul");
    Node* by_sines = match::producer(across, "Mul");
    return by_cosines && match::either_order(by_sines, [&](const Value* turned, Value* sines) {
             std::vector<Node*> nodes = {by_cosines, by_sines};
             Value* x = turned_tensor(turned, nodes);
             if (!x || (by_cosines->input(0) != x && by_cosines->input(1) != x)) return false;
             Value* cosines = by_cosines->input(by_cosines->input(0) == x ? 1 : 0);
             const Dim& length = x->facts.dims->back();
             if (!has_rows_of(cosines, length) || !has_rows_of(sines, length)) return false;
             for (Node* inner : nodes) patch.absorb(inner);
             return patch.replace_with(
                 patch.add(lowered("RotaryEmbedding", ops::fused_rotation()), {x, cosines, sines}));
           });
  });
}

}  // namespace kerf::cpu
