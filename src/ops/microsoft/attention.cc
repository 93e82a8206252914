// ONNX Runtime's attention layers, in terms of the standard Attention and RotaryEmbedding.

#include <limits>

#include "ops/microsoft/counting.h"
#include "ops/microsoft/refusals.h"
#include "ops/registry.h"

namespace kerf::ops {
namespace {

using ValueList = std::vector<Value*>;

Value* unsqueeze(Composer& parts, Value* value, const Shape& axes) {
  return parts.add("Unsqueeze", {value, parts.integers(axes)});
}

/// Cuts the last axis into three parts: of these sizes, or else equal ones.
ValueList split_three(Composer& parts, Value* value, Value* sizes) {
  Attributes attributes = {{"axis", int64_t{-1}}};
  if (!sizes) attributes.add({"num_outputs", int64_t{3}});
  return parts.add({.op_type = "Split", .attributes = attributes}, {value, sizes}, 3);
}

struct Attended {
  Value* query;
  Value* key;
  Value* value;
  Value* past_key = nullptr;
  Value* past_value = nullptr;
  /// Whether there are sure to be as many new keys as queries.
  bool is_square = true;
};

Value* past_length(Composer& parts, const Attended& operands) {
  return operands.past_key ? size_of(parts, operands.past_key, -2) : scalar(parts, 0);
}

Value* key_positions(Composer& parts, const Attended& operands) {
  return count_to(
      parts, parts.add("Add", {past_length(parts, operands), size_of(parts, operands.key, -2)}));
}

Value* bias_where(Composer& parts, Value* condition, double bias) {
  return parts.add(
      "Where", {condition, parts.number(bias, parts.input(0)), parts.number(0, parts.input(0))});
}

/// Hides later keys. Unlike in the standard, the last query sees all, however many there are.
Value* causal_bias(Composer& parts, const Attended& operands) {
  Value* count = size_of(parts, operands.query, 1);
  Value* rows = unsqueeze(parts, count_to(parts, count), {1});
  Value* is_later = parts.add("Greater", {key_positions(parts, operands),
                                          parts.add("Add", {rows, past_length(parts, operands)})});
  Value* is_not_last = parts.add("Less", {rows, parts.add("Sub", {count, scalar(parts, 1)})});
  return bias_where(parts, parts.add("And", {is_later, is_not_last}),
                    -std::numeric_limits<double>::infinity());
}

/// Which keys a mask of positions hides. It has each sequence's end, and then perhaps its start.
Value* outside_bounds(Composer& parts, size_t input, const Attended& operands) {
  Value* bounds = parts.cast(parts.input(input), ElementType::Int64);
  const Dim& count = parts.inputs().dims(input)[0];
  if (const std::optional<Dims>& dims = parts.inputs()[0].dims; dims && !dims->empty()) {
    if (differ(count, dims->front()) && differ(count, dims->front() * 2)) {
      fail(ErrorCode::Unsupported,
           "a mask of positions must have one or two for each sequence, but it has {} in all",
           count.to_string());
    }
  }
  Value* batch = size_of(parts, operands.query, 0);
  Value* absent = parts.add("Sub", {parts.add("Add", {batch, batch}), size_of(parts, bounds, 0)});
  Value* zeros = parts.add("Expand", {scalar(parts, 0), unsqueeze(parts, absent, {0})});
  bounds = parts.add("Concat", {bounds, zeros}, {{"axis", int64_t{0}}});
  const ValueList ends_and_starts =
      parts.add({.op_type = "Split", .attributes = {{"num_outputs", int64_t{2}}}},
                {unsqueeze(parts, bounds, {1, 2, 3})}, 2);

  Value* positions = key_positions(parts, operands);
  return parts.add("Or", {parts.add("GreaterOrEqual", {positions, ends_and_starts[0]}),
                          parts.add("Less", {positions, ends_and_starts[1]})});
}

/// Refuses a mask or a bias that is too short, which the standard operator would pad.
Value* over_all_keys(Composer& parts, Value* value, const Attended& operands) {
  return parts.add("Expand", {value, parts.add("Shape", {key_positions(parts, operands)})});
}

/// What the padding mask adds to the scores.
Value* mask_bias(Composer& parts, size_t input, const Attended& operands) {
  Value* mask = parts.input(input);
  const size_t rank = parts.inputs().rank(input);
  if (rank < 1 || rank > 3)
    fail(ErrorCode::Unsupported, "its mask must have 1, 2 or 3 axes, not {}", rank);
  Value* hidden = rank == 1
                      ? outside_bounds(parts, input, operands)
                      : unsqueeze(parts, parts.add("LessOrEqual", {mask, parts.number(0, mask)}),
                                  rank == 2 ? Shape{1, 2} : Shape{1});
  hidden = over_all_keys(parts, hidden, operands);
  return bias_where(parts, hidden, parts.attributes().real("mask_filter_value", -10000));
}

/// Returns the result, and then the present keys and values if they are wanted.
ValueList attend(Composer& parts, const Attended& operands, size_t mask, Value* bias) {
  if (bias) bias = over_all_keys(parts, bias, operands);
  const auto add_bias = [&](Value* more) { bias = bias ? parts.add("Add", {bias, more}) : more; };
  if (parts.input(mask)) add_bias(mask_bias(parts, mask, operands));
  const bool is_causal = parts.attributes().flag("unidirectional");
  if (is_causal && !operands.is_square) add_bias(causal_bias(parts, operands));
  const auto heads = parts.attributes().required<int64_t>("num_heads");
  Attributes attributes = {{"q_num_heads", heads},
                           {"kv_num_heads", heads},
                           {"is_causal", int64_t{is_causal && operands.is_square}}};
  if (const float scale = parts.attributes().real("scale", 0); scale != 0)
    attributes.add({"scale", scale});
  const bool wants_present = parts.wants_output(1) || parts.wants_output(2);
  return parts.add(
      {.op_type = "Attention", .attributes = attributes},
      {operands.query, operands.key, operands.value, bias, operands.past_key, operands.past_value},
      wants_present ? 3 : 1);
}

ValueList attention(Composer& parts) {
  enum Input : size_t { Tokens, Weights, Bias, Mask, Past, ScoreBias, PastLength };
  accept_attributes(parts.node(), {"num_heads", "scale", "unidirectional", "mask_filter_value",
                                   "qkv_hidden_sizes", "do_rotary", "rotary_embedding_dim",
                                   "past_present_share_buffer"});
  refuse_flag(parts.node(), "do_rotary");
  refuse_flag(parts.node(), "past_present_share_buffer");
  refuse_input(parts.node(), PastLength, "past_sequence_length");

  Value* projected = parts.add("MatMul", {parts.input(Tokens), parts.input(Weights)});
  if (parts.input(Bias)) projected = parts.add("Add", {projected, parts.input(Bias)});
  const Shape sizes = parts.attributes().integers("qkv_hidden_sizes");
  const ValueList three =
      split_three(parts, projected, sizes.empty() ? nullptr : parts.integers(sizes));
  Attended operands{three[0], three[1], three[2]};
  if (Value* past = parts.input(Past)) {
    operands.past_key = parts.add("Gather", {past, scalar(parts, 0)});
    operands.past_value = parts.add("Gather", {past, scalar(parts, 1)});
  }
  const ValueList results = attend(parts, operands, Mask, parts.input(ScoreBias));
  if (!parts.wants_output(1)) return {results[0]};
  return {
      results[0],
      parts.add("Concat", {unsqueeze(parts, results[1], {0}), unsqueeze(parts, results[2], {0})},
                {{"axis", int64_t{0}}})};
}

ValueList multi_head_attention(Composer& parts) {
  enum Input : size_t {
    Query,
    Key,
    Value,
    Bias,
    Mask,
    ScoreBias,
    PastKey,
    PastValue,
    PastLength,
    Beams
  };
  accept_attributes(parts.node(), {"num_heads", "scale", "unidirectional", "mask_filter_value"});
  refuse_input(parts.node(), PastLength, "past_sequence_length");
  refuse_input(parts.node(), Beams, "cache_indirection");
  if (!parts.input(Key) || !parts.input(Value)) {
    fail(ErrorCode::Unsupported,
         "packed keys and values are a layout for GPUs; optimize the model for the CPU");
  }
  Attended operands{parts.input(Query), parts.input(Key), parts.input(Value), parts.input(PastKey),
                    parts.input(PastValue)};
  const Operands inputs = parts.inputs();
  operands.is_square = inputs[Query].has_rank(3) && inputs[Key].has_rank(3) &&
                       inputs.dims(Query)[1] == inputs.dims(Key)[1];
  if (parts.input(Bias)) {
    // Keys and values that are already split into heads come from a cache, and have their bias.
    const bool is_cached = inputs.rank(Key) == 4;
    const auto width = [&](Input input) {
      return parts.add("Shape", {parts.input(input)}, {{"start", int64_t{-1}}});
    };
    const ValueList biases =
        split_three(parts, parts.input(Bias),
                    is_cached ? nullptr
                              : parts.add("Concat", {width(Query), width(Key), width(Value)},
                                          {{"axis", int64_t{0}}}));
    operands.query = parts.add("Add", {operands.query, biases[0]});
    if (!is_cached) {
      operands.key = parts.add("Add", {operands.key, biases[1]});
      operands.value = parts.add("Add", {operands.value, biases[2]});
    }
  }
  return attend(parts, operands, Mask, parts.input(ScoreBias));
}

ValueList rotary_embedding(Composer& parts) {
  enum Input : size_t { Tokens, Positions, Cosines, Sines };
  accept_attributes(parts.node(), {"interleaved", "num_heads", "rotary_embedding_dim", "scale",
                                   "is_packed_batching"});
  refuse_flag(parts.node(), "is_packed_batching");
  if (parts.attributes().real("scale", 1) != 1) refuse("attribute", "scale");

  const Operands inputs = parts.inputs();
  int64_t heads = parts.attributes().integer("num_heads", 0);
  if (heads == 0 && inputs.rank(Tokens) == 3 && inputs.rank(Cosines) == 2) {
    // The tables cover a whole head.
    const Dim& width = inputs.dims(Tokens)[2];
    const Dim& pairs = inputs.dims(Cosines)[1];
    if (!width.is_number() || !pairs.is_number()) throw Undecided();
    heads = width.number() / 2 / std::max<int64_t>(pairs.number(), 1);
  }
  Value* positions = parts.input(Positions);
  if (inputs.rank(Positions) < 2) {
    Value* first = parts.add("Reshape", {positions, parts.integers({1, 1})});
    positions = parts.add("Add", {first, count_to(parts, size_of(parts, parts.input(Tokens), -2))});
  }
  return {parts.add(
      "RotaryEmbedding", {parts.input(Tokens), parts.input(Cosines), parts.input(Sines), positions},
      {{"num_heads", heads},
       {"interleaved", parts.attributes().integer("interleaved", 0)},
       {"rotary_embedding_dim", parts.attributes().integer("rotary_embedding_dim", 0)}})};
}

}  // namespace

void register_microsoft_attention(Registry& registry) {
  registry.add_composite({kMicrosoftDomain, "Attention", 2, 7}, attention);
  registry.add_composite({kMicrosoftDomain, "MultiHeadAttention", 1, 10}, multi_head_attention);
  registry.add_composite({kMicrosoftDomain, "RotaryEmbedding", 4, 4}, rotary_embedding);
}

}  // namespace kerf::ops
