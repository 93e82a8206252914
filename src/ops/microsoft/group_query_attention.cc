#include <algorithm>
#include <array>

#include "ops/attention/core.h"
#include "ops/attention/rotary.h"
#include "ops/microsoft/refusals.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

enum Input : size_t {
  Queries,
  Keys,
  Values,
  PastKey,
  PastValue,
  LastPositions,
  Total,
  Cosines,
  Sines,
  Positions,
  Bias,
  Sinks,
  FirstUnsupported
};

constexpr std::array kUnsupportedInputs = {"k_scale", "v_scale", "q_norm_weight", "k_norm_weight",
                                           "query_seqlens"};

/// Appends the new tokens to each sequence's cache, and turns the queries and keys on the way.
struct CacheUpdate {
  /// Batch, heads, tokens and head size.
  Shape query;
  Shape cache;
  int64_t past_capacity;
  int64_t total;
  /// Where the queries, the keys and the values are.
  struct Source {
    Input input;
    size_t offset;
    HeadLayout layout;
  };
  std::array<Source, 3> sources = {};
  std::optional<Rotation> rotation = {};

  Heads<const float> fresh(const Buffers& buffers, Input which) const {
    const Source& source = sources[which];
    return {buffers.in<float>(source.input) + source.offset, source.layout};
  }

  /// A first prompt starts at position 0, and may end in padding. Later tokens end the sequence.
  bool is_first_prompt() const { return query[2] == total; }

  AttentionCore::Extent extent(const Buffers& buffers, size_t batch) const {
    const int64_t length = int64_t{buffers.in<int32_t>(LastPositions)[batch]} + 1;
    const int64_t past = is_first_prompt() ? 0 : length - query[2];
    if (length < 0 || length > total || past < 0 || past > past_capacity) {
      fail(ErrorCode::InvalidInput,
           "seqlens_k has {}, which does not fit {} new tokens, a past of {} and a total of {}",
           length - 1, query[2], past_capacity, total);
    }
    return {static_cast<size_t>(length), past, length - 1};
  }

  /// Copies one head's new tokens, which follow `past` others.
  void append(const Buffers& buffers, Input which, size_t batch, size_t head, int64_t past,
              float* out) const {
    const auto* given = buffers.in<int64_t>(Positions);
    for (int64_t token = 0; token < query[2]; ++token, out += query[3]) {
      const float* in = fresh(buffers, which).row(batch, head, token);
      if (which == Values || !rotation) {
        std::copy_n(in, query[3], out);
        continue;
      }
      const int64_t position = !given ? past + token
                               : is_first_prompt()
                                   ? std::min(given[0], rotation->positions()) + token
                                   : given[batch * query[2] + token];
      rotation->apply(buffers, in, position, out);
    }
  }

  /// Writes the caches, and the queries too if they turn. All three are dense.
  void run(const Buffers& buffers, const std::array<float*, 3>& out) const {
    const int64_t group = query[1] / cache[1];
    const size_t head_size = cache[2] * cache[3];
    buffers.team().for_each(cache[0] * cache[1], [&](size_t index, size_t /*member*/) {
      const size_t batch = index / cache[1];
      const size_t head = index % cache[1];
      const int64_t past = extent(buffers, batch).offset;
      for (const auto& [which, old] : {std::pair(Keys, PastKey), std::pair(Values, PastValue)}) {
        float* const start = out[which] + index * head_size;
        float* const next = std::copy_n(buffers.in<float>(old) + index * past_capacity * cache[3],
                                        past * cache[3], start);
        append(buffers, which, batch, head, past, next);
        std::fill(next + query[2] * cache[3], start + head_size, 0.0F);
      }
      for (int64_t i = 0; rotation && i < group; ++i) {
        append(buffers, Queries, batch, head * group + i, past,
               out[Queries] + (index * group + i) * query[2] * query[3]);
      }
    });
  }
};

