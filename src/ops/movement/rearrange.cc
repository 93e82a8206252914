// Operators that move blocks, windows and runs of one tensor to other places.
#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "ops/movement/copy.h"
#include "ops/movement/relayout.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"

namespace kerf::ops {
namespace {

/// DepthToSpace and SpaceToDepth: transposes of an image whose axes are split into blocks.
class MoveBlocks final : public PermutingOperator {
 public:
  explicit MoveBlocks(const Node& node)
      : to_space_(node.is("DepthToSpace")),
        channels_lead_(node.attributes.choice<bool>("mode", {{"DCR", false}, {"CRD", true}})),
        block_(node.attributes.required<int64_t>("blocksize")) {
    if (block_ < 1) fail(ErrorCode::InvalidModel, "its blocksize must be positive, not {}", block_);
  }

  void infer(Inference& inference) const override {
    inference.output().dims = unknown_dims(4);
    const Dims& in = inference.dims(0);
    if (in.size() != 4) fail(ErrorCode::InvalidModel, "its input must have 4 axes");
    const auto divided = [&](size_t axis, int64_t divisor) {
      Dim quotient = floor_divide(in[axis], divisor);
      if (differ(quotient * divisor, in[axis])) {
        fail(ErrorCode::InvalidModel, "the size of axis {} must be a multiple of {}", axis,
             divisor);
      }
      return quotient;
    };
    const int64_t area = checked_multiply(block_, block_);
    inference.output().dims =
        to_space_ ? Dims{in[0], divided(1, area), in[2] * block_, in[3] * block_}
                  : Dims{in[0], in[1] * area, divided(2, block_), divided(3, block_)};
  }

  Permutation permutation(const Shape& in) const override {
    if (!to_space_) {
      return {{in[0], in[1], in[2] / block_, block_, in[3] / block_, block_},
              channels_lead_ ? Shape{0, 1, 3, 5, 2, 4} : Shape{0, 3, 5, 1, 2, 4}};
    }
    const int64_t channels = in[1] / block_ / block_;
    if (channels_lead_)
      return {{in[0], channels, block_, block_, in[2], in[3]}, {0, 1, 4, 2, 5, 3}};
    return {{in[0], block_, block_, channels, in[2], in[3]}, {0, 3, 4, 1, 5, 2}};
  }

 private:
  bool to_space_;
  /// Whether the depth is ordered by channel first, and then by the place in a block.
  bool channels_lead_;
  int64_t block_;
};

class CenterCropPad final : public Operator {
 public:
  explicit CenterCropPad(const Node& node)
      : Operator({.shaping = {1}, .unaligned = {0}}), axes_(node.attributes.find<Shape>("axes")) {}

  void infer(Inference& inference) const override {
    Dims dims = inference.dims(0);
    inference.output().dims = unknown_dims(dims.size());
    const Shape axes = axes_.value_or(all_axes(dims.size()));
    mark_axes(axes, dims.size());
    inference.require_count(1, std::ssize(axes));
    const Dims sizes = inference.sizes(1);
    for (size_t i = 0; i < axes.size(); ++i) dims[resolve_axis(axes[i], dims.size())] = sizes[i];
    inference.output().dims = dims;
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape in = preparation.shape(0);
    const Shape& out = preparation.output().shape;
    const Shape in_strides = dense_strides(in);
    const Shape out_strides = dense_strides(out);
    const size_t size = element_size(preparation.type(0));
    Shape kept(in.size());
    size_t from = 0;
    size_t to = 0;
    for (size_t axis = 0; axis < in.size(); ++axis) {
      kept[axis] = std::min(in[axis], out[axis]);
      from += (in[axis] - kept[axis]) / 2 * in_strides[axis] * size;
      to += (out[axis] - kept[axis]) / 2 * out_strides[axis] * size;
    }
    const size_t cleared = kept == out ? 0 : element_count(out) * size;
    return
        [=, is_empty = element_count(kept) == 0,
         copy = kernels::StridedCopy(kept, in_strides, out_strides, size)](const Buffers& buffers) {
          std::memset(buffers.out(), 0, cleared);
          if (!is_empty) copy.run(buffers.team(), buffers.in(0) + from, buffers.out() + to);
        };
  }

 private:
  std::optional<Shape> axes_;
};

class ReverseSequence final : public Operator {
 public:
  explicit ReverseSequence(const Node& node)
      : Operator({.unaligned = {0}}), time_axis_(node.attributes.integer("time_axis", 0)) {
    const int64_t batch_axis = node.attributes.integer("batch_axis", 1);
    if (std::min(time_axis_, batch_axis) != 0 || std::max(time_axis_, batch_axis) != 1) {
      fail(ErrorCode::InvalidModel, "of time_axis and batch_axis, one must be 0 and the other 1");
    }
  }

  void infer(Inference& inference) const override {
    const Dims& dims = inference.dims(0);
    inference.output().dims = dims;
    if (dims.size() < 2) fail(ErrorCode::InvalidModel, "its input must have at least 2 axes");
    inference.require_count(1, dims[1 - time_axis_]);
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape shape = preparation.shape(0);
    const int64_t steps = shape[time_axis_];
    const int64_t batch = shape[1 - time_axis_];
    const size_t row = element_count(shape, 2, shape.size()) * element_size(preparation.type(0));
    const size_t step_stride = time_axis_ == 0 ? batch * row : row;
    const size_t item_stride = time_axis_ == 0 ? row : steps * row;
    return [=](const Buffers& buffers) {
      buffers.team().for_ranges(batch, steps * row / 4, [&](size_t begin, size_t end) {
        for (size_t item = begin; item < end; ++item) {
          const int64_t length = buffers.in<int64_t>(1)[item];
          if (length < 0 || length > steps) {
            fail(ErrorCode::InvalidInput, "the sequence length {} must be between 0 and {}", length,
                 steps);
          }
          for (int64_t step = 0; step < steps; ++step) {
            const int64_t source = step < length ? length - 1 - step : step;
            std::memcpy(buffers.out() + item * item_stride + step * step_stride,
                        buffers.in(0) + item * item_stride + source * step_stride, row);
          }
        }
      });
    };
  }

 private:
  int64_t time_axis_;
};

}  // namespace

void register_rearrange(Registry& registry) {
  registry.add<CenterCropPad>("CenterCropPad");
  registry.add<MoveBlocks>("DepthToSpace");
  registry.add<MoveBlocks>("SpaceToDepth");
  registry.add<ReverseSequence>("ReverseSequence");
}

}  // namespace kerf::ops
