#include "ops/attention/fused_attention.h"

#include "ops/attention/core.h"
#include "ops/elementwise/broadcast.h"
#include "ops/linear/product_shape.h"
#include "ops/movement/transpose.h"
#include "ops/shape_rules.h"
#include "tensor/shape.h"

namespace kerf::ops {
namespace {

using kernels::ScoreMask;

static_assert(AttentionRecipe::kMostMasks <= AttentionCore::kMostMasks);

template <typename Sizes>
auto rows_of(const Sizes& sizes) {
  return sizes.size() < 2 ? 1 : sizes[sizes.size() - 2];
}

Dims product_dims(const Dims& a, const Dims& b, const Dim& depth, const Dim& columns) {
  require_same_depth(a.back(), depth);
  Dims dims = broadcast_dims(stack_of(a), stack_of(b));
  dims.insert(dims.end(), {rows_of(a), columns});
  return dims;
}

Dims regrouped(const Dims& dims, const AttentionRecipe::Regroup& step, ShapeList& shapes) {
  Dims result = shapes.take_reshaped(dims, step.rank);
  if (differ(rows_of(dims), rows_of(result)) || differ(dims.back(), result.back())) {
    fail(ErrorCode::InvalidModel, "cannot reshape {} to {}: the last two sizes must stay",
         format_dims(dims), format_dims(result));
  }
  return result;
}

/// The shapes that the spelled-out nodes would have.
struct Stages {
  /// Of the first product, and after each of the steps on the scores.
  std::vector<Dims> scores;
  /// Of the second product, and after regrouping.
  Dims attended;
  Dims regrouped;
};

/// Follows each head's queries, keys, values and masks through the broadcasts of their stacks.
class HeadTable {
 public:
  explicit HeadTable(Shape stack) : stack_(std::move(stack)) {}

  /// Adds an operand with these `offsets` for its `own` stack, which broadcasts to the current one.
  void add(const std::vector<size_t>& offsets, const Shape& own) {
    operands_.push_back(repeated(offsets, own, stack_));
  }

  void broadcast(const Shape& stack) {
    for (std::vector<size_t>& offsets : operands_) offsets = repeated(offsets, stack_, stack);
    stack_ = stack;
  }

  void regroup(const Shape& stack) { stack_ = stack; }

  size_t head_count() const { return operands_[0].size(); }
  /// Operands are numbered in the order in which they were added.
  size_t offset(size_t operand, size_t head) const { return operands_[operand][head]; }

 private:
  static std::vector<size_t> repeated(const std::vector<size_t>& offsets, const Shape& from,
                                      const Shape& to) {
    if (from == to) return offsets;
    std::vector<size_t> result = offsets_of(to, broadcast_strides(from, to));
    for (size_t& index : result) index = offsets[index];
    return result;
  }

  Shape stack_;
  std::vector<std::vector<size_t>> operands_;
};

class FusedAttention final : public Operator {
  using enum AttentionRecipe::Input;

 public:
  explicit FusedAttention(AttentionRecipe recipe)
      : Operator({.shaping = {QueryShapes, KeyShapes, ValueShapes, ScoreShapes}}),
        recipe_(std::move(recipe)) {}

  const AttentionRecipe& recipe() const { return recipe_; }

  void infer(Inference& inference) const override {
    inference.output().type = ElementType::Float32;
    const Dims dims = stages(inference, operand_dims(inference, Queries),
                             operand_dims(inference, Keys), operand_dims(inference, Values))
                          .regrouped;
    inference.output().dims = permuted(dims, permutation(dims.size()));
  }

  double flops_per_output(const Operands& inputs) const override {
    const Shape values = *to_shape(operand_dims(inputs, Values));
    const auto key_size = static_cast<double>(operand_dims(inputs, Keys).back().number());
    return 2 * static_cast<double>(rows_of(values)) *
           (1 + key_size / static_cast<double>(values.back()));
  }

