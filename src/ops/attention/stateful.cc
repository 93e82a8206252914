// The layers that carry a state of fixed size from one run to the next, in place of a cache.

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "kernels/arithmetic.h"
#include "kernels/row_products.h"
#include "ops/attention/heads.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "tensor/shape.h"

namespace kerf::ops {
namespace {

void add_scaled(const float* in, float factor, float* out, size_t count) {
  for (size_t i = 0; i < count; ++i) out[i] += factor * in[i];
}

class LinearAttention final : public Operator {
 public:
  explicit LinearAttention(const Node& node)
      : Operator({.widens = true}),
        query_heads_(node.attributes.required<int64_t>("q_num_heads")),
        key_heads_(node.attributes.required<int64_t>("kv_num_heads")),
        state_heads_(node.attributes.integer("v_num_heads", 0)),
        scale_(node.attributes.real("scale", 0)) {
    require_groups(query_heads_, key_heads_);
    if (state_heads_ != 0 && query_heads_ != key_heads_)
      fail(ErrorCode::InvalidModel, "with v_num_heads, q_num_heads must equal kv_num_heads");
    if (state_heads_ == 0) state_heads_ = key_heads_;
    require_groups(state_heads_, key_heads_);
    const auto [decays, corrects] =
        node.attributes.choice<std::pair<bool, bool>>("update_rule", {{"gated_delta", {true, true}},
                                                                      {"gated", {true, false}},
                                                                      {"delta", {false, true}},
                                                                      {"linear", {false, false}}});
    if (decays != (node.input(Decay) != nullptr) || corrects != (node.input(Beta) != nullptr)) {
      fail(ErrorCode::InvalidModel, "its update rule takes {} decay and {} beta",
           decays ? "a" : "no", corrects ? "a" : "no");
    }
  }

  void infer(Inference& inference) const override {
    const ElementType state_type = inference.type(inference.has(Past) ? Past : Query);
    for (size_t i = 1; i < inference.output_count(); ++i) inference.output(i).type = state_type;
    const Dims query = head_dims(inference, Query, "query", query_heads_);
    const Dim& batch = query[0];
    const Dim& tokens = query[2];
    const Dim& key_size = query[3];
    const Dim value_size = head_dims(inference, Value, "value", state_heads_)[3];
    require_dims(inference, Query, "query", {batch, tokens, key_size * query_heads_});
    require_dims(inference, Key, "key", {batch, tokens, key_size * key_heads_});
    require_dims(inference, Value, "value", {batch, tokens, value_size * state_heads_});
    if (key_size == 0 || value_size == 0)
      fail(ErrorCode::InvalidModel, "its heads must not be empty");
    const Dims state = {batch, state_heads_, key_size, value_size};
    inference.output().dims = {batch, tokens, value_size * std::max(query_heads_, state_heads_)};
    inference.output(1).dims = state;
    if (inference.output_count() > 2)
      inference.output(2).dims = {batch, tokens, state_heads_, key_size, value_size};

    require_dims(inference, Past, "past_state", state);
    // A gate has one element for each head, or else the other width.
    const auto require_gate = [&](Input input, std::string_view name, const Dim& other) {
      if (!inference.has(input)) return;
      const Dims& dims = inference.dims(input);
      const bool is_per_head = dims.empty() || differ(dims.back(), other);
      require_dims(inference, input, name, {batch, tokens, is_per_head ? state_heads_ : other});
    };
    require_gate(Decay, "decay", key_size * state_heads_);
    require_gate(Beta, "beta", 1);
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape query = preparation.shape(Query);
    const auto width = [&](Input input) {
      return preparation.has(input) ? static_cast<size_t>(preparation.shape(input)[2]) : 0;
    };
    Recurrence recurrence{.tokens = static_cast<size_t>(query[1]),
                          .query_heads = static_cast<size_t>(query_heads_),
                          .key_heads = static_cast<size_t>(key_heads_),
                          .state_heads = static_cast<size_t>(state_heads_),
                          .key_size = width(Query) / query_heads_,
                          .value_size = width(Value) / state_heads_,
                          .decays_per_head = width(Decay) / state_heads_,
                          .betas = width(Beta),
                          .scale = scale_};
    if (scale_ == 0) recurrence.scale = 1 / std::sqrt(static_cast<float>(recurrence.key_size));
    const size_t member_size = round_up(recurrence.key_size + recurrence.value_size, 16);
    const size_t scratch =
        preparation.reserve_scratch(preparation.threads() * member_size * sizeof(float));
    return [=](const Buffers& buffers) {
      buffers.team().for_each(query[0] * recurrence.state_heads, [&](size_t state, size_t member) {
        recurrence.run(buffers, state, buffers.scratch<float>(scratch) + member * member_size);
      });
    };
  }

 private:
  enum Input : size_t { Query, Key, Value, Past, Decay, Beta };

  /// Takes the state of one head, a matrix from keys to values, through a sequence.
  struct Recurrence {
    size_t tokens;
    size_t query_heads;
    size_t key_heads;
    size_t state_heads;
    size_t key_size;
    size_t value_size;
    size_t decays_per_head;
    size_t betas;
    float scale;

    void run(const Buffers& buffers, size_t index, float* scratch) const {
      const size_t batch = index / state_heads;
      const size_t head = index % state_heads;
      const size_t size = key_size * value_size;
      float* const state = buffers.out<float>(1) + index * size;
      if (const auto* past = buffers.in<float>(Past)) {
        std::copy_n(past + index * size, size, state);
      } else {
        std::fill_n(state, size, 0.0F);
      }
      for (size_t token = batch * tokens; token < (batch + 1) * tokens; ++token) {
        if (decays_per_head > 0) decay(buffers, token * state_heads + head, state, scratch);
        write(buffers, token, head, state, scratch);
        if (auto* states = buffers.out<float>(2))
          std::copy_n(state, size, states + (token * state_heads + head) * size);
        read(buffers, token, head, state);
      }
    }

