#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "kernels/softmax.h"
#include "kernels/transpose.h"
#include "ops/lines.h"
#include "ops/registry.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

void softmax_rows(const float* in, float* out, size_t rows, size_t length, bool is_logarithm) {
  if (!is_logarithm) {
    kernels::softmax({.rows = rows, .columns = length, .row_stride = length}, in, out);
    return;
  }
  for (size_t row = 0; row < rows; ++row)
    kernels::log_softmax(in + row * length, out + row * length, length);
}

class Softmax final : public Operator {
 public:
  explicit Softmax(const Node& node)
      : Operator({.overwritable = {0}, .widens = true}),
        is_logarithm_(node.is("LogSoftmax")),
        flattens_(node.opset < 13),
        axis_(node.attributes.integer("axis", flattens_ ? 1 : -1)) {}

  void infer(Inference& inference) const override {
    resolve_axis(axis_, inference.rank(0));
    inference.output().dims = inference.dims(0);
  }

  double flops_per_output(const Operands& /*inputs*/) const override { return 5; }

  Kernel prepare(Preparation& preparation) const override {
    Lines lines(preparation.shape(0), resolve_axis(axis_, preparation.rank(0)));
    if (flattens_) lines.length *= std::exchange(lines.stride, 1);
    if (preparation.type(0) == ElementType::Float64) return float64_kernel(lines);
    if (lines.stride > 1) return column_kernel(preparation, lines);
    return [outer = lines.outer, length = lines.length,
            is_logarithm = is_logarithm_](const Buffers& buffers) {
      buffers.team().for_ranges(outer, 4 * length, [&](size_t first, size_t last) {
        softmax_rows(buffers.in<float>(0) + first * length, buffers.out<float>() + first * length,
                     last - first, length, is_logarithm);
      });
    };
  }

 private:
  /// For an axis that is not the last: a few columns at a time are turned into rows, and back.
  Kernel column_kernel(Preparation& preparation, const Lines& lines) const {
    const size_t length = lines.length;
    const size_t inner = lines.stride;
    const size_t width = std::min<size_t>(inner, 64);
    const size_t blocks = ceil_divide(inner, width);
    const size_t scratch =
        preparation.reserve_scratch(preparation.threads() * width * length * sizeof(float));
    return [=, is_logarithm = is_logarithm_](const Buffers& buffers) {
      buffers.team().for_each(lines.outer * blocks, [&](size_t block, size_t member) {
        const size_t column = block % blocks * width;
        const size_t columns = std::min(width, inner - column);
        const size_t offset = block / blocks * length * inner + column;
        float* rows = buffers.scratch<float>(scratch) + member * width * length;
        kernels::transpose_words(buffers.in<float>(0) + offset, inner, rows, length, length,
                                 columns);
        softmax_rows(rows, rows, columns, length, is_logarithm);
        kernels::transpose_words(rows, length, buffers.out<float>() + offset, inner, columns,
                                 length);
      });
    };
  }

  Kernel float64_kernel(const Lines& lines) const {
    return [=, is_logarithm = is_logarithm_](const Buffers& buffers) {
      buffers.team().for_ranges(lines.count(), 32 * lines.length, [&](size_t first, size_t last) {
        const size_t inner = lines.stride;
        const size_t end = lines.length * inner;
        for (size_t line = first; line < last; ++line) {
          const size_t offset = lines.start(line);
          const double* in = buffers.in<double>(0) + offset;
          double* out = buffers.out<double>() + offset;
          size_t peak = 0;
          for (size_t i = 0; i < end; i += inner) peak = in[i] > in[peak] ? i : peak;
          const double largest = in[peak];
          double others = 0;
          for (size_t i = 0; i < end; i += inner)
            others += std::exp(in[i] - largest) - (i == peak ? 1 : 0);
          const double logarithm = std::log1p(others);
          for (size_t i = 0; i < end; i += inner)
            out[i] = is_logarithm ? in[i] - largest - logarithm
                                  : std::exp(in[i] - largest) / (1 + others);
        }
      });
    };
  }

  bool is_logarithm_;
  /// Before opset 13, all the axes from `axis` on count as one.
  bool flattens_;
  int64_t axis_;
};

}  // namespace

void register_softmax(Registry& registry) {
  registry.add<Softmax>("Softmax");
  registry.add<Softmax>("LogSoftmax");
}

}  // namespace kerf::ops
