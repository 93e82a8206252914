#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "kernels/softmax.h"
#include "ops/attention/heads.h"

namespace kerf::ops {

/// Scaled dot-product attention in float32, which all the attention operators share.
///
/// A task takes a block of one head's queries through both products and the softmax, so scores
/// never leave the cache. Keys outside the windows of all the block's queries are not multiplied.
/// A member packs a head's keys and values once, unless there are too few queries to repay that.
class AttentionCore {
 public:
  static constexpr size_t kMostMasks = 3;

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
    kernels::UndefinedRows undefined_rows = kernels::UndefinedRows::AreZeroIfHidden;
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

  /// A matrix with a row for each token.
  template <typename T>
  struct Rows {
    T* data = nullptr;
    size_t stride = 0;

    T* at(size_t token) const { return data + token * stride; }
  };

  /// One head of one sequence.
  struct Head {
    Rows<const float> queries = {};
    Rows<const float> keys = {};
    Rows<const float> values = {};
    Rows<float> out = {};
    Extent extent = {};
    std::array<kernels::ScoreMask, kMostMasks> masks = {};
    size_t mask_count = 0;
    /// The keys from here on are hidden.
    size_t mask_length = SIZE_MAX;
    const float* sink = nullptr;
    float* record = nullptr;
  };

  AttentionCore(Preparation& preparation, const Sizes& sizes, const Options& options);

  void run(const Buffers& buffers, const Tensors& tensors,
           FunctionRef<Extent(size_t batch)> extent_of) const;

  /// For heads that may lie anywhere. They are numbered through the whole batch.
  void run(const Buffers& buffers, FunctionRef<Head(size_t index)> head_at) const;

 private:
  struct Block;
  struct Packed;
  struct Range;

  void pack(const Block& block) const;
  Range visible_keys(const Head& head, size_t query) const;
  void attend(const Block& block) const;
  void multiply_keys(const Block& block, Range computed) const;
  void weigh(const Block& block, size_t row, Range computed) const;
  void multiply_values(const Block& block, Range seen) const;

  Sizes sizes_;
  Options options_;
  float scale_;
  bool packs_;
  size_t block_rows_;
  size_t score_stride_;
  /// A member's scratch holds packed keys, packed values and scores. These count floats.
  size_t packed_key_size_;
  size_t packed_value_size_;
  size_t member_size_;
  size_t scratch_;
  /// For each member, what it has packed.
  size_t packed_heads_;
};

/// Throws unless the input's axes before the last broadcast to `rows`: batch, heads and queries.
void require_mask(const Operands& inputs, size_t input, const Dims& rows);

}  // namespace kerf::ops