    kernels::Rows rows_of(const float* state) const {
      return {state, value_size, key_size, value_size};
    }

    void decay(const Buffers& buffers, size_t gate, float* state, float* factors) const {
      kernels::activate({kernels::Activation::Kind::Exp},
                        buffers.in<float>(Decay) + gate * decays_per_head, factors,
                        decays_per_head);
      const size_t count = key_size * value_size / decays_per_head;
      for (size_t i = 0; i < decays_per_head; ++i, state += count)
        kernels::combine(kernels::Arithmetic::Multiply, {state}, {factors + i, true}, state, count);
    }

    void write(const Buffers& buffers, size_t token, size_t head, float* state,
               float* correction) const {
      const float* key =
          buffers.in<float>(Key) + (token * key_heads + head * key_heads / state_heads) * key_size;
      const float* value = buffers.in<float>(Value) + (token * state_heads + head) * value_size;
      if (betas > 0) {
        const float beta = buffers.in<float>(Beta)[token * betas + head % betas];
        kernels::multiply_row_by(key, rows_of(state), correction);
        for (size_t i = 0; i < value_size; ++i) correction[i] = beta * (value[i] - correction[i]);
        value = correction;
      }
      for (size_t i = 0; i < key_size; ++i)
        add_scaled(value, key[i], state + i * value_size, value_size);
    }

    void read(const Buffers& buffers, size_t token, size_t head, const float* state) const {
      const size_t heads = std::max(query_heads, state_heads);
      const size_t group = heads / state_heads;
      for (size_t reader = head * group; reader < (head + 1) * group; ++reader) {
        const size_t query = token * query_heads + reader * query_heads / heads;
        float* const out = buffers.out<float>() + (token * heads + reader) * value_size;
        kernels::multiply_row_by(buffers.in<float>(Query) + query * key_size, rows_of(state), out);
        kernels::combine(kernels::Arithmetic::Multiply, {out}, {&scale, true}, out, value_size);
      }
    }
  };

  int64_t query_heads_;
  int64_t key_heads_;
  int64_t state_heads_;
  /// 0 stands for 1 / sqrt(key size).
  float scale_;
};

class CausalConvWithState final : public Operator {
 public:
  explicit CausalConvWithState(const Node& node)
      : Operator({.widens = true}),
        dilation_(node.attributes.integer("dilation", 1)),
        has_swish_(node.attributes.choice<bool>(
            "activation", {{"none", false}, {"silu", true}, {"swish", true}})) {
    if (dilation_ < 1)
      fail(ErrorCode::InvalidModel, "its dilation must be at least 1, not {}", dilation_);
  }

  void infer(Inference& inference) const override {
    const Dims& dims = inference.dims(0);
    inference.output().dims = dims;
    if (dims.size() != 3 || inference.rank(1) != 3)
      fail(ErrorCode::InvalidModel, "its input and its weight must have 3 axes");
    const Dim& taps = inference.dims(1)[2];
    if (taps == 0) fail(ErrorCode::InvalidModel, "its weight must have at least one tap");
    const Dims state = {dims[0], dims[1], (taps - 1) * dilation_};
    require_dims(inference, 1, "weight", {dims[1], 1, taps});
    require_dims(inference, 2, "bias", {dims[1]});
    require_dims(inference, 3, "past_state", state);
    inference.output(1).dims = state;
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape shape = preparation.shape(0);
    const auto length = static_cast<size_t>(shape[2]);
    const auto taps = static_cast<size_t>(preparation.shape(1)[2]);
    const size_t history = (taps - 1) * dilation_;
    const auto convolve = [=, dilation = dilation_](const Buffers& buffers, size_t row) {
      const size_t channel = row % shape[1];
      const float* in = buffers.in<float>(0) + row * length;
      const float* past = buffers.in(3) ? buffers.in<float>(3) + row * history : nullptr;
      float* out = buffers.out<float>() + row * length;
      std::fill_n(out, length, buffers.in(2) ? buffers.in<float>(2)[channel] : 0);
      for (size_t tap = 0; tap < taps; ++tap) {
        const float weight = buffers.in<float>(1)[channel * taps + tap];
        const size_t early = std::min<size_t>(history - tap * dilation, length);
        if (past) add_scaled(past + tap * dilation, weight, out, early);
        add_scaled(in, weight, out + early, length - early);
      }
      float* present = buffers.out<float>(1) + row * history;
      const size_t kept = history - std::min(history, length);
      for (size_t i = 0; i < kept; ++i) present[i] = past ? past[length + i] : 0;
      std::copy(in + length - (history - kept), in + length, present + kept);
    };
    return [=, has_swish = has_swish_](const Buffers& buffers) {
      buffers.team().for_ranges(shape[0] * shape[1], taps * length + history,
                                [&](size_t begin, size_t end) {
                                  for (size_t row = begin; row < end; ++row) convolve(buffers, row);
                                  if (!has_swish) return;
                                  float* out = buffers.out<float>() + begin * length;
                                  kernels::activate({kernels::Activation::Kind::Swish, 1}, out, out,
                                                    (end - begin) * length);
                                });
    };
  }

 private:
  int64_t dilation_;
  bool has_swish_;
};

}  // namespace

void register_stateful(Registry& registry) {
  registry.add<LinearAttention>("LinearAttention");
  registry.add<CausalConvWithState>("CausalConvWithState");
}

}  // namespace kerf::ops
