#include "providers/cpu/attention_fusion.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/attention/fused_attention.h"
#include "ops/movement/transpose.h"
#include "passes/match.h"
#include "providers/cpu/lowered.h"

namespace kerf::cpu {
namespace {

using kernels::ScoreMask;
using ops::AttentionRecipe;
using ops::Rearrangement;

size_t rank_of(const Value* value) { return value->facts.dims->size(); }

bool is_matrix_stack(const Value* value) {
  return match::is_float32(value) && value->facts.dims && rank_of(value) >= 2;
}

/// Whether the node's result has a shape that follows from those of earlier tensors.
bool has_traced_shape(const Node& node) { return !node.input(1) || node.input(1)->facts.contents; }

bool is_reshape(const Node& node) { return match::reshapes(&node) && has_traced_shape(node); }

/// One list of the tensors' shapes, after the `earlier` list if there is one. Null if it is empty.
Value* list_shapes(Patch& patch, const std::vector<Value*>& tensors, Value* earlier = nullptr) {
  std::vector<Value*> lists;
  if (earlier) lists.push_back(earlier);
  for (Value* tensor : tensors) lists.push_back(patch.add({.op_type = "Shape"}, {tensor}));
  if (lists.empty()) return nullptr;
  return patch.add({.op_type = "Concat", .attributes = {{"axis", int64_t{0}}}}, lists);
}

/// The queries, keys or values, traced back through the nodes that need not run.
class Operand {
 public:
  enum class Role { Queries, Keys, Values };

  Operand(Value* value, Role role) : source_(value) {
    if (role == Role::Keys) {
      Shape swap(rank_of(value));
      std::iota(swap.begin(), swap.end(), 0);
      std::iter_swap(swap.end() - 2, swap.end() - 1);
      prepend(Rearrangement::Transpose{swap});
    }
    // Every list of shapes must be short enough to be traced.
    constexpr size_t kMostSteps = 24;
    for (size_t i = 0; i < kMostSteps && listed_sizes_ + rank_of(source_) <= kMostTracedElements;
         ++i) {
      if (!(role != Role::Values && pass_scale()) && !pass_rearrangement()) break;
    }
  }

  Value* source() const { return source_; }
  double scale() const { return scale_; }
  const Rearrangement& rearrangement() const { return rearrangement_; }
  const std::vector<Value*>& shaped() const { return shaped_; }

 private:
  bool pass_scale() {
    const std::optional<match::Scaled> scaled = match::scaled(source_);
    if (!scaled) return false;
    scale_ *= scaled->factor;
    source_ = scaled->value;
    return true;
  }

  bool pass_rearrangement() {
    const Node* node = source_->producer();
    if (!node || !match::is_float32(node->input(0)) || !node->input(0)->facts.dims) return false;
    if (node->is("Transpose")) {
      prepend(Rearrangement::Transpose{ops::permutation_of(node->attributes, rank_of(source_))});
    } else if (is_reshape(*node)) {
      prepend_reshape();
    } else if (node->is("Expand") && has_traced_shape(*node)) {
      prepend(Rearrangement::Expand{list_shape()});
    } else if (const std::optional<match::Part> part = match::part(source_)) {
      if (node->is("Gather")) prepend_reshape();
      prepend(Rearrangement::Slice{part->axis, part->start, part->length});
    } else {
      return false;
    }
    source_ = node->input(0);
    return true;
  }

  void prepend(Rearrangement::Step step) {
    rearrangement_.steps.insert(rearrangement_.steps.begin(), std::move(step));
  }

  void prepend_reshape() {
    const std::vector<Rearrangement::Step>& steps = rearrangement_.steps;
    if (steps.empty() || !std::holds_alternative<Rearrangement::Reshape>(steps.front()))
      prepend(Rearrangement::Reshape{list_shape()});
  }

  /// Returns the shape's rank.
  size_t list_shape() {
    shaped_.insert(shaped_.begin(), source_);
    listed_sizes_ += rank_of(source_);
    return rank_of(source_);
  }

