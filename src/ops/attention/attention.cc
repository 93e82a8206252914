#include <algorithm>
#include <array>

#include "ops/attention/core.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "tensor/convert.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

enum Input : size_t { Queries, Keys, Values, Mask, PastKey, PastValue, Lengths };
enum Output : size_t { Attended, PresentKey, PresentValue, Scores };

/// The keys or the values: those of the past, and then the new ones.
class Cache {
 public:
  /// `sizes` are those of the new ones.
  Cache(Preparation& preparation, const Shape& sizes, Input fresh, Input past, Output present)
      : fresh_(fresh),
        past_(past),
        present_(present),
        sizes_(sizes),
        past_tokens_(preparation.has(past) ? preparation.shape(past)[2] : 0),
        fresh_layout_(HeadLayout::dense(sizes, preparation.rank(fresh) == 3)),
        is_output_(preparation.has_output(present)) {
    const Shape joined = {sizes[0], sizes[1], past_tokens_ + sizes[2], sizes[3]};
    layout_ = HeadLayout::dense(joined);
    if (!is_output_ && past_tokens_ > 0)
      scratch_ = preparation.reserve_scratch(byte_count(ElementType::Float32, joined));
  }

  int64_t past_tokens() const { return past_tokens_; }

  Heads<const float> join(const Buffers& buffers) const {
    const Heads<const float> fresh{buffers.in<float>(fresh_), fresh_layout_};
    if (!is_output_ && past_tokens_ == 0) return fresh;
    float* const all = is_output_ ? buffers.out<float>(present_) : buffers.scratch<float>(scratch_);
    if (layout_.head_stride == 0) return {all, layout_};
    const size_t past_size = past_tokens_ * sizes_[3];
    buffers.team().for_ranges(
        sizes_[0] * sizes_[1], layout_.head_stride, [&](size_t begin, size_t end) {
          float* out = all + begin * layout_.head_stride;
          for (size_t i = begin; i < end; ++i) {
            out = std::copy_n(buffers.in<float>(past_) + i * past_size, past_size, out);
            for (int64_t token = 0; token < sizes_[2]; ++token)
              out = std::copy_n(fresh.row(i / sizes_[1], i % sizes_[1], token), sizes_[3], out);
          }
        });
    return {all, layout_};
  }

 private:
  Input fresh_;
  Input past_;
  Output present_;
  Shape sizes_;
  int64_t past_tokens_;
  HeadLayout fresh_layout_;
  bool is_output_;
  HeadLayout layout_;
  size_t scratch_ = 0;
};

AttentionCore::Options read_options(const Attributes& attributes) {
  const int64_t left = attributes.integer("left_window_size", -1);
  const int64_t right = attributes.integer("right_window_size", -1);
  if (left < -1 || right < -1)
    fail(ErrorCode::InvalidModel, "a window size must be -1, for no bound, or more");
  const int64_t stage = attributes.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3)
    fail(ErrorCode::InvalidModel, "qk_matmul_output_mode must be from 0 to 3, not {}", stage);
  // Like all arithmetic on narrow floats, a narrow softmax is done in float32.
  const int64_t precision = attributes.integer("softmax_precision", 1);
  const auto is = [&](ElementType type) { return precision == static_cast<int64_t>(type); };
  if (!is(ElementType::Float32) && !is(ElementType::Float64) && !is(ElementType::Float16) &&
      !is(ElementType::BFloat16)) {
    fail(ErrorCode::InvalidModel, "softmax_precision must be 1, 10, 11 or 16, not {}", precision);
  }
  return {.scale = attributes.find<float>("scale"),
          .softcap = attributes.real("softcap", 0),
          .left_window = left,
          .right_window = attributes.flag("is_causal") ? 0 : right,
          .has_double_softmax = is(ElementType::Float64),
          .recorded_stage = static_cast<AttentionCore::Stage>(stage)};
}

class Attention final : public Operator {
 public:
  explicit Attention(const Node& node)
      : Operator({.widens = true}),
        heads_(node.attributes.integer("q_num_heads", 0)),
        shared_heads_(node.attributes.integer("kv_num_heads", 0)),
        broadcasts_keys_(node.opset < 24),
        options_(read_options(node.attributes)) {}

