#include "ops/attention/core.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "kernels/arithmetic.h"
#include "kernels/gemm_tile.h"
#include "kernels/normalize.h"
#include "kernels/packing.h"
#include "tensor/shape.h"

namespace kerf::ops {
namespace {

constexpr size_t kMostBlockRows = 8 * kernels::kTileRows;
constexpr size_t kLineFloats = kAlignment / sizeof(float);
constexpr float kHidden = -std::numeric_limits<float>::infinity();

void scale_row(float* row, size_t count, float factor) {
  kernels::combine(kernels::Arithmetic::Multiply, {row}, {&factor, true}, row, count);
}

void softmax_in_double(float* row, size_t count) {
  const double highest = *std::max_element(row, row + count);
  double total = 0;
  for (size_t i = 0; i < count; ++i) total += std::exp(row[i] - highest);
  for (size_t i = 0; i < count; ++i)
    row[i] = static_cast<float>(std::exp(row[i] - highest) / total);
}

}  // namespace

struct AttentionCore::Range {
  size_t begin;
  size_t end;

  size_t size() const { return end - begin; }
};

/// Some queries of one head, and the scratch of the member that works on them.
struct AttentionCore::Block {
  size_t batch;
  size_t head;
  size_t first_query;
  size_t rows;
  Extent extent;
  size_t packed_count;
  float* packed_keys;
  float* packed_values;
  float* scores;
};

AttentionCore::Sizes AttentionCore::Sizes::of(const Shape& query, const Shape& value,
                                              int64_t keys) {
  return {.batch = static_cast<size_t>(query[0]),
          .heads = static_cast<size_t>(query[1]),
          .shared_heads = static_cast<size_t>(value[1]),
          .queries = static_cast<size_t>(query[2]),
          .keys = static_cast<size_t>(keys),
          .key_size = static_cast<size_t>(query[3]),
          .value_size = static_cast<size_t>(value[3])};
}

AttentionCore::MaskLayout AttentionCore::MaskLayout::of(const Shape& shape) {
  if (shape.empty()) return {.repeats = true};
  Shape full = shape;
  full.insert(full.begin(), 4 - shape.size(), 1);
  const auto stride = [&](size_t axis) {
    return full[axis] == 1 ? 0 : element_count(full, axis + 1, 4);
  };
  return {.rows = {stride(0), stride(1), stride(2)}, .length = static_cast<size_t>(full[3])};
}

void require_mask(const Operands& inputs, size_t input, const Dims& rows) {
  const Dims& mask = inputs.dims(input);
  bool fits = mask.size() <= 4;
  for (size_t axis = 0; fits && axis + 1 < mask.size(); ++axis)
    fits = !differ(mask[axis], 1) || !differ(mask[axis], rows[axis + 4 - mask.size()]);
  if (!fits) {
    fail(ErrorCode::InvalidModel,
         "the axes of its mask before the last must broadcast to {}, but it has the shape {}",
         format_dims(rows), format_dims(mask));
  }
}

AttentionCore::AttentionCore(Preparation& preparation, const Sizes& sizes, const Options& options)
    : sizes_(sizes),
      options_(options),
      scale_(options.scale.value_or(
          1 / std::sqrt(static_cast<float>(std::max<size_t>(sizes.key_size, 1))))),
      block_rows_(std::clamp<size_t>(sizes.queries, 1, kMostBlockRows)),
      // A row of scores has room for a sink.
      score_stride_(round_up(sizes.keys + 1, kLineFloats)),
      packed_key_size_(
          round_up(kernels::packed_size(kernels::MatrixView::dense(sizes.key_size, sizes.keys)),
                   kLineFloats)),
      packed_value_size_(
          round_up(kernels::packed_size(kernels::MatrixView::dense(sizes.keys, sizes.value_size)),
                   kLineFloats)),
      member_size_(checked_add(checked_add(packed_key_size_, packed_value_size_),
                               checked_multiply(block_rows_, score_stride_))),
      scratch_(preparation.reserve_scratch(
          checked_multiply(member_size_, preparation.threads() * sizeof(float)))),
      packed_heads_(preparation.reserve_scratch(preparation.threads() * sizeof(size_t))) {}

void AttentionCore::run(const Buffers& buffers, const Tensors& tensors,
                        FunctionRef<Extent(size_t batch)> extent_of) const {
  auto* const packed_heads = buffers.scratch<size_t>(packed_heads_);
  std::fill_n(packed_heads, buffers.team().size(), SIZE_MAX);
  const size_t blocks = ceil_divide(sizes_.queries, block_rows_);
  buffers.team().for_each(sizes_.batch * sizes_.heads * blocks, [&](size_t task, size_t member) {
    const size_t batch = task / blocks / sizes_.heads;
    const size_t first_query = task % blocks * block_rows_;
    const Extent extent = extent_of(batch);
    float* const scratch = buffers.scratch<float>(scratch_) + member * member_size_;
    const Block block{.batch = batch,
                      .head = task / blocks % sizes_.heads,
                      .first_query = first_query,
                      .rows = std::min(block_rows_, sizes_.queries - first_query),
                      .extent = extent,
                      .packed_count = tensors.record ? sizes_.keys : extent.keys,
                      .packed_keys = scratch,
                      .packed_values = scratch + packed_key_size_,
                      .scores = scratch + packed_key_size_ + packed_value_size_};

    // A member's tasks are mostly consecutive, so they share what it has packed.
    const size_t shared = block.head / (sizes_.heads / sizes_.shared_heads);
    if (packed_heads[member] != batch * sizes_.shared_heads + shared) {
      packed_heads[member] = batch * sizes_.shared_heads + shared;
      kernels::pack({.columns = block.packed_count,
                     .column_stride = tensors.keys.layout.token_stride,
                     .run = sizes_.key_size,
                     .run_stride = 1},
                    tensors.keys.row(batch, shared), block.packed_keys);
      kernels::pack({.columns = sizes_.value_size,
                     .column_stride = 1,
                     .run = block.packed_count,
                     .run_stride = tensors.values.layout.token_stride},
                    tensors.values.row(batch, shared), block.packed_values);
    }
    attend(tensors, block);
  });
}

AttentionCore::Range AttentionCore::visible_keys(const Tensors& tensors, const Extent& extent,
                                                 size_t query) const {
  const auto count = static_cast<int64_t>(std::min(extent.keys, tensors.mask.length));
  const int64_t position =
      std::min(extent.offset + static_cast<int64_t>(query), extent.last_position);
  const int64_t left = options_.left_window;
  const int64_t right = options_.right_window;
  const int64_t end =
      right < 0 || right >= count - position ? count : std::max<int64_t>(position + right + 1, 0);
  const int64_t begin = left < 0 || left >= position ? 0 : std::min(position - left, end);
  return {static_cast<size_t>(begin), static_cast<size_t>(end)};
}

void AttentionCore::attend(const Tensors& tensors, const Block& block) const {
  const kernels::VectorUnit unit = kernels::vector_unit();
  const size_t last_query = block.first_query + block.rows - 1;
  const Range seen{visible_keys(tensors, block.extent, block.first_query).begin,
                   visible_keys(tensors, block.extent, last_query).end};
  const Range computed = tensors.record ? Range{0, sizes_.keys} : seen;

  std::array<const float*, kMostBlockRows> rows{};
  kernels::PanelProduct product{};
  product.pointers = rows.data();
  product.pointers_per_row = product.taps = 1;
  product.rows = block.rows;
  product.is_first = product.is_last = true;

  for (size_t i = 0; i < block.rows; ++i)
    rows[i] = tensors.queries.row(block.batch, block.head, block.first_query + i);
  product.run = sizes_.key_size;
  product.out_stride = score_stride_;
  for (size_t key = computed.begin / unit.panel_width * unit.panel_width; key < computed.end;
       key += unit.panel_width) {
    product.upcoming = product.panel = block.packed_keys + key * sizes_.key_size;
    product.columns = std::min(unit.panel_width, block.packed_count - key);
    product.out = block.scores + key;
    kernels::multiply_panel(product);
  }

  for (size_t i = 0; i < block.rows; ++i) {
    weigh(tensors, block, i, computed);
    rows[i] = block.scores + i * score_stride_ + seen.begin;
  }

  product.run = seen.size();
  product.out_stride = tensors.out.layout.token_stride;
  for (size_t column = 0; column < sizes_.value_size; column += unit.panel_width) {
    product.columns = std::min(unit.panel_width, sizes_.value_size - column);
    product.upcoming = product.panel = block.packed_values + column * block.packed_count +
                                       seen.begin * round_up(product.columns, unit.lanes);
    product.out = tensors.out.row(block.batch, block.head, block.first_query) + column;
    kernels::multiply_panel(product);
  }
}

/// Turns one query's products with the `computed` keys into their weights.
void AttentionCore::weigh(const Tensors& tensors, const Block& block, size_t row,
                          Range computed) const {
  const size_t query = block.first_query + row;
  float* const scores = block.scores + row * score_stride_;
  const auto record = [&](Stage stage) {
    if (!tensors.record || stage != options_.recorded_stage) return;
    const size_t index = (block.batch * sizes_.heads + block.head) * sizes_.queries + query;
    std::copy_n(scores, sizes_.keys, tensors.record + index * sizes_.keys);
  };
  const Range seen = visible_keys(tensors, block.extent, query);
  const auto fill_unseen = [&](float value) {
    std::fill(scores + computed.begin, scores + seen.begin, value);
    std::fill(scores + seen.end, scores + computed.end, value);
  };

  float* const products = scores + computed.begin;
  scale_row(products, computed.size(), scale_);
  record(Stage::Product);
  if (options_.softcap > 0) {
    scale_row(products, computed.size(), 1 / options_.softcap);
    kernels::activate({kernels::Activation::Kind::Tanh}, products, products, computed.size());
    scale_row(products, computed.size(), options_.softcap);
  }
  record(Stage::Capped);

  float* const weights = scores + seen.begin;
  size_t count = seen.size();
  const MaskLayout& mask = tensors.mask;
  const size_t start =
      mask.rows.at(block.batch, block.head, query) + (mask.repeats ? 0 : seen.begin);
  if (tensors.bias) {
    kernels::combine(kernels::Arithmetic::Add, {weights}, {tensors.bias + start, mask.repeats},
                     weights, count);
  } else if (tensors.visible && !mask.repeats) {
    const uint8_t* const visible = tensors.visible + start;
    for (size_t i = 0; i < count; ++i) weights[i] = visible[i] != 0 ? weights[i] : kHidden;
  } else if (tensors.visible && tensors.visible[start] == 0) {
    std::fill_n(weights, count, kHidden);
  }
  if (tensors.record) fill_unseen(kHidden);
  record(Stage::Masked);

  if (tensors.sinks) weights[count++] = tensors.sinks[block.head];
  if (std::all_of(weights, weights + count, [](float score) { return score == kHidden; })) {
    std::fill_n(weights, count, 0.0F);
  } else if (options_.has_double_softmax) {
    softmax_in_double(weights, count);
  } else {
    kernels::softmax(weights, weights, count);
  }
  fill_unseen(0);
  record(Stage::Probabilities);
}

}  // namespace kerf::ops