class GroupQueryAttention final : public Operator {
 public:
  explicit GroupQueryAttention(const Node& node)
      : Operator({.shaping = {Total}, .widens = true}),
        heads_(node.attributes.required<int64_t>("num_heads")),
        shared_heads_(node.attributes.required<int64_t>("kv_num_heads")),
        rotates_(node.attributes.flag("do_rotary")),
        is_interleaved_(node.attributes.flag("rotary_interleaved")),
        is_smooth_(node.attributes.integer("smooth_softmax", 0) == 1) {
    check_support(node);
    if (heads_ <= 0 || heads_ > INT32_MAX)
      fail(ErrorCode::InvalidModel, "it cannot have {} heads", heads_);
    require_groups(heads_, shared_heads_);
    const auto has = [&](Input input) { return node.input(input) != nullptr; };
    if (!has(LastPositions) || !has(Total) || has(Keys) != has(Values) ||
        has(PastKey) != has(PastValue) || (rotates_ && (!has(Cosines) || !has(Sines)))) {
      fail(ErrorCode::InvalidModel, "an input that it needs is missing; export the model again");
    }
    const Attributes& attributes = node.attributes;
    if (const float scale = attributes.real("scale", 0); scale != 0) options_.scale = scale;
    options_.softcap = attributes.real("softcap", 0);
    options_.right_window = attributes.flag("causal", true) ? 0 : -1;
    // The window includes the query's own position.
    const int64_t window = attributes.integer("local_window_size", -1);
    if (window == 0 || window < -1)
      fail(ErrorCode::InvalidModel, "local_window_size must be positive or -1, not {}", window);
    options_.left_window = window > 0 ? window - 1 : -1;
  }

  void infer(Inference& inference) const override {
    check_types(inference);
    for (size_t i = 0; i < inference.output_count(); ++i)
      inference.output(i).type = inference.type(Queries);
    const Dims query = query_dims(inference);
    const Dim& batch = query[0];
    const Dim& tokens = query[2];
    const Dim& size = query[3];
    inference.output().dims = {batch, tokens, size * heads_};
    require_dims(inference, Queries, "query", {batch, tokens, size * heads_in_query(inference)});
    require_dims(inference, Keys, "key", {batch, tokens, size * shared_heads_});
    require_dims(inference, Values, "value", {batch, tokens, size * shared_heads_});
    require_dims(inference, Positions, "position_ids", {batch, tokens});
    require_dims(inference, Sinks, "head_sink", {heads_});
    inference.require_count(LastPositions, batch);
    inference.require_count(Total, 1);

    const Dim past = inference.has(PastKey) ? head_dims(inference, PastKey, "past_key", 0)[2] : 0;
    require_dims(inference, PastKey, "past_key", {batch, shared_heads_, past, size});
    require_dims(inference, PastValue, "past_value", {batch, shared_heads_, past, size});
    const Dim total = inference.knows_values(Total) ? inference.integer(Total) : Dim::unknown();
    for (size_t i = 1; i < std::min<size_t>(inference.output_count(), 3); ++i)
      inference.output(i).dims = {batch, shared_heads_, maximum(past, total), size};

    const auto require_within = [](const Dim& part, const Dim& whole, std::string_view rule) {
      if (part.is_number() && whole.is_number() && part.number() > whole.number())
        fail(ErrorCode::InvalidModel, "{}, but {} exceeds {}", rule, part.number(), whole.number());
    };
    require_within(tokens, total, "total_sequence_length must count the new tokens");
    if (rotates_) {
      const Dims table = inference.rank(Cosines) == 2 ? inference.dims(Cosines) : unknown_dims(2);
      require_dims(inference, Cosines, "cos_cache", table);
      require_dims(inference, Sines, "sin_cache", table);
      require_within(table[1] * 2, size, "the rotated elements must fit a head");
    }
    if (inference.has(Bias) && inference.rank(Bias) > 0) {
      require_mask(inference, Bias, {batch, heads_, tokens});
      require_within(total, inference.dims(Bias).back(), "attention_bias must cover all the keys");
    }
  }

