#include <algorithm>
#include <array>
#include <cmath>

#include "base/arithmetic.h"
#include "ops/quantization/code_operators.h"
#include "ops/registry.h"
#include "tensor/blockwise.h"
#include "tensor/convert.h"
#include "tensor/narrow_floats.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

constexpr size_t kScale = 1;
constexpr size_t kZeroPoint = 2;

/// Tensors of all types are computed as float32, in pieces that live on the stack.
constexpr size_t kChunk = 1024;
using Chunk = std::array<float, kChunk>;

/// Calls `visit(begin, count)` for each chunk of a tensor.
void for_chunks(Team& team, size_t count, FunctionRef<void(size_t begin, size_t count)> visit) {
  team.for_ranges(ceil_divide(count, kChunk), 4 * kChunk, [&](size_t first, size_t last) {
    for (size_t chunk = first; chunk < last; ++chunk)
      visit(chunk * kChunk, std::min(kChunk, count - chunk * kChunk));
  });
}

/// Rounds to the nearest even. Beyond 2^22 it only keeps the order, which is enough to saturate.
float round_to_even(float value) { return value + 0x1.8p23F - 0x1.8p23F; }

/// Clamps whole numbers to the range of an integer type of at most 16 bits, and writes them. NaN
/// becomes the lowest value.
void store_saturated(float* values, ElementType type, void* out, size_t count) {
  const bool is_signed = type == ElementType::Int2 || type == ElementType::Int4 ||
                         type == ElementType::Int8 || type == ElementType::Int16;
  const int32_t mask = (1 << bit_width(type)) - 1;
  const auto low = static_cast<float>(is_signed ? -(mask / 2 + 1) : 0);
  const float high = low + static_cast<float>(mask);
  fill_blockwise(values, count, [=](size_t i) {
    const float raised = values[i] > low ? values[i] : low;
    return raised < high ? raised : high;
  });
  const auto code = [=](size_t i) { return static_cast<int32_t>(values[i]) & mask; };
  if (element_size(type) == 1) {
    fill_blockwise(static_cast<uint8_t*>(out), count, code);
  } else {
    fill_blockwise(static_cast<uint16_t*>(out), count, code);
  }
}

/// Which scale and zero point each element has, in a tensor seen as [outer, length, inner].
struct Granularity {
  size_t length = 1;
  size_t inner = 1;
  /// 0 unless it is blocked.
  size_t block = 0;

  /// Writes the parameter of each of `count` elements from `begin` on.
  void spread(const float* parameters, size_t begin, size_t count, float* out) const {
    while (count > 0) {
      const Run run = run_at(begin);
      const size_t taken = std::min(run.length, count);
      if (run.repeats) {
        fill_blockwise(out, taken, [value = parameters[run.parameter]](size_t) { return value; });
      } else {
        std::copy_n(parameters + run.parameter, taken, out);
      }
      out += taken;
      begin += taken;
      count -= taken;
    }
  }

 private:
  /// Elements that have one parameter, or successive ones.
  struct Run {
    size_t parameter;
    size_t length;
    bool repeats;
  };

  Run run_at(size_t element) const {
    const size_t offset = element % inner;
    const size_t position = element / inner % length;
    if (block == 0 && inner == 1) return {position, length - position, false};
    if (block == 0) return {position, inner - offset, true};
    const size_t row = element / inner / length * ceil_divide(length, block) + position / block;
    if (inner == 1) return {row, std::min(block - position % block, length - position), true};
    return {row * inner + offset, inner - offset, false};
  }
};

/// Elements as float32, with the scale and the zero point of each.
struct Piece {
  Chunk values;
  Chunk scales;
  Chunk zero_points;
  size_t count;
};

/// With one scale for all elements, the operators are element-wise.
Traits traits_of(const Node& node) {
  const std::optional<Dims>& dims = node.input(kScale)->facts.dims;
  return {.elementwise = dims && dims->size() <= 1 && product(*dims) == 1};
}

/// The kernel between float32 and bytes with one scale, or null for any other.
template <typename From, typename To>
Kernel per_tensor_kernel(const Preparation& preparation, ElementType floats, ElementType codes,
                         void (*convert)(kernels::Pixels<const From>, const kernels::Coding&,
                                         kernels::Pixels<To>, kernels::Extent)) {
  if (floats != ElementType::Float32 || !is_byte_code(codes) ||
      preparation.type(kScale) != ElementType::Float32 || preparation.count(kScale) != 1) {
    return nullptr;
  }
  return [=, sweep = RowSweep(preparation, 1)](const Buffers& buffers) {
    const kernels::Coding coding =
        coding_of(codes, *buffers.in<float>(kScale), buffers.in<uint8_t>(kZeroPoint));
    sweep.run(buffers, [&](const RowSweep::Part& part) {
      convert(part.in<From>(0), coding, part.out<To>(), part.extent);
    });
  };
}