  Value* source_;
  double scale_ = 1;
  Rearrangement rearrangement_;
  /// The tensors whose shapes the steps take, in order.
  std::vector<Value*> shaped_;
  size_t listed_sizes_ = 0;
};

/// Whether two shapes are certain to end in the same two sizes.
bool have_same_matrices(const Value* a, const Value* b) {
  return is_matrix_stack(a) && is_matrix_stack(b) &&
         std::equal(a->facts.dims->end() - 2, a->facts.dims->end(), b->facts.dims->end() - 2);
}

/// The way from the product of queries and keys to the weights.
struct Scores {
  Node* product;
  std::vector<Node*> nodes;
  double scale = 1;
  std::vector<AttentionRecipe::ScoreStep> steps = {};
  std::vector<Value*> masks = {};
  std::vector<Value*> shaped = {};

  bool add_mask(const ScoreMask& mask, Value* operand) {
    steps.emplace_back(mask);
    masks.push_back(operand);
    return masks.size() <= AttentionRecipe::kMostMasks && operand->facts.dims;
  }

  bool add_regroup(const Node& reshape) {
    Value* result = reshape.output();
    // Masks may hide that the matrices still have the product's size, but can only add elements.
    const bool restores =
        have_same_matrices(result, product->output()) &&
        kerf::product(*result->facts.dims) == kerf::product(*product->output()->facts.dims);
    if (!restores && !have_same_matrices(result, reshape.input(0))) return false;
    steps.emplace_back(AttentionRecipe::Regroup{rank_of(result)});
    shaped.push_back(result);
    return rank_of(result) <= kMostRegroupedRank;
  }

