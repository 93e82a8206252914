#include <array>
#include <cmath>
#include <limits>

#include "passes/opset/rules.h"

namespace kerf::opset {
namespace {

/// `Contents` are what Attention calls values.
enum Input : size_t { Queries, Keys, Contents, Mask, PastKey, PastValue, Lengths };

constexpr double kHidden = -std::numeric_limits<double>::infinity();

Value* joined(Draft& draft, const Values& parts, int64_t axis) {
  return draft.add("Concat", parts, {{"axis", axis}});
}

/// The input as [batch, heads, tokens, size].
Value* by_head(Draft& draft, Input input, std::string_view heads) {
  if (draft.rank(input) != 3) return draft.input(input);
  const Shape shape = {0, 0, draft.attributes().required<int64_t>(heads), -1};
  return draft.transpose(draft.add("Reshape", {draft.input(input), draft.integers(shape)}),
                         {0, 2, 1, 3});
}

int64_t head_count(const Draft& draft, Input input, std::string_view heads) {
  const int64_t count =
      draft.rank(input) == 3 ? draft.attributes().required<int64_t>(heads) : draft.size(input, 1);
  if (count < 1) refuse("it has no heads");
  return count;
}

/// The number of keys, old and new, with one axis.
Value* key_count(Draft& draft) {
  Value* count = draft.size_of(draft.input(Keys), draft.rank(Keys) - 2);
  if (draft.input(PastKey))
    count = draft.add("Add", {count, draft.size_of(draft.input(PastKey), 2)});
  return draft.unsqueeze(count, {0});
}

bool mask_covers_keys(const Draft& draft) {
  if (!draft.input(Mask) || draft.rank(Mask) == 0) return true;
  const auto tokens = [&](Input input) {
    if (!draft.input(input)) return Dim(0);
    return draft.inputs().dims(input)[draft.from_start(-2, input)];
  };
  return draft.inputs().dims(Mask).back() == tokens(Keys) + tokens(PastKey);
}

/// From opset 24, the keys beyond the end of the mask are hidden.
Value* padded_mask(Draft& draft, Value* mask, Value* filler) {
  if (draft.node().opset < 24 || mask_covers_keys(draft)) return mask;
  Value* missing = draft.add("Sub", {key_count(draft), draft.size_of(mask, draft.rank(Mask) - 1)});
  Value* pads = joined(draft, {draft.integers(Shape(2 * draft.rank(Mask) - 1, 0)), missing}, 0);
  return draft.add("Pad", {mask, pads, filler});
}

/// Before opset 24, a mask for one key stands for all of them.
Values mask_up(Draft& draft) {
  if (!mask_covers_keys(draft))
    draft.set_input(Mask, draft.add("Expand", {draft.input(Mask), key_count(draft)}));
  return draft.emit();
}

Values mask_down(Draft& draft) {
  if (!mask_covers_keys(draft)) {
    Value* mask = draft.input(Mask);
    const double filler = draft.type(Mask) == ElementType::Bool ? 0 : kHidden;
    draft.set_input(Mask, padded_mask(draft, mask, draft.number(filler, mask)));
  }
  return draft.emit();
}

/// What is added to the scores for the mask, the lengths and the window. Null if nothing is.
Value* attention_bias(Draft& draft, Value* queries, Value* keys) {
  Value* bias = nullptr;
  if (Value* mask = draft.input(Mask)) {
    bias =
        draft.type(Mask) == ElementType::Bool
            ? draft.add("Where", {mask, draft.number(0, queries), draft.number(kHidden, queries)})
            : draft.add("CastLike", {mask, queries});
    bias = padded_mask(draft, bias, draft.number(kHidden, queries));
  }
  const auto hide = [&](const char* test, Value* value, Value* limit) {
    bias = draft.add("Where", {draft.add(test, {value, limit}), draft.number(kHidden, queries),
                               bias ? bias : draft.number(0, queries)});
  };

  Value* key_positions = draft.positions_on(keys, 2);
  Value* query_positions = draft.unsqueeze(draft.positions_on(queries, 2), {1});
  if (draft.input(Lengths)) {
    Value* lengths = draft.unsqueeze(draft.input(Lengths), {1, 2, 3});
    hide("GreaterOrEqual", key_positions, lengths);
    Value* first = draft.add("Sub", {lengths, draft.size_of(queries, 2)});
    query_positions = draft.add("Add", {query_positions, first});
  } else if (draft.input(PastKey)) {
    query_positions = draft.add("Add", {query_positions, draft.size_of(draft.input(PastKey), 2)});
  }
  Value* distances = draft.add("Sub", {key_positions, query_positions});
  const Attributes& attributes = draft.attributes();
  const int64_t left = attributes.integer("left_window_size", -1);
  const int64_t right =
      attributes.flag("is_causal") ? 0 : attributes.integer("right_window_size", -1);
  if (left >= 0) hide("Less", distances, draft.integer(-left));
  if (right >= 0) hide("Greater", distances, draft.integer(right));
  return bias;
}

Values attention(Draft& draft) {
  const Attributes& attributes = draft.attributes();
  const int64_t heads = head_count(draft, Queries, "q_num_heads");
  const int64_t shared_heads = head_count(draft, Keys, "kv_num_heads");
  if (heads % shared_heads != 0) refuse("its queries' heads are no multiple of its keys'");
  // Computed in the type of the queries, and at least in float32.
  const ElementType type =
      draft.type(Queries) == ElementType::Float64 ? ElementType::Float64 : ElementType::Float32;
  const auto with_past = [&](Input input, Input past) {
    Value* fresh = by_head(draft, input, "kv_num_heads");
    return draft.input(past) ? joined(draft, {draft.input(past), fresh}, 2) : fresh;
  };
  const auto for_each_head = [&](Value* shared) {
    Shape sources = count_up(0, heads);
    for (int64_t& head : sources) head /= heads / shared_heads;
    return draft.cast(heads == shared_heads ? shared : draft.gather(shared, sources, 1), type);
  };
  Value* keys = with_past(Keys, PastKey);
  Value* values = with_past(Contents, PastValue);
  Value* queries = draft.cast(by_head(draft, Queries, "q_num_heads"), type);

  std::optional<double> scale = attributes.find<float>("scale");
  if (!scale) {
    const int64_t size = draft.size(Queries, -1) / (draft.rank(Queries) == 3 ? heads : 1);
    scale = 1 / std::sqrt(static_cast<double>(size));
  }
  // The scores at each stage that `qk_matmul_output_mode` can ask for.
  Values stages;
  Value* scores =
      draft.add("MatMul", {queries, draft.transpose(for_each_head(keys), {0, 1, 3, 2})});
  stages.push_back(scores = draft.add("Mul", {scores, draft.number(*scale, scores)}));
  if (const float softcap = attributes.real("softcap", 0); softcap > 0) {
    Value* cap = draft.number(softcap, scores);
    scores = draft.add("Mul", {draft.add("Tanh", {draft.add("Div", {scores, cap})}), cap});
  }
  stages.push_back(scores);
  Value* bias = attention_bias(draft, queries, keys);
  stages.push_back(scores = bias ? draft.add("Add", {scores, bias}) : scores);
  Value* weights = draft.add("Softmax", {scores});
  if (draft.input(Mask) || draft.input(Lengths) ||
      attributes.integer("left_window_size", -1) >= 0) {
    // A query that sees no key gets zeros.
    Value* largest = draft.add("ReduceMax", {bias, draft.integers({-1})});
    Value* is_blind = draft.add("Equal", {largest, draft.number(kHidden, scores)});
    weights = draft.add("Where", {is_blind, draft.number(0, scores), weights});
  }
  stages.push_back(weights);

  Value* result = draft.add("MatMul", {weights, for_each_head(values)});
  if (draft.rank(Queries) == 3) {
    result =
        draft.add("Reshape", {draft.transpose(result, {0, 2, 1, 3}), draft.integers({0, 0, -1})});
  }
  const int64_t stage = attributes.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage >= std::ssize(stages)) refuse("its qk_matmul_output_mode is {}", stage);
  return {draft.narrowed(result, Queries), keys, values, draft.narrowed(stages[stage], Queries)};
}

Values rotary_embedding(Draft& draft) {
  const bool is_joined = draft.rank(0) == 3;
  const int64_t heads = is_joined ? head_count(draft, Queries, "num_heads") : 1;
  const int64_t size = draft.size(0, -1) / heads;
  const int64_t given = draft.attributes().integer("rotary_embedding_dim", 0);
  const int64_t pairs = (given == 0 ? size : given) / 2;
  if (pairs < 1 || 2 * pairs > size) refuse("it rotates {} elements of {}", 2 * pairs, size);

  Value* x = draft.widened(0);
  if (is_joined) x = draft.add("Reshape", {x, draft.integers({0, 0, heads, size})});
  const auto table = [&](size_t input) {
    Value* rows = draft.input(input);
    if (draft.input(3)) rows = draft.add("Gather", {rows, draft.input(3)});
    return draft.unsqueeze(draft.add("CastLike", {rows, x}), {is_joined ? 2 : 1});
  };
  const auto part = [&](int64_t start, int64_t end, int64_t step) {
    return draft.add("Slice", {x, draft.integers({start}), draft.integers({end}),
                               draft.integers({3}), draft.integers({step})});
  };
  const bool is_interleaved = draft.attributes().flag("interleaved");
  Value* cosines = table(1);
  Value* sines = table(2);
  Value* first = is_interleaved ? part(0, 2 * pairs, 2) : part(0, pairs, 1);
  Value* second = is_interleaved ? part(1, 2 * pairs, 2) : part(pairs, 2 * pairs, 1);
  const auto times = [&](Value* a, Value* b) { return draft.add("Mul", {a, b}); };
  Value* result = joined(draft,
                         {draft.add("Sub", {times(cosines, first), times(sines, second)}),
                          draft.add("Add", {times(sines, first), times(cosines, second)})},
                         3);
  if (is_interleaved) {
    Shape order = count_up(0, 2 * pairs);
    for (int64_t& index : order) index = index % 2 * pairs + index / 2;
    result = draft.gather(result, order, 3);
  }
  if (2 * pairs < size) result = joined(draft, {result, part(2 * pairs, size, 1)}, 3);
  if (is_joined) result = draft.add("Reshape", {result, draft.integers({0, 0, heads * size})});
  return {draft.narrowed(result, 0)};
}

constexpr auto kAttentionSteps = std::to_array<Step>({{"Attention", 24, mask_up, mask_down}});

constexpr auto kAttentionDecompositions = std::to_array<Decomposition>({
    {"Attention", 23, attention},
    {"RotaryEmbedding", 23, rotary_embedding},
});

}  // namespace

std::span<const Step> attention_steps() { return kAttentionSteps; }
std::span<const Decomposition> attention_decompositions() { return kAttentionDecompositions; }

}  // namespace kerf::opset
