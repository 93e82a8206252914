#include "providers/cpu/projections.h"

#include <algorithm>
#include <cmath>

#include "ops/attention/fused_attention.h"
#include "ops/widening.h"
#include "passes/match.h"
#include "providers/cpu/lowered.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf::cpu {
namespace {

/// data * weights + bias in float32, where the last two are constant and the bias may be null.
struct Projection {
  Value* data;
  WeightPtr weights;
  WeightPtr bias;
  bool is_transposed;
  std::vector<Node*> nodes;

  int64_t depth() const { return weights->shape()[is_transposed ? 1 : 0]; }
  int64_t columns() const { return weights->shape()[is_transposed ? 0 : 1]; }

  bool stays_narrow() const { return narrowest(weights) != weights; }

  /// Absorbs the nodes, and adds one in their place.
  Value* add_to(Patch& patch) const {
    for (Node* node : nodes) patch.absorb(node);
    // From this opset on, a Gemm's data may have any rank.
    return patch.add(
        {.op_type = "Gemm", .attributes = {{"transB", int64_t{is_transposed}}}, .opset = 29},
        {data, patch.constant(weights), bias ? patch.constant(bias) : nullptr});
  }
};

/// The MatMul or Gemm that computes `value`, if it is a projection.
std::optional<Projection> product_of(const Value* value) {
  Node* node = value->producer();
  if (!node || !(node->is("MatMul") || node->is("Gemm")) || !match::is_float32(value) ||
      !value->facts.dims) {
    return {};
  }
  const Facts& weights = node->input(1)->facts;
  const Value* bias = node->input(2);
  if (!weights.constant || !weights.has_rank(2) || !match::is_plain_product(*node) ||
      (bias && !match::is_row_constant(bias, value))) {
    return {};
  }
  return Projection{node->input(0),
                    weights.constant,
                    bias ? bias->facts.constant : nullptr,
                    node->attributes.flag("transB"),
                    {node}};
}

/// The projection that computes `value` for one reader alone.
std::optional<Projection> projection_of(const Value* value) {
  if (!match::only_reader(value)) return {};
  Node* add = match::producer(value, "Add");
  if (!add) return product_of(value);
  std::optional<Projection> found;
  if (!match::either_order(add, [&](const Value* sums, const Value* bias) {
        found = product_of(sums);
        if (!found || found->bias || !match::is_row_constant(bias, sums)) return false;
        found->bias = bias->facts.constant;
        return true;
      })) {
    return {};
  }
  found->nodes.push_back(add);
  return found;
}

/// The weights with each column, or each row, multiplied by its factor or by the only one.
WeightPtr scaled(const WeightPtr& weights, const WeightPtr& factors, bool scales_rows) {
  const auto compute = [=](const std::vector<Tensor>& sources) {
    Tensor result = sources[0].clone();
    const std::span<const float> scales = sources[1].values<float>();
    const std::span<float> values = result.mutable_values<float>();
    const auto length = static_cast<size_t>(result.shape().back());
    const size_t step = scales.size() == 1 ? 0 : 1;
    for (size_t row = 0; row * length < values.size(); ++row) {
      for (size_t column = 0; column < length; ++column)
        values[row * length + column] *= scales[(scales_rows ? row : column) * step];
    }
    return result;
  };
  return Weight::derived(ElementType::Float32, weights->shape(),
                         scales_rows ? "scaled rows" : "scaled columns", {weights, factors},
                         compute);
}

/// The matrices of these projections, side by side.
WeightPtr joined_weights(const std::vector<Projection>& parts, int64_t columns) {
  const Projection& first = parts[0];
  const Shape shape =
      first.is_transposed ? Shape{columns, first.depth()} : Shape{first.depth(), columns};
  const size_t lines = first.is_transposed ? 1 : first.depth();
  std::vector<WeightPtr> sources;
  const bool is_narrow = std::ranges::all_of(parts, [&](const Projection& part) {
    return part.stays_narrow() &&
           narrowest(part.weights)->type() == narrowest(first.weights)->type();
  });
  for (const Projection& part : parts)
    sources.push_back(is_narrow ? narrowest(part.weights) : part.weights);
  const ElementType type = sources[0]->type();
  const auto compute = [=](const std::vector<Tensor>& matrices) {
    Tensor result(type, shape);
    auto* out = static_cast<std::byte*>(result.mutable_data());
    for (size_t line = 0; line < lines; ++line) {
      for (const Tensor& matrix : matrices) {
        const size_t length = matrix.size() / lines * element_size(type);
        out =
            std::copy_n(static_cast<const std::byte*>(matrix.data()) + line * length, length, out);
      }
    }
    return result;
  };
  const WeightPtr joined = Weight::derived(
      type, shape, first.is_transposed ? "joined rows" : "joined columns", sources, compute);
  return is_narrow ? widened(Facts::of(joined)).constant : joined;
}

WeightPtr joined_biases(const std::vector<Projection>& parts, int64_t columns) {
  std::vector<float> joined;
  for (const Projection& part : parts) {
    const std::vector<float> bias =
        part.bias ? to_vector<float>(part.bias->values()) : std::vector<float>(part.columns());
    joined.insert(joined.end(), bias.begin(), bias.end());
  }
  return Weight::of(Tensor::of({columns}, joined));
}

}  // namespace