  /// With at most as many steps, all the shapes fit a traced list.
  static constexpr size_t kMostRegroupedRank = 6;
};

/// Adds a bias, and reads Where(flags, 0, fill) as the flags themselves.
bool add_bias(Scores& scores, Value* bias) {
  const Node* choice = match::producer(bias, "Where");
  for (const size_t seen : {1, 2}) {
    if (!choice || match::scalar(choice->input(seen), choice->input(0)) != 0) continue;
    if (const auto fill = match::scalar(choice->input(3 - seen), choice->input(0))) {
      return scores.add_mask({ScoreMask::Kind::AddFill, static_cast<float>(*fill), seen == 2},
                             choice->input(0));
    }
  }
  return scores.add_mask({ScoreMask::Kind::Bias}, bias);
}

/// Follows the scores back to their product, through at most `depth` nodes.
std::optional<Scores> trace_scores(const Value* value, int depth = 6) {
  Node* node = value->producer();
  if (!node || depth < 0 || value->uses().size() != 1 || !is_matrix_stack(value)) return {};
  if (node->is("MatMul")) {
    if (!is_matrix_stack(node->input(0)) || !is_matrix_stack(node->input(1))) return {};
    return Scores{.product = node, .nodes = {node}};
  }
  std::optional<Scores> scores;
  const auto trace = [&](const Value* earlier) {
    scores = trace_scores(earlier, depth - 1);
    return scores.has_value();
  };
  const auto fills_unless = [&](size_t seen) {
    const auto fill = match::scalar(node->input(3 - seen), node->input(seen));
    return fill && trace(node->input(seen)) &&
           scores->add_mask({ScoreMask::Kind::Fill, static_cast<float>(*fill), seen == 2},
                            node->input(0));
  };
  bool matches = false;
  if (const std::optional<match::Scaled> scaled = match::scaled(value)) {
    matches = trace(scaled->value) && scores->masks.empty();
    if (matches) scores->scale *= scaled->factor;
  } else if (node->is("Add")) {
    matches = match::either_order(node, [&](const Value* earlier, Value* bias) {
      return trace(earlier) && add_bias(*scores, bias);
    });
  } else if (node->is("Where")) {
    matches = fills_unless(1) || fills_unless(2);
  } else if (is_reshape(*node)) {
    matches = trace(node->input(0)) && scores->add_regroup(*node);
  }
  if (!matches) return {};
  scores->nodes.push_back(node);
  return scores;
}

/// The weights w, if `value` is Where(IsNaN(w), 0, w), whose nodes are then absorbed.
const Value* absorb_nan_guard(const Value* value, Patch& patch) {
  Node* choice = match::producer(value, "Where");
  Node* test = choice ? match::producer(choice->input(0), "IsNaN") : nullptr;
  if (!test || test->input(0) != choice->input(2) ||
      match::scalar(choice->input(1), choice->input(2)) != 0) {
    return nullptr;
  }
  patch.absorb(test);
  patch.absorb(choice);
  return test->input(0);
}

/// The Softmax that computes `value`, if it works along the last axis.
Node* row_softmax(const Value* value) {
  Node* softmax = match::producer(value, "Softmax");
  if (!softmax || !is_matrix_stack(value)) return nullptr;
  const int64_t axis = softmax->attributes.integer("axis", softmax->opset < 13 ? 1 : -1);
  return resolve_axis(axis, rank_of(value)) + 1 == rank_of(value) ? softmax : nullptr;
}

}  // namespace

bool fuse_attention(const Node& node, Patch& patch) {
  if (!node.is("MatMul") || !is_matrix_stack(node.input(0)) || !is_matrix_stack(node.input(1)))
    return false;
  const Value* unguarded = absorb_nan_guard(node.input(0), patch);
  Node* softmax = row_softmax(unguarded ? unguarded : node.input(0));
  std::optional<Scores> scores = softmax ? trace_scores(softmax->input(0)) : std::nullopt;
  if (!scores) return false;

  using enum Operand::Role;
  const std::array operands = {Operand(scores->product->input(0), Queries),
                               Operand(scores->product->input(1), Keys),
                               Operand(node.input(1), Values)};
  const auto scale = static_cast<float>(scores->scale * operands[0].scale() * operands[1].scale());
  // A product with a weight is a dense layer, which packs that only once.
  if (!std::isnormal(scale) || operands[1].source()->facts.constant ||
      operands[2].source()->facts.constant) {
    return false;
  }

  AttentionRecipe recipe{
      .scale = scale, .score_steps = scores->steps, .zeroes_nan = unguarded != nullptr};
  std::vector<Value*> inputs(AttentionRecipe::FirstMask);
  for (size_t i = 0; i < operands.size(); ++i) {
    recipe.operands[i] = operands[i].rearrangement();
    inputs[i] = operands[i].source();
    inputs[AttentionRecipe::QueryShapes + i] = list_shapes(patch, operands[i].shaped());
  }
  inputs[AttentionRecipe::ScoreShapes] = list_shapes(patch, scores->shaped);
  inputs.insert(inputs.end(), scores->masks.begin(), scores->masks.end());
  for (Node* inner : scores->nodes) patch.absorb(inner);
  patch.absorb(softmax);
  return patch.replace_with(
      patch.add(lowered("Attention", ops::fused_attention(std::move(recipe))), inputs));
}

bool fuse_head_merging(const Node& node, Patch& patch) {
  Node* attention = node.is("Transpose") ? node.input(0)->producer() : nullptr;
  Node* reshape = attention && is_reshape(*attention) ? attention : nullptr;
  if (reshape) attention = reshape->input(0)->producer();
  const AttentionRecipe* former = attention ? ops::recipe_of(attention->lowered.get()) : nullptr;
  if (!former || !former->result_permutation.empty() ||
      !have_same_matrices(node.input(0), attention->output())) {
    return false;
  }
  AttentionRecipe recipe = *former;
  const size_t rank = rank_of(node.input(0));
  recipe.result_permutation = ops::permutation_of(node.attributes, rank);
  if (std::cmp_not_equal(recipe.result_permutation.back(), rank - 1) ||
      rank > Scores::kMostRegroupedRank) {
    return false;
  }

  std::vector<Value*> inputs(attention->inputs().begin(), attention->inputs().end());
  inputs.resize(std::max<size_t>(inputs.size(), AttentionRecipe::FirstMask));
  patch.absorb(attention);
  if (reshape) {
    recipe.result_regroup = {rank};
    Value*& shapes = inputs[AttentionRecipe::ScoreShapes];
    shapes = list_shapes(patch, {reshape->output()}, shapes);
    patch.absorb(reshape);
  }
  return patch.replace_with(
      patch.add(lowered("Attention", ops::fused_attention(std::move(recipe))), inputs));
}

}  // namespace kerf::cpu