/// What QuantizeLinear and DequantizeLinear share.
class LinearOperator : public Operator {
 public:
  explicit LinearOperator(const Node& node)
      : Operator(traits_of(node)),
        axis_(node.attributes.integer("axis", 1)),
        block_(node.attributes.integer("block_size", 0)),
        stated_type_(static_cast<ElementType>(node.attributes.integer("output_dtype", 0))) {
    if (block_ < 0) fail(ErrorCode::InvalidModel, "its block_size {} is negative", block_);
  }

 protected:
  /// Undefined if the node leaves it to its inputs.
  ElementType stated_type() const { return stated_type_; }

  void infer_shape(Inference& inference) const {
    inference.output().dims = inference[0].dims;
    const Dims& scale = inference.dims(kScale);
    const Dim count = product(scale);
    if (inference.has(kZeroPoint)) inference.require_count(kZeroPoint, count);
    if (!differ(count, 1)) return;

    Dims expected = inference.dims(0);
    const size_t axis = resolve_axis(axis_, expected.size());
    if (block_ == 0) {
      expected = Dims{expected[axis]};
    } else {
      expected[axis] = ceil_divide(expected[axis], block_);
    }
    if (!may_match(scale, expected)) {
      fail(ErrorCode::InvalidModel,
           "its scale has the shape {}, but must be one number or have the shape {}; check its "
           "axis and block_size",
           format_dims(scale), format_dims(expected));
    }
  }

  /// The kernel that calls `finish` with each piece of the input, and the place of its results.
  Kernel piecewise(Preparation& preparation, std::function<void(Piece&, void*)> finish) const {
    const size_t parameters = preparation.count(kScale);
    const size_t scratch = preparation.reserve_scratch(2 * parameters * sizeof(float));
    return [=, finish = std::move(finish), granularity = granularity_of(preparation),
            count = preparation.count(0), from = preparation.type(0),
            to = preparation.output().type, scale_type = preparation.type(kScale),
            zero_type = preparation.has(kZeroPoint)
                            ? preparation.type(kZeroPoint)
                            : ElementType::Undefined](const Buffers& buffers) {
      auto* scales = buffers.scratch<float>(scratch);
      float* zeros = scales + parameters;
      convert_elements(scale_type, buffers.in(kScale), ElementType::Float32, scales, parameters);
      if (zero_type == ElementType::Undefined) {
        std::fill_n(zeros, parameters, 0.0F);
      } else {
        convert_elements(zero_type, buffers.in(kZeroPoint), ElementType::Float32, zeros,
                         parameters);
      }
      for_chunks(buffers.team(), count, [&](size_t begin, size_t length) {
        Piece piece;
        piece.count = length;
        convert_elements(from, buffers.in(0) + begin * element_size(from), ElementType::Float32,
                         piece.values.data(), length);
        granularity.spread(scales, begin, length, piece.scales.data());
        granularity.spread(zeros, begin, length, piece.zero_points.data());
        finish(piece, buffers.out() + begin * element_size(to));
      });
    };
  }

 private:
  Granularity granularity_of(const Preparation& preparation) const {
    if (preparation.count(kScale) == 1) return {.inner = preparation.count(0)};
    const Shape shape = preparation.shape(0);
    const size_t axis = resolve_axis(axis_, shape.size());
    return {.length = static_cast<size_t>(shape[axis]),
            .inner = element_count(shape, axis + 1, shape.size()),
            .block = static_cast<size_t>(block_)};
  }

  int64_t axis_;
  int64_t block_;
  ElementType stated_type_;
};

class QuantizeLinear final : public LinearOperator {
 public:
  explicit QuantizeLinear(const Node& node)
      : LinearOperator(node),
        saturates_(node.attributes.flag("saturate", true)),
        precision_(static_cast<ElementType>(node.attributes.integer("precision", 0))) {
    if (precision_ != ElementType::Undefined && precision_ != ElementType::Float32 &&
        !is_narrow_float(precision_)) {
      fail(ErrorCode::Unsupported, "its precision is {}; use float32, float16 or bfloat16",
           to_string(precision_));
    }
    const ElementType type = stated_type();
    const bool is_quantized = is_integer(type) ? bit_width(type) <= 16
                                               : is_floating(type) && bit_width(type) <= 8 &&
                                                     type != ElementType::Float8E8M0;
    if (type != ElementType::Undefined && !is_quantized) {
      fail(ErrorCode::InvalidModel, "its output_dtype {} is no quantized type, as int8 is",
           to_string(type));
    }
  }

