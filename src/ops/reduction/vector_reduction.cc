#include "ops/reduction/vector_reduction.h"

#include <algorithm>
#include <optional>

#include "base/arithmetic.h"
#include "kernels/activation.h"
#include "kernels/arithmetic.h"
#include "kernels/reduction.h"

namespace kerf::ops {
namespace {

/// A tensor seen as [outer, reduced, inner].
struct Block {
  size_t outer;
  size_t reduced;
  size_t inner;
};

/// That view, if the reduced axes are neighbours.
std::optional<Block> as_block(const Shape& shape, const std::vector<bool>& reduced) {
  Block block{1, 1, 1};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto size = static_cast<size_t>(shape[axis]);
    if (size == 0 || (reduced[axis] && size > 1 && block.inner > 1)) return std::nullopt;
    if (reduced[axis]) {
      block.reduced *= size;
    } else {
      (block.reduced == 1 ? block.outer : block.inner) *= size;
    }
  }
  return block;
}

/// A reduction in the terms of the kernels.
struct Fold {
  using Kind = kernels::Folding;

  Kind kind;
  /// Of a Sum.
  float scale = 1;
  bool takes_root = false;

  /// The fold that merges the results of this one.
  Fold of_results() const { return {kind == Kind::SumOfSquares ? Kind::Sum : kind}; }

  void finish(float* totals, size_t count) const {
    if (takes_root) kernels::activate({kernels::Activation::Kind::Sqrt}, totals, totals, count);
  }

  void columns(const float* in, size_t rows, size_t count, float* out) const {
    using kernels::Arithmetic;
    const kernels::Operand terms{.data = in, .row_stride = count};
    const kernels::Tile totals{.data = out, .row_stride = 0, .rows = rows, .columns = count};
    if (kind == Kind::Sum) {
      kernels::sum_columns({in, count, rows, count}, scale, out);
    } else if (kind == Kind::SumOfSquares) {
      std::fill_n(out, count, 0.0F);
      kernels::multiply_add(terms, terms, totals.operand(), totals);
    } else {
      std::copy_n(in, count, out);
      kernels::combine(kind == Kind::Maximum ? Arithmetic::Maximum : Arithmetic::Minimum,
                       totals.operand(), terms, totals);
    }
  }
};

std::optional<Fold> fold_of(Reduction reduction, int64_t order, const Block& block) {
  // The squares in a column are summed one after the other, which beyond this would cost digits.
  constexpr size_t kMostSquares = 32768;
  const bool sums_squares = block.inner == 1 || block.reduced <= kMostSquares;
  switch (reduction) {
    using enum kernels::Folding;
    case Reduction::Sum: return Fold{Sum};
    case Reduction::Mean: return Fold{Sum, 1 / static_cast<float>(block.reduced)};
    case Reduction::Minimum: return Fold{Minimum};
    case Reduction::Maximum: return Fold{Maximum};
    case Reduction::SumOfSquares:
    case Reduction::Norm:
      if (!sums_squares || order != 2) return std::nullopt;
      return Fold{.kind = SumOfSquares, .takes_root = reduction == Reduction::Norm};
    default: return std::nullopt;
  }
}

Kernel row_kernel(const Block& block, const Fold& fold) {
  return [=](const Buffers& buffers) {
    buffers.team().for_ranges(block.outer, block.reduced, [&](size_t begin, size_t end) {
      const float* in = buffers.in<float>(0) + begin * block.reduced;
      float* out = buffers.out<float>() + begin;
      kernels::fold_rows(fold.kind, {in, block.reduced, end - begin, block.reduced}, fold.scale,
                         out);
      fold.finish(out, end - begin);
    });
  };
}

/// Folds bands of rows apart, and then their results. Threads get the rows that they wrote in the
/// layer before, and the bands do not depend on their number, so neither does the result.
Kernel column_kernel(Preparation& preparation, const Block& block, const Fold& fold) {
  constexpr size_t kMostBands = 8;
  constexpr size_t kLeastBandElements = 16384;
  const size_t wanted =
      std::clamp<size_t>(block.reduced * block.inner / kLeastBandElements, 1, kMostBands);
  const size_t band_rows = ceil_divide(block.reduced, block.reduced < 4 * wanted ? 1 : wanted);
  const size_t bands = ceil_divide(block.reduced, band_rows);
  const size_t scratch = preparation.reserve_scratch(
      bands == 1 ? 0 : block.outer * bands * block.inner * sizeof(float));
  return [=](const Buffers& buffers) {
    auto* const out = buffers.out<float>();
    float* const parts = bands == 1 ? out : buffers.scratch<float>(scratch);
    buffers.team().for_ranges(
        block.outer * bands, band_rows * block.inner, [&](size_t begin, size_t end) {
          for (size_t band = begin; band < end; ++band) {
            const size_t row = band % bands * band_rows;
            fold.columns(buffers.in<float>(0) + (band / bands * block.reduced + row) * block.inner,
                         std::min(band_rows, block.reduced - row), block.inner,
                         parts + band * block.inner);
          }
        });
    for (size_t i = 0; bands > 1 && i < block.outer; ++i)
      fold.of_results().columns(parts + i * bands * block.inner, bands, block.inner,
                                out + i * block.inner);
    fold.finish(out, block.outer * block.inner);
  };
}

}  // namespace

Kernel vector_reduction(Preparation& preparation, Reduction reduction, int64_t order,
                        const std::vector<bool>& reduced) {
  const std::optional<Block> block = as_block(preparation.shape(0), reduced);
  const std::optional<Fold> fold = block ? fold_of(reduction, order, *block) : std::nullopt;
  if (!fold) return nullptr;
  return block->inner == 1 ? row_kernel(*block, *fold) : column_kernel(preparation, *block, *fold);
}

}  // namespace kerf::ops
