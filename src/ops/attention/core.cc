#include "ops/attention/core.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "kernels/arithmetic.h"
#include "kernels/gemm_tile.h"
#include "kernels/packing.h"
#include "kernels/row_products.h"
#include "tensor/shape.h"

namespace kerf::ops {
namespace {

/// Whole tiles of the products, and whole groups of the softmax.
constexpr size_t kBlockRows = 8 * kernels::kTileRows;
/// A few queries more, as in a window of 7 by 7, are not worth a second block.
constexpr size_t kMostBlockRows = 64;
/// Packing a head costs about as much as taking this many queries through it unpacked.
constexpr size_t kLeastQueriesToPack = 4;
/// The values of this many keys stay in the cache while a block's tiles pass over them.
constexpr size_t kSliceKeys = 512;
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

/// The floats that a member keeps for a packed matrix.
size_t packed_floats(size_t depth, size_t columns) {
  return round_up(kernels::packed_size(kernels::MatrixView::dense(depth, columns)), kLineFloats);
}

/// A product of whole rows, as yet without its panel and its output.
kernels::PanelProduct product_of(const float* const* rows, size_t count) {
  kernels::PanelProduct product{};
  product.pointers = rows;
  product.pointers_per_row = product.taps = 1;
  product.rows = count;
  product.is_first = product.is_last = true;
  return product;
}

}  // namespace

struct AttentionCore::Range {
  size_t begin;
  size_t end;

  size_t size() const { return end - begin; }
};

/// Some queries of one head, and the scratch of the member that works on them.
struct AttentionCore::Block {
  const Head& head;
  size_t first_query;
  size_t rows;
  size_t packed_count;
  float* packed_keys;
  float* packed_values;
  float* scores;
};

struct alignas(kAlignment) AttentionCore::Packed {
  const float* keys = nullptr;
  const float* values = nullptr;
  size_t count = 0;

