#include "kernels/gemm_tile.h"

#include <algorithm>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm_tile.cc"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

/// AVX-512 and 64-bit Arm have 32 vector registers, and the others 16.
constexpr size_t kTileVectors = kLanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;

VectorUnit describe_unit() {
  return {.lanes = kLanes,
          .panel_width = kTileVectors * kLanes,
          .instruction_set = kLanes == 16 ? "AVX-512" : hwy::TargetName(HWY_TARGET)};
}

/// Whether a tile applies the whole epilogue to its registers. Longer activations would be compiled
/// into every shape of tile, and are as fast when applied to the rows just written.
HWY_INLINE bool finishes_in_registers(const Epilogue& epilogue) {
  return epilogue.activation.kind == Activation::Kind::None ||
         (epilogue.activation.kind == Activation::Kind::Clamp &&
          !epilogue.residual_follows_activation);
}

/// A rolling prefetch. It is an integer since it may run past the end of an allocation.
struct Prefetch {
  uintptr_t address;
  size_t step;
};

template <size_t kRows, size_t kVectors>
HWY_NOINLINE void multiply_tile(const PanelProduct& product, size_t first_row, Prefetch prefetch) {
  const Epilogue& epilogue = product.epilogue;
  float* const out = product.out + first_row * product.out_stride;
  const size_t out_stride = product.out_stride;
  const size_t last_lanes = product.columns - (kVectors - 1) * kLanes;
  Vector sums[kRows][kVectors];
  const auto for_sums = [&](const auto& visit) KERF_LAMBDA {
    KERF_UNROLL
    for (size_t row = 0; row < kRows; ++row) {
      KERF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        visit(sums[row][v], row, v * kLanes, v + 1 < kVectors ? kLanes : last_lanes);
      }
    }
  };

  if (!product.is_first) {
    for_sums([&](Vector& sum, size_t row, size_t column, size_t lanes)
                 KERF_LAMBDA { sum = load(out + row * out_stride + column, lanes); });
  } else {
    Vector bias[kVectors];
    KERF_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      const size_t lanes = v + 1 < kVectors ? kLanes : last_lanes;
      bias[v] = epilogue.bias ? load(epilogue.bias + v * kLanes, lanes) : splat(0);
    }
    for_sums([&](Vector& sum, size_t, size_t column, size_t)
                 KERF_LAMBDA { sum = bias[column / kLanes]; });
  }

  const float* line = product.panel;
  const float* const* pointers = product.pointers + first_row * product.pointers_per_row;
  const size_t end = product.offset + product.run;
  for (size_t tap = 0; tap < product.taps; ++tap) {
    const float* rows[kRows];
    KERF_UNROLL
    for (size_t row = 0; row < kRows; ++row) {
      rows[row] = pointers[row * product.pointers_per_row + tap];
    }
    for (size_t k = product.offset; k < end; ++k, line += kVectors * kLanes) {
      __builtin_prefetch(reinterpret_cast<const void*>(prefetch.address), 0, 2);
      prefetch.address += prefetch.step;
      Vector weights[kVectors];
      KERF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) weights[v] = load(line + v * kLanes);
      for_sums([&](Vector& sum, size_t row, size_t column, size_t) KERF_LAMBDA {
        sum = hn::MulAdd(splat(rows[row][k]), weights[column / kLanes], sum);
      });
    }
  }

  if (product.is_last && finishes_in_registers(epilogue)) {
    if (epilogue.residual) {
      const float* residual = epilogue.residual + first_row * epilogue.residual_stride;
      for_sums([&](Vector& sum, size_t row, size_t column, size_t lanes) KERF_LAMBDA {
        sum = sum + load(residual + row * epilogue.residual_stride + column, lanes);
      });
    }
    if (epilogue.activation.kind == Activation::Kind::Clamp) {
      const Vector low = splat(epilogue.activation.alpha);
      const Vector high = splat(epilogue.activation.beta);
      for_sums([&](Vector& sum, size_t, size_t, size_t)
                   KERF_LAMBDA { sum = clamp(sum, low, high); });
    }
  }
  for_sums([&](Vector& sum, size_t row, size_t column, size_t lanes)
               KERF_LAMBDA { store(sum, out + row * out_stride + column, lanes); });
}

using Tile = void (*)(const PanelProduct&, size_t, Prefetch);

template <size_t kRows = kTileRows, size_t kVectors = kTileVectors>
Tile tile_for(size_t rows, size_t vectors) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return tile_for<kRows - 1, kVectors>(rows, vectors);
  }
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return tile_for<kRows, kVectors - 1>(rows, vectors);
  }
  return multiply_tile<kRows, kVectors>;
}

void multiply_tiles(const PanelProduct& product) {
  const size_t vectors = (product.columns + kLanes - 1) / kLanes;
  const size_t tiles = (product.rows + kTileRows - 1) / kTileRows;
  const size_t depth = product.taps * product.run;
  const size_t steps = std::max<size_t>(tiles * depth, 1);
  Prefetch prefetch{.address = reinterpret_cast<uintptr_t>(product.upcoming),
                    .step = std::min<size_t>((product.upcoming_bytes + steps - 1) / steps, 64)};
  const bool finishes_apart = product.is_last && !finishes_in_registers(product.epilogue);

  // Rows are spread evenly over the tiles, since a last tile of one or two would run slowly.
  const size_t short_rows = product.rows / tiles;
  const size_t long_tiles = product.rows % tiles;
  const Tile long_tile = tile_for(short_rows + 1, vectors);
  const Tile short_tile = tile_for(short_rows, vectors);
  for (size_t tile = 0, row = 0; tile < tiles; ++tile) {
    const size_t rows = short_rows + size_t{tile < long_tiles};
    (tile < long_tiles ? long_tile : short_tile)(product, row, prefetch);
    if (finishes_apart) {
      finish_rows(product.epilogue.at(row, 0), product.out + row * product.out_stride,
                  product.out_stride, rows, product.columns);
    }
    prefetch.address += prefetch.step * depth;
    row += rows;
  }
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(describe_unit);
HWY_EXPORT(multiply_tiles);

VectorUnit vector_unit() { return HWY_DYNAMIC_DISPATCH(describe_unit)(); }

void multiply_panel(const PanelProduct& product) { HWY_DYNAMIC_DISPATCH(multiply_tiles)(product); }

}  // namespace kerf::kernels
#endif