  Kernel prepare(Preparation& preparation) const override {
    const auto operand = [&](size_t input) {
      return MatrixStack(preparation, input, recipe_.operands[input], QueryShapes + input);
    };
    const MatrixStack queries = operand(Queries);
    const MatrixStack keys = operand(Keys);
    const MatrixStack values = operand(Values);
    const Stages dims = stages(preparation, to_dims(queries.shape()), to_dims(keys.shape()),
                               to_dims(values.shape()));

    // The table has the queries, the keys, each mask, the values and the result.
    HeadTable table(*to_shape(stack_of(dims.scores[0])));
    for (const MatrixStack* stack : {&queries, &keys})
      table.add(stack->offsets(), stack_of(stack->shape()));
    AttentionCore::Head common = {.extent = {static_cast<size_t>(rows_of(values.shape())), 0}};
    add_masks(preparation, dims, table, common);
    table.broadcast(*to_shape(stack_of(dims.attended)));
    table.add(values.offsets(), stack_of(values.shape()));
    const Shape result = *to_shape(dims.regrouped);
    const Shape strides = result_strides(preparation.output().shape);
    table.regroup(stack_of(result));
    table.add(offsets_of(stack_of(result), stack_of(strides)), stack_of(result));

    common.queries.stride = queries.row_stride();
    common.keys.stride = keys.row_stride();
    common.values.stride = values.row_stride();
    common.out.stride = rows_of(strides);
    const AttentionCore core(
        preparation,
        {.batch = 1,
         .heads = table.head_count(),
         .shared_heads = table.head_count(),
         .queries = static_cast<size_t>(rows_of(result)),
         .keys = common.extent.keys,
         .key_size = static_cast<size_t>(keys.shape().back()),
         .value_size = static_cast<size_t>(result.back())},
        {.scale = recipe_.scale,
         .undefined_rows = recipe_.zeroes_nan ? kernels::UndefinedRows::AreZero
                                              : kernels::UndefinedRows::AreNan});
    return [=](const Buffers& buffers) {
      const std::array data = {queries.data(buffers), keys.data(buffers), values.data(buffers)};
      core.run(buffers, [&](size_t index) { return head_at(buffers, data, common, table, index); });
    };
  }

 private:
  static AttentionCore::Head head_at(const Buffers& buffers,
                                     const std::array<const float*, 3>& data,
                                     AttentionCore::Head head, const HeadTable& table,
                                     size_t index) {
    size_t operand = 0;
    head.queries.data = data[Queries] + table.offset(operand++, index);
    head.keys.data = data[Keys] + table.offset(operand++, index);
    for (size_t i = 0; i < head.mask_count; ++i) {
      const size_t offset = table.offset(operand++, index);
      if (ScoreMask& mask = head.masks[i]; mask.kind == ScoreMask::Kind::Bias) {
        mask.bias = buffers.in<float>(FirstMask + i) + offset;
      } else {
        mask.flags = buffers.in<uint8_t>(FirstMask + i) + offset;
      }
    }
    head.values.data = data[Values] + table.offset(operand++, index);
    head.out.data = buffers.out<float>() + table.offset(operand, index);
    return head;
  }

  Dims operand_dims(const Operands& inputs, size_t input) const {
    return recipe_.operands[input].trace(inputs.dims(input), {inputs, QueryShapes + input}).back();
  }

  Stages stages(const Operands& inputs, const Dims& queries, const Dims& keys,
                const Dims& values) const {
    ShapeList shapes(inputs, ScoreShapes);
    std::vector<Dims> scores = {product_dims(queries, keys, keys.back(), rows_of(keys))};
    size_t mask = FirstMask;
    for (const AttentionRecipe::ScoreStep& step : recipe_.score_steps) {
      const auto* regroup = std::get_if<AttentionRecipe::Regroup>(&step);
      scores.push_back(regroup ? regrouped(scores.back(), *regroup, shapes)
                               : broadcast_dims(scores.back(), inputs.dims(mask++)));
    }
    const Dims attended = product_dims(scores.back(), values, rows_of(values), values.back());
    const auto& last = recipe_.result_regroup;
    return {scores, attended, last ? regrouped(attended, *last, shapes) : attended};
  }

  /// Takes the table through the steps on the scores, and describes the masks in `head`.
  void add_masks(const Operands& inputs, const Stages& dims, HeadTable& table,
                 AttentionCore::Head& head) const {
    for (size_t i = 0; i < recipe_.score_steps.size(); ++i) {
      const Shape stack = *to_shape(stack_of(dims.scores[i + 1]));
      const auto* kind = std::get_if<ScoreMask>(&recipe_.score_steps[i]);
      if (!kind) {
        table.regroup(stack);
        continue;
      }
      const Shape shape = inputs.shape(FirstMask + head.mask_count);
      table.broadcast(stack);
      table.add(offsets_of(stack_of(shape), stack_of(dense_strides(shape))), stack_of(shape));
      ScoreMask& mask = head.masks[head.mask_count++] = *kind;
      mask.row_stride = rows_of(shape) == 1 ? 0 : shape.back();
      mask.repeats = shape.empty() || shape.back() == 1;
    }
  }

  Shape permutation(size_t rank) const {
    return recipe_.result_permutation.empty() ? all_axes(rank) : recipe_.result_permutation;
  }

  /// The output's stride for each axis that the result has before it is permuted.
  Shape result_strides(const Shape& output) const {
    const Shape order = permutation(output.size());
    const Shape dense = dense_strides(output);
    Shape strides(output.size());
    for (size_t axis = 0; axis < output.size(); ++axis) strides[order[axis]] = dense[axis];
    return strides;
  }

  AttentionRecipe recipe_;
};

}  // namespace

OperatorPtr fused_attention(AttentionRecipe recipe) {
  return std::make_shared<FusedAttention>(std::move(recipe));
}

const AttentionRecipe* recipe_of(const Operator* op) {
  const auto* attention = dynamic_cast<const FusedAttention*>(op);
  return attention ? &attention->recipe() : nullptr;
}

}  // namespace kerf::ops
