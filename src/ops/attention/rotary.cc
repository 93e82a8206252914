#include "ops/attention/rotary.h"

#include <algorithm>
#include <cstring>

#include "ops/attention/heads.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "tensor/shape.h"

namespace kerf::ops {

Rotation::Rotation(Preparation& preparation, size_t cosines, size_t head_size, bool is_interleaved)
    : first_table_(cosines),
      head_size_(head_size),
      pairs_(preparation.shape(cosines).back()),
      positions_(static_cast<int64_t>(
          element_count(preparation.shape(cosines), 0, preparation.rank(cosines) - 1))),
      is_interleaved_(is_interleaved) {
  const size_t bytes = preparation.count(cosines) * sizeof(float);
  const Layout layout{
      .name = "rotary", .bytes = bytes, .pack = [bytes](const Tensor& source, void* out) {
        std::memcpy(out, source.data(), bytes);
      }};
  for (size_t i = 0; i < tables_.size(); ++i) {
    if (bytes > 0 && preparation.is_weight(cosines + i))
      tables_[i] = preparation.take_packed(cosines + i, layout);
  }
}

void Rotation::apply(const Buffers& buffers, const float* in, int64_t position, float* out) const {
  if (position < 0 || position >= positions_) {
    fail(ErrorCode::InvalidInput,
         "the position {} is outside the {} of its rotary tables; is the sequence too long?",
         position, positions_);
  }
  const auto row = [&](size_t table) {
    const auto* taken = tables_[table].data<float>();
    return (taken ? taken : buffers.in<float>(first_table_ + table)) + position * pairs_;
  };
  const float* cosines = row(0);
  const float* sines = row(1);
  const auto turn = [&](size_t pair, size_t first, size_t second) {
    const float x = in[first];
    const float y = in[second];
    out[first] = cosines[pair] * x - sines[pair] * y;
    out[second] = sines[pair] * x + cosines[pair] * y;
  };
  if (is_interleaved_) {
    for (size_t i = 0; i < pairs_; ++i) turn(i, 2 * i, 2 * i + 1);
  } else {
    for (size_t i = 0; i < pairs_; ++i) turn(i, i, pairs_ + i);
  }
  std::copy(in + 2 * pairs_, in + head_size_, out + 2 * pairs_);
}

namespace {

class RotaryEmbedding final : public Operator {
 public:
  explicit RotaryEmbedding(const Node& node)
      : Operator({.widens = true}),
        heads_(node.attributes.integer("num_heads", 0)),
        rotated_(node.attributes.integer("rotary_embedding_dim", 0)),
        is_interleaved_(node.attributes.flag("interleaved")) {}

  void infer(Inference& inference) const override {
    inference.output().dims = inference.dims(0);
    const Dims dims = input_dims(inference);
    const Dim rotated = rotated_ == 0 ? dims[3] : rotated_;
    const Dim pairs = floor_divide(rotated, 2);
    if (rotated_ < 0 || differ(pairs * 2, rotated) || is_negative(dims[3] - rotated)) {
      fail(ErrorCode::InvalidModel, "it must rotate an even number of a head's {} elements, not {}",
           dims[3].to_string(), rotated.to_string());
    }
    // All the sequences may share one row of positions, or of angles.
    const Dims& by_token = inference.dims(inference.has(3) ? 3 : 1);
    const Dim batch = by_token.empty() || differ(by_token[0], 1) ? dims[0] : by_token[0];
    Dims table = {batch, dims[2], pairs};
    if (inference.has(3)) table = {inference.rank(1) > 0 ? inference.dims(1)[0] : 1, pairs};
    require_dims(inference, 1, "cos_cache", table);
    require_dims(inference, 2, "sin_cache", table);
    require_dims(inference, 3, "position_ids", {batch, dims[2]});
  }

  double flops_per_output(const Operands& /*inputs*/) const override { return 3; }

  Kernel prepare(Preparation& preparation) const override {
    const Shape sizes = *to_shape(input_dims(preparation));
    const HeadLayout layout = HeadLayout::dense(sizes, preparation.rank(0) == 3);
    const Rotation rotation(preparation, 1, sizes[3], is_interleaved_);
    const size_t period = preparation.has(3) ? preparation.count(3) : rotation.positions();
    return [=](const Buffers& buffers) {
      const auto* positions = buffers.in<int64_t>(3);
      buffers.team().for_ranges(
          sizes[0] * sizes[2], 2 * sizes[1] * sizes[3], [&](size_t begin, size_t end) {
            for (size_t token = begin; token < end; ++token) {
              const auto row = static_cast<int64_t>(token % period);
              for (int64_t head = 0; head < sizes[1]; ++head) {
                const size_t start = layout.at(token / sizes[2], head, token % sizes[2]);
                rotation.apply(buffers, buffers.in<float>(0) + start,
                               positions ? positions[row] : row, buffers.out<float>() + start);
              }
            }
          });
    };
  }

 private:
  Dims input_dims(const Operands& inputs) const {
    return head_dims(inputs, 0, "input", inputs.rank(0) == 3 ? heads_ : 0);
  }

  int64_t heads_;
  /// 0 stands for the whole head.
  int64_t rotated_;
  bool is_interleaved_;
};

}  // namespace

void register_rotary(Registry& registry) { registry.add<RotaryEmbedding>("RotaryEmbedding"); }

}  // namespace kerf::ops