  Kernel prepare(Preparation& preparation) const override {
    const CacheUpdate update = plan_update(preparation);
    const AttentionCore core(
        preparation, AttentionCore::Sizes::of(update.query, update.cache, update.total), options_);
    const auto reserve = [&](bool is_needed, const Shape& shape) {
      return preparation.reserve_scratch(is_needed ? byte_count(ElementType::Float32, shape) : 0);
    };
    const std::array scratch = {reserve(rotates_, update.query),
                                reserve(!preparation.has_output(Keys), update.cache),
                                reserve(!preparation.has_output(Values), update.cache)};
    const AttentionCore::MaskLayout mask =
        AttentionCore::MaskLayout::of(preparation.has(Bias) ? preparation.shape(Bias) : Shape());
    const std::vector<float> zero_sinks(is_smooth_ ? heads_ : 0);

    return [=](const Buffers& buffers) {
      const auto place = [&](Input which) {
        const bool is_output = which != Queries && buffers.out(which);
        return is_output ? buffers.out<float>(which) : buffers.scratch<float>(scratch[which]);
      };
      update.run(buffers, {place(Queries), place(Keys), place(Values)});
      const Heads<const float> turned{place(Queries), HeadLayout::dense(update.query)};
      const float* sinks = zero_sinks.empty() ? nullptr : zero_sinks.data();
      core.run(buffers,
               {.queries = update.rotation ? turned : update.fresh(buffers, Queries),
                .keys = {place(Keys), HeadLayout::dense(update.cache)},
                .values = {place(Values), HeadLayout::dense(update.cache)},
                .out = {buffers.out<float>(), HeadLayout::dense(update.query, true)},
                .bias = buffers.in<float>(Bias),
                .mask = mask,
                .sinks = buffers.in(Sinks) ? buffers.in<float>(Sinks) : sinks},
               [&](size_t batch) { return update.extent(buffers, batch); });
    };
  }

 private:
  static void check_support(const Node& node) {
    accept_attributes(node, {"num_heads", "kv_num_heads", "scale", "softcap", "causal",
                             "local_window_size", "do_rotary", "rotary_interleaved",
                             "smooth_softmax", "qk_output", "sliding_window_cache"});
    refuse_flag(node, "qk_output");
    refuse_flag(node, "sliding_window_cache");
    for (size_t i = 0; i < kUnsupportedInputs.size(); ++i)
      refuse_input(node, FirstUnsupported + i, kUnsupportedInputs[i]);
    if (node.output(3)) refuse("output", "output_qk");
  }

  static void check_types(const Operands& inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs.has(i) || inputs.type(i) == ElementType::Undefined) continue;
      const ElementType type = inputs.type(i);
      const bool suits = i == LastPositions || i == Total ? type == ElementType::Int32
                         : i == Positions ? type == ElementType::Int64
                                          : type == ElementType::Float32 || is_narrow_float(type);
      if (!suits) fail_on_type(type);
    }
  }

  /// Without keys of their own, the query has the heads of all three.
  int64_t heads_in_query(const Operands& inputs) const {
    return inputs.has(Keys) ? heads_ : heads_ + 2 * shared_heads_;
  }

  Dims query_dims(const Operands& inputs) const {
    Dims dims = head_dims(inputs, Queries, "query", heads_in_query(inputs));
    dims[1] = heads_;
    return dims;
  }

  CacheUpdate plan_update(Preparation& preparation) const {
    const Shape query = *to_shape(query_dims(preparation));
    const int64_t past = preparation.has(PastKey) ? preparation.shape(PastKey)[2] : 0;
    const int64_t total = preparation.integer(Total);
    CacheUpdate update{.query = query,
                       .cache = {query[0], shared_heads_, std::max(past, total), query[3]},
                       .past_capacity = past,
                       .total = total};
    const auto source = [&](Input input, int64_t heads, int64_t first) {
      return CacheUpdate::Source{input, static_cast<size_t>(first * query[3]),
                                 HeadLayout::dense({query[0], heads, query[2], query[3]}, true)};
    };
    const int64_t heads = heads_in_query(preparation);
    const bool is_packed = !preparation.has(Keys);
    update.sources = {source(Queries, heads, 0),
                      is_packed ? source(Queries, heads, heads_) : source(Keys, shared_heads_, 0),
                      is_packed ? source(Queries, heads, heads_ + shared_heads_)
                                : source(Values, shared_heads_, 0)};
    if (rotates_) update.rotation.emplace(preparation, Cosines, query[3], is_interleaved_);
    return update;
  }

  int64_t heads_;
  int64_t shared_heads_;
  bool rotates_;
  bool is_interleaved_;
  /// Whether the heads have sinks of 0, unless they are given others.
  bool is_smooth_;
  AttentionCore::Options options_;
};

}  // namespace

void register_group_query_attention(Registry& registry) {
  registry.add<GroupQueryAttention>(
      {kMicrosoftDomain, "GroupQueryAttention", 1, FirstUnsupported + kUnsupportedInputs.size()});
}

}  // namespace kerf::ops