  void infer(Inference& inference) const override {
    if (inference.has(PastKey) != inference.has(PastValue))
      fail(ErrorCode::InvalidModel, "it must have both past_key and past_value, or neither");
    if (inference.has(PastKey) && inference.has(Lengths))
      fail(ErrorCode::InvalidModel, "it may have a past or nonpad_kv_seqlen, but not both");
    const auto [query, key, value] = operand_dims(inference);
    // Each operand may have either layout, as a cache that is split into heads often does.
    const auto like = [&, batch = query[0]](Input input, const Dim& heads, const Dim& tokens,
                                            const Dim& size) {
      return inference.rank(input) == 3 ? Dims{batch, tokens, heads * size}
                                        : Dims{batch, heads, tokens, size};
    };
    require_groups(query[1], key[1]);
    require_dims(inference, Keys, "keys", like(Keys, key[1], key[2], query[3]));
    require_dims(inference, Values, "values", like(Values, key[1], key[2], value[3]));
    require_dims(inference, Lengths, "nonpad_kv_seqlen", {query[0]});
    inference.output().dims = like(Queries, query[1], query[2], value[3]);

    const Dim past = inference.has(PastKey) ? head_dims(inference, PastKey, "past_key", 0)[2] : 0;
    require_dims(inference, PastKey, "past_key", {query[0], key[1], past, query[3]});
    require_dims(inference, PastValue, "past_value", {query[0], key[1], past, value[3]});
    const Dim total = past + key[2];
    const std::array<Dims, 3> others = {Dims{query[0], key[1], total, query[3]},
                                        Dims{query[0], key[1], total, value[3]},
                                        Dims{query[0], query[1], query[2], total}};
    for (size_t i = 1; i < inference.output_count(); ++i) inference.output(i).dims = others[i - 1];

    if (!inference.has(Mask) || inference.rank(Mask) == 0) return;
    require_mask(inference, Mask, {query[0], query[1], query[2]});
    const Dim& length = inference.dims(Mask).back();
    if (is_negative(total - length) && differ(length, 1)) {
      fail(ErrorCode::InvalidModel, "its mask covers {} keys, but there are only {}",
           length.to_string(), total.to_string());
    }
  }

  double flops_per_output(const Operands& inputs) const override {
    const auto tokens = [&](Input input) {
      const bool is_given = inputs.has(input) && inputs.rank(input) >= 3;
      return is_given ? inputs.shape(input)[inputs.rank(input) - 2] : 0;
    };
    return 4.0 * static_cast<double>(tokens(Keys) + tokens(PastKey));
  }

  Kernel prepare(Preparation& preparation) const override {
    for (const Input input : {Queries, Values}) {
      if (preparation.type(input) != ElementType::Float32) fail_on_type(preparation.type(input));
    }
    const std::array<Dims, 3> dims = operand_dims(preparation);
    const Shape query = *to_shape(dims[Queries]);
    const Shape value = *to_shape(dims[Values]);
    const Cache keys(preparation, *to_shape(dims[Keys]), Keys, PastKey, PresentKey);
    const Cache values(preparation, value, Values, PastValue, PresentValue);
    const int64_t total = keys.past_tokens() + value[2];
    const AttentionCore core(preparation, AttentionCore::Sizes::of(query, value, total), options_);
    const bool is_joined = preparation.rank(Queries) == 3;
    const HeadLayout query_layout = HeadLayout::dense(query, is_joined);
    const HeadLayout out_layout =
        HeadLayout::dense({query[0], query[1], query[2], value[3]}, is_joined);

    const bool has_mask = preparation.has(Mask);
    AttentionCore::MaskLayout mask;
    if (has_mask) mask = AttentionCore::MaskLayout::of(preparation.shape(Mask));
    if (broadcasts_keys_ && mask.length == 1) mask = {.rows = mask.rows, .repeats = true};
    const ElementType mask_type = has_mask ? preparation.type(Mask) : ElementType::Float32;
    const bool converts = mask_type != ElementType::Float32 && mask_type != ElementType::Bool;
    const size_t converted_count = converts ? preparation.count(Mask) : 0;
    const size_t converted = preparation.reserve_scratch(converted_count * sizeof(float));

    return [=](const Buffers& buffers) {
      AttentionCore::Tensors tensors{.queries = {buffers.in<float>(Queries), query_layout},
                                     .keys = keys.join(buffers),
                                     .values = values.join(buffers),
                                     .out = {buffers.out<float>(Attended), out_layout},
                                     .mask = mask,
                                     .record = buffers.out<float>(Scores)};
      if (converts) {
        convert_elements(mask_type, buffers.in(Mask), ElementType::Float32,
                         buffers.scratch(converted), converted_count);
        tensors.bias = buffers.scratch<float>(converted);
      } else if (mask_type == ElementType::Bool) {
        tensors.visible = buffers.in<uint8_t>(Mask);
      } else {
        tensors.bias = buffers.in<float>(Mask);
      }
      core.run(buffers, tensors, [&](size_t batch) -> AttentionCore::Extent {
        if (!buffers.in(Lengths)) return {static_cast<size_t>(total), keys.past_tokens()};
        const int64_t length = buffers.in<int64_t>(Lengths)[batch];
        if (length < 0 || length > total) {
          fail(ErrorCode::InvalidInput, "nonpad_kv_seqlen must be from 0 to the {} keys, not {}",
               total, length);
        }
        return {static_cast<size_t>(length), length - query[2]};
      });
    };
  }

 private:
  std::array<Dims, 3> operand_dims(const Operands& inputs) const {
    return {head_dims(inputs, Queries, "queries", heads_),
            head_dims(inputs, Keys, "keys", shared_heads_),
            head_dims(inputs, Values, "values", shared_heads_)};
  }

  int64_t heads_;
  int64_t shared_heads_;
  /// Whether a mask for one key stands for all of them. From opset 24 on it hides the others.
  bool broadcasts_keys_;
  AttentionCore::Options options_;
};

}  // namespace

void register_attention(Registry& registry) { registry.add<Attention>("Attention"); }

}  // namespace kerf::ops