  void infer(Inference& inference) const override {
    ElementType& type = inference.output().type;
    if (stated_type() == ElementType::Undefined) {
      if (!inference.has(kZeroPoint)) type = ElementType::UInt8;
    } else if (type == ElementType::Undefined) {
      type = stated_type();
    } else if (type != stated_type()) {
      fail(ErrorCode::InvalidModel, "its zero point is {}, but must be {} like its output_dtype",
           to_string(type), to_string(stated_type()));
    }
    infer_shape(inference);
  }

  Kernel prepare(Preparation& preparation) const override {
    const ElementType type = preparation.output().type;
    const ElementType precision =
        precision_ == ElementType::Undefined ? preparation.type(kScale) : precision_;
    if (precision == ElementType::Float32) {
      if (Kernel kernel =
              per_tensor_kernel(preparation, preparation.type(0), type, kernels::quantize))
        return kernel;
    }
    return piecewise(preparation, [=, saturates = saturates_](Piece& piece, void* out) {
      divide(piece, precision);
      float* values = piece.values.data();
      const float* zeros = piece.zero_points.data();
      if (is_integer(type)) {
        fill_blockwise(values, piece.count,
                       [=](size_t i) { return round_to_even(values[i]) + zeros[i]; });
        store_saturated(values, type, out, piece.count);
      } else {
        fill_blockwise(values, piece.count, [=](size_t i) { return values[i] + zeros[i]; });
        encode_floats(values, type, out, piece.count, {.saturates = saturates});
      }
    });
  }

 private:
  static void divide(Piece& piece, ElementType precision) {
    const auto round_to_precision = [&](Chunk& values) {
      if (!is_narrow_float(precision)) return;
      std::array<uint16_t, kChunk> narrow;
      encode_floats(values.data(), precision, narrow.data(), piece.count, {});
      decode_floats(precision, narrow.data(), values.data(), piece.count);
    };
    round_to_precision(piece.values);
    round_to_precision(piece.scales);
    fill_blockwise(piece.values.data(), piece.count,
                   [&](size_t i) { return piece.values[i] / piece.scales[i]; });
    round_to_precision(piece.values);
  }

  bool saturates_;
  ElementType precision_;
};

class DequantizeLinear final : public LinearOperator {
 public:
  using LinearOperator::LinearOperator;

  void infer(Inference& inference) const override {
    const ElementType type = inference.output().type =
        stated_type() == ElementType::Undefined ? inference.type(kScale) : stated_type();
    if (type != ElementType::Undefined && type != ElementType::Float32 && !is_narrow_float(type)) {
      fail(ErrorCode::InvalidModel,
           "its result would be {}; set its output_dtype to float32, float16 or bfloat16",
           to_string(type));
    }
    infer_shape(inference);
  }

  Kernel prepare(Preparation& preparation) const override {
    const ElementType type = preparation.output().type;
    if (Kernel kernel =
            per_tensor_kernel(preparation, type, preparation.type(0), kernels::dequantize))
      return kernel;
    return piecewise(preparation, [type](Piece& piece, void* out) {
      const bool is_direct = type == ElementType::Float32;
      float* values = is_direct ? static_cast<float*>(out) : piece.values.data();
      fill_blockwise(values, piece.count, [&](size_t i) {
        return (piece.values[i] - piece.zero_points[i]) * piece.scales[i];
      });
      if (!is_direct) encode_floats(values, type, out, piece.count, {});
    });
  }
};

class DynamicQuantizeLinear final : public Operator {
 public:
  explicit DynamicQuantizeLinear(const Node& /*node*/) {}

  void infer(Inference& inference) const override {
    inference.output(0).dims = inference[0].dims;
    inference.output(1).dims = inference.output(2).dims = Dims();
  }

  Kernel prepare(Preparation& preparation) const override {
    return
        [count = preparation.count(0), sweep = RowSweep(preparation, 1)](const Buffers& buffers) {
          const auto [low, high] = kernels::range_with_zero(buffers.in<float>(0), count);
          const float scale = low == high ? 1 : (high - low) / 255;
          const auto zero =
              static_cast<uint8_t>(round_to_even(std::fmin(std::fmax(-low / scale, 0.0F), 255.0F)));
          *buffers.out<float>(1) = scale;
          *buffers.out<uint8_t>(2) = zero;
          sweep.run(buffers, [&](const RowSweep::Part& part) {
            kernels::quantize(part.in<float>(0), {.scale = scale, .zero = zero},
                              part.out<uint8_t>(), part.extent);
          });
        };
  }
};

}  // namespace

void register_linear_quantization(Registry& registry) {
  registry.add<QuantizeLinear>("QuantizeLinear");
  registry.add<DequantizeLinear>("DequantizeLinear");
  registry.add<DynamicQuantizeLinear>("DynamicQuantizeLinear");
}

}  // namespace kerf::ops
