#pragma once

#include <cstdint>
#include <optional>

#include "ops/attention/heads.h"

namespace kerf::ops {

/// Scaled dot-product attention in float32, which all the attention operators share.
///
/// A task takes a block of one head's queries through both products and the softmax, so scores
/// never leave the cache. Keys that no query of the block may see are not multiplied.
class AttentionCore {
 public:
  /// The points at which the scores can be written out.
  enum class Stage { Product, Capped, Masked, Probabilities };

  struct Sizes {
    size_t batch;
    size_t heads;
    /// Of keys and values. It divides `heads`.
    size_t shared_heads;
    size_t queries;
    size_t keys;
    size_t key_size;
    size_t value_size;

    /// From the four sizes of the queries and of the values, of whose tokens there are `keys`.
    static Sizes of(const Shape& query, const Shape& value, int64_t keys);
  };

  struct Options {
    /// By default, 1 / sqrt(key_size).
    std::optional<float> scale = {};
    /// If positive, the scores are squashed into this range by a tanh.
    float softcap = 0;
    /// How many keys before and after its own position a query sees, or -1 for all.
    int64_t left_window = -1;
    int64_t right_window = -1;
    bool has_double_softmax = false;
    Stage recorded_stage = Stage::Product;
  };

  /// Where a mask's elements lie. It hides the keys from `length` on.
  struct MaskLayout {
    HeadLayout rows = {};
    size_t length = SIZE_MAX;
    /// Whether one element stands for all the keys.
    bool repeats = false;

    /// For a shape that require_mask() has accepted.
    static MaskLayout of(const Shape& shape);
  };

  struct Tensors {
    Heads<const float> queries;
    Heads<const float> keys;
    Heads<const float> values;
    Heads<float> out;
    /// A mask is either added to the scores, or is zero for the keys that it hides.
    const float* bias = nullptr;
    const uint8_t* visible = nullptr;
    MaskLayout mask = {};
    /// For each head, a score that takes part in the softmax and has no value.
    const float* sinks = nullptr;
    /// Takes the scores of the recorded stage, as [batch, heads, queries, keys].
    float* record = nullptr;
  };

  /// One sequence of the batch.
  struct Extent {
    /// The keys that are not padding, at most Sizes::keys.
    size_t keys;
    /// The position of the first query among the keys.
    int64_t offset;
    /// Queries beyond this position are padding, and see what the query there does.
    int64_t last_position = INT64_MAX;
  };

  AttentionCore(Preparation& preparation, const Sizes& sizes, const Options& options);

  /// A query that sees no key gets zeros.
  void run(const Buffers& buffers, const Tensors& tensors,
           FunctionRef<Extent(size_t batch)> extent_of) const;

 private:
  struct Block;
  struct Range;

  Range visible_keys(const Tensors& tensors, const Extent& extent, size_t query) const;
  void attend(const Tensors& tensors, const Block& block) const;
  void weigh(const Tensors& tensors, const Block& block, size_t row, Range computed) const;

  Sizes sizes_;
  Options options_;
  float scale_;
  size_t block_rows_;
  size_t score_stride_;
  /// A member's scratch holds packed keys, packed values and scores. These count floats.
  size_t packed_key_size_;
  size_t packed_value_size_;
  size_t member_size_;
  size_t scratch_;
  /// For each member, the head that it has packed.
  size_t packed_heads_;
};

/// Throws unless the input's axes before the last broadcast to `rows`: batch, heads and queries.
void require_mask(const Operands& inputs, size_t input, const Dims& rows);

}  // namespace kerf::ops