bool reshape_before_projection(const Node& node, Patch& patch) {
  if (!node.is("Reshape")) return false;
  std::optional<Projection> projection = projection_of(node.input(0));
  const std::optional<Dims>& dims = node.output()->facts.dims;
  const std::optional<Dims>& target = node.input(1)->facts.contents;
  if (!projection || !target || target->empty() || std::ranges::count(*target, Dim(0)) > 0 ||
      !dims || dims->back() != projection->columns() || projection->weights->size() == 0 ||
      (projection->bias && projection->bias->shape().size() > dims->size())) {
    return false;
  }
  const auto integers = [&](int64_t value) {
    return patch.constant(Weight::of(Tensor::of({1}, Shape{value})));
  };
  Value* rows =
      patch.add({.op_type = "Slice", .opset = 13}, {node.input(1), integers(0), integers(-1)});
  Value* shape = patch.add({.op_type = "Concat", .attributes = {{"axis", int64_t{0}}}},
                           {rows, integers(projection->depth())});
  projection->data = patch.add(node, {projection->data, shape});
  return patch.replace_with(projection->add_to(patch));
}

bool fold_projection_scale(const Node& node, Patch& patch) {
  if (!node.is("Mul")) return false;
  const std::vector<Use>& uses = node.output()->uses();
  if (uses.size() != 1 || !uses[0].node->is("Add")) return false;
  return match::either_order(&node, [&](const Value* sums, const Value* scale) {
    std::optional<Projection> projection = projection_of(sums);
    if (!projection || projection->stays_narrow() ||
        !(match::scalar(scale, sums) || match::is_row_constant(scale, sums)))
      return false;
    const WeightPtr& factors = scale->facts.constant;
    if (!std::ranges::all_of(to_vector<float>(factors->values()),
                             [](float factor) { return std::isfinite(factor); })) {
      return false;
    }
    projection->weights = scaled(projection->weights, factors, projection->is_transposed);
    if (projection->bias) projection->bias = scaled(projection->bias, factors, false);
    return patch.replace_with(projection->add_to(patch));
  });
}

bool join_projections(const Node& node, Patch& patch) {
  using ops::AttentionRecipe;
  const AttentionRecipe* former = ops::recipe_of(node.lowered.get());
  std::optional<Projection> joined =
      former ? projection_of(node.input(AttentionRecipe::Keys)) : std::nullopt;
  // Joining gains 1% at a width of 384, and nothing at 768, where copying slows the first run.
  constexpr size_t kMostWeights = 512 * 512;
  if (!joined || joined->weights->size() == 0 || joined->weights->size() > kMostWeights)
    return false;

  AttentionRecipe recipe = *former;
  std::vector<Projection> parts;
  std::vector<size_t> operands;
  int64_t columns = 0;
  joined->nodes.clear();
  for (size_t i = 0; i < recipe.operands.size(); ++i) {
    const std::optional<Projection> part = projection_of(node.input(i));
    if (!part || part->data != joined->data || part->is_transposed != joined->is_transposed ||
        part->depth() != joined->depth()) {
      continue;
    }
    auto& steps = recipe.operands[i].steps;
    const size_t last_axis = node.input(i)->facts.dims->size() - 1;
    steps.insert(steps.begin(), ops::Rearrangement::Slice{last_axis, columns, part->columns()});
    columns += part->columns();
    joined->nodes.insert(joined->nodes.end(), part->nodes.begin(), part->nodes.end());
    parts.push_back(*part);
    operands.push_back(i);
  }
  if (parts.size() < 2) return false;

  joined->weights = joined_weights(parts, columns);
  joined->bias = joined_biases(parts, columns);
  Value* product = joined->add_to(patch);
  std::vector<Value*> inputs(node.inputs().begin(), node.inputs().end());
  for (const size_t operand : operands) inputs[operand] = product;
  return patch.replace_with(
      patch.add(lowered(node.op_type, ops::fused_attention(std::move(recipe))), inputs));
}

}  // namespace kerf::cpu