  bool operator==(const Packed&) const = default;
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
      packs_(sizes.queries >= kLeastQueriesToPack),
      block_rows_(sizes.queries <= kMostBlockRows ? std::max<size_t>(sizes.queries, 1)
                                                  : kBlockRows),
      // A row of scores has room for a sink.
      score_stride_(round_up(sizes.keys + 1, kLineFloats)),
      packed_key_size_(packs_ ? packed_floats(sizes.key_size, sizes.keys) : 0),
      packed_value_size_(packs_ ? packed_floats(sizes.keys, sizes.value_size) : 0),
      member_size_(checked_add(checked_add(packed_key_size_, packed_value_size_),
                               checked_multiply(block_rows_, score_stride_))),
      scratch_(preparation.reserve_scratch(
          checked_multiply(member_size_, preparation.threads() * sizeof(float)))),
      packed_heads_(preparation.reserve_scratch(preparation.threads() * sizeof(Packed))) {}

void AttentionCore::run(const Buffers& buffers, const Tensors& tensors,
                        FunctionRef<Extent(size_t batch)> extent_of) const {
  run(buffers, [&](size_t index) {
    const size_t batch = index / sizes_.heads;
    const size_t own = index % sizes_.heads;
    const size_t shared = own / (sizes_.heads / sizes_.shared_heads);
    const auto rows = [&]<typename T>(const Heads<T>& heads, size_t head) {
      return Rows<T>{heads.row(batch, head), heads.layout.token_stride};
    };
    using Kind = kernels::ScoreMask::Kind;
    const size_t mask_start = tensors.mask.rows.at(batch, own);
    const kernels::ScoreMask mask{.kind = tensors.bias ? Kind::Bias : Kind::Fill,
                                  .fill = kHidden,
                                  .bias = tensors.bias ? tensors.bias + mask_start : nullptr,
                                  .flags = tensors.visible ? tensors.visible + mask_start : nullptr,
                                  .row_stride = tensors.mask.rows.token_stride,
                                  .repeats = tensors.mask.repeats};
    return Head{
        .queries = rows(tensors.queries, own),
        .keys = rows(tensors.keys, shared),
        .values = rows(tensors.values, shared),
        .out = rows(tensors.out, own),
        .extent = extent_of(batch),
        .masks = {mask},
        .mask_count = size_t{tensors.bias || tensors.visible},
        .mask_length = tensors.mask.length,
        .sink = tensors.sinks ? tensors.sinks + own : nullptr,
        .record = tensors.record ? tensors.record + index * sizes_.queries * sizes_.keys : nullptr};
  });
}

void AttentionCore::run(const Buffers& buffers, FunctionRef<Head(size_t index)> head_at) const {
  auto* const packed_heads = buffers.scratch<Packed>(packed_heads_);
  std::fill_n(packed_heads, buffers.team().size(), Packed());
  const size_t blocks = ceil_divide(sizes_.queries, block_rows_);
  buffers.team().for_each(sizes_.batch * sizes_.heads * blocks, [&](size_t task, size_t member) {
    const Head head = head_at(task / blocks);
    const size_t first_query = task % blocks * block_rows_;
    float* const scratch = buffers.scratch<float>(scratch_) + member * member_size_;
    const Block block{.head = head,
                      .first_query = first_query,
                      .rows = std::min(block_rows_, sizes_.queries - first_query),
                      .packed_count = head.record ? sizes_.keys : head.extent.keys,
                      .packed_keys = scratch,
                      .packed_values = scratch + packed_key_size_,
                      .scores = scratch + packed_key_size_ + packed_value_size_};
    // A member's tasks are mostly consecutive, so they share what it has packed.
    const Packed wanted{head.keys.data, head.values.data, block.packed_count};
    if (packs_ && std::exchange(packed_heads[member], wanted) != wanted) pack(block);
    attend(block);
  });
}

void AttentionCore::pack(const Block& block) const {
  const Head& head = block.head;
  kernels::pack({.columns = block.packed_count,
                 .column_stride = head.keys.stride,
                 .run = sizes_.key_size,
                 .run_stride = 1},
                head.keys.data, block.packed_keys);
  kernels::pack({.columns = sizes_.value_size,
                 .column_stride = 1,
                 .run = block.packed_count,
                 .run_stride = head.values.stride},
                head.values.data, block.packed_values);
}

AttentionCore::Range AttentionCore::visible_keys(const Head& head, size_t query) const {
  const Extent& extent = head.extent;
  const auto count = static_cast<int64_t>(std::min(extent.keys, head.mask_length));
  const int64_t position =
      std::min(extent.offset + static_cast<int64_t>(query), extent.last_position);
  const int64_t left = options_.left_window;
  const int64_t right = options_.right_window;
  const int64_t end =
      right < 0 || right >= count - position ? count : std::max<int64_t>(position + right + 1, 0);
  const int64_t begin = left < 0 || left >= position ? 0 : std::min(position - left, end);
  return {static_cast<size_t>(begin), static_cast<size_t>(end)};
}

void AttentionCore::attend(const Block& block) const {
  const Head& head = block.head;
  const Range first = visible_keys(head, block.first_query);
  const Range last = visible_keys(head, block.first_query + block.rows - 1);
  const Range seen{first.begin, last.end};
  const Range computed = head.record ? Range{0, sizes_.keys} : seen;
  multiply_keys(block, computed);

  const bool is_plain = first.end == last.end && first.begin == last.begin && !head.record &&
                        !head.sink && options_.softcap <= 0 && !options_.has_double_softmax;
  if (!is_plain) {
    for (size_t row = 0; row < block.rows; ++row) weigh(block, row, computed);
    multiply_values(block, seen);
    return;
  }
  std::array<kernels::ScoreMask, kMostMasks> masks;
  for (size_t i = 0; i < head.mask_count; ++i)
    masks[i] = head.masks[i].at(block.first_query, seen.begin);
  std::array<float, kMostBlockRows> factors;
  float* const scores = block.scores + seen.begin;
  kernels::softmax({.rows = block.rows,
                    .columns = seen.size(),
                    .row_stride = score_stride_,
                    .scale = scale_,
                    .masks = std::span(masks).first(head.mask_count),
                    .undefined_rows = options_.undefined_rows,
                    .factors = factors.data()},
                   scores, scores);
  multiply_values(block, seen);
  kernels::scale_rows(factors.data(), head.out.at(block.first_query), head.out.stride, block.rows,
                      sizes_.value_size);
}

void AttentionCore::multiply_keys(const Block& block, Range computed) const {
  const Head& head = block.head;
  std::array<const float*, kMostBlockRows> rows;
  for (size_t i = 0; i < block.rows; ++i) rows[i] = head.queries.at(block.first_query + i);
  if (!packs_) {
    const kernels::Rows keys{head.keys.at(computed.begin), head.keys.stride, computed.size(),
                             sizes_.key_size};
    for (size_t i = 0; i < block.rows; ++i)
      kernels::multiply_by_column(keys, rows[i], block.scores + i * score_stride_ + computed.begin);
    return;
  }
  const size_t width = kernels::vector_unit().panel_width;
  kernels::PanelProduct product = product_of(rows.data(), block.rows);
  product.run = sizes_.key_size;
  product.out_stride = score_stride_;
  for (size_t key = computed.begin / width * width; key < computed.end; key += width) {
    product.upcoming = product.panel = block.packed_keys + key * sizes_.key_size;
    product.columns = std::min(width, block.packed_count - key);
    product.out = block.scores + key;
    kernels::multiply_panel(product);
  }
}

void AttentionCore::multiply_values(const Block& block, Range seen) const {
  const Head& head = block.head;
  std::array<const float*, kMostBlockRows> rows;
  for (size_t i = 0; i < block.rows; ++i) rows[i] = block.scores + i * score_stride_;
  if (!packs_) {
    const kernels::Rows values{head.values.at(seen.begin), head.values.stride, seen.size(),
                               sizes_.value_size};
    for (size_t i = 0; i < block.rows; ++i)
      kernels::multiply_row_by(rows[i] + seen.begin, values, head.out.at(block.first_query + i));
    return;
  }
  const kernels::VectorUnit unit = kernels::vector_unit();
  const size_t slices = std::max<size_t>(seen.size() / kSliceKeys, 1);
  kernels::PanelProduct product = product_of(rows.data(), block.rows);
  product.out_stride = head.out.stride;
  for (size_t column = 0; column < sizes_.value_size; column += unit.panel_width) {
    product.columns = std::min(unit.panel_width, sizes_.value_size - column);
    product.out = head.out.at(block.first_query) + column;
    for (size_t slice = 0; slice < slices; ++slice) {
      product.offset = seen.begin + seen.size() * slice / slices;
      product.run = seen.begin + seen.size() * (slice + 1) / slices - product.offset;
      product.upcoming = product.panel = block.packed_values + column * block.packed_count +
                                         product.offset * round_up(product.columns, unit.lanes);
      product.is_first = slice == 0;
      product.is_last = slice + 1 == slices;
      kernels::multiply_panel(product);
    }
  }
}

/// Turns one query's products with the `computed` keys into their weights, step by step.
void AttentionCore::weigh(const Block& block, size_t row, Range computed) const {
  const Head& head = block.head;
  const size_t query = block.first_query + row;
  float* const scores = block.scores + row * score_stride_;
  const auto record = [&](Stage stage) {
    if (head.record && stage == options_.recorded_stage)
      std::copy_n(scores, sizes_.keys, head.record + query * sizes_.keys);
  };
  const Range seen = visible_keys(head, query);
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
  for (size_t i = 0; i < head.mask_count; ++i)
    kernels::apply_mask(head.masks[i].at(query, seen.begin), weights, count);
  if (head.record) fill_unseen(kHidden);
  record(Stage::Masked);

  if (head.sink) weights[count++] = *head.sink;
  if (options_.has_double_softmax &&
      std::any_of(weights, weights + count, [](float score) { return score != kHidden; })) {
    softmax_in_double(weights, count);
  } else {
    kernels::softmax(
        {.rows = 1, .columns = count, .row_stride = 0, .undefined_rows = options_.undefined_rows},
        weights, weights);
  }
  fill_unseen(0);
  record(Stage::Probabilities);
}

}  // namespace kerf::ops
