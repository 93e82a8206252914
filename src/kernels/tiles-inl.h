// Cuts the product of some rows with one panel into tiles, whatever its arithmetic. Highway
// includes this once per instruction set.
#if defined(KERF_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERF_TILES_INL_H
#undef KERF_TILES_INL_H
#else
#define KERF_TILES_INL_H
#endif

#include "kernels/gemm_tile.h"
#include "kernels/prefetch.h"
#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

/// Three quarters of the registers hold sums.
inline constexpr size_t kTileVectors = kRegisters * 3 / 4 / kTileRows;

/// One vector of columns needs eight rows to keep both multiply-add units busy.
constexpr size_t most_tile_rows(size_t vectors) { return vectors == 1 ? 8 : kTileRows; }

template <typename Tiles, size_t kVectors, size_t kRows = most_tile_rows(kVectors),
          typename Product>
HWY_INLINE void multiply_in_tiles_of(size_t rows, const Product& product, size_t begin, size_t end,
                                     Prefetch prefetch) {
  if (rows == kRows) {
    Tiles::template multiply<kRows, kVectors>(product, begin, end, prefetch);
  } else if constexpr (kRows > 1) {
    multiply_in_tiles_of<Tiles, kVectors, kRows - 1>(rows, product, begin, end, prefetch);
  }
}

/// Calls `Tiles::multiply<kRows, kVectors>(product, begin, end, prefetch)` for ranges of rows that
/// make whole tiles. Each tile advances the prefetch `steps` times.
template <typename Tiles, size_t kVectors = kTileVectors, typename Product>
HWY_INLINE void multiply_in_tiles(const Product& product, size_t steps) {
  if constexpr (kVectors > 1) {
    if (product.columns <= (kVectors - 1) * kLanes) {
      multiply_in_tiles<Tiles, kVectors - 1>(product, steps);
      return;
    }
  }
  const size_t tiles = (product.rows + most_tile_rows(kVectors) - 1) / most_tile_rows(kVectors);
  Prefetch prefetch = Prefetch::over(product.upcoming, product.upcoming_bytes, tiles * steps);

  // Rows are spread evenly over the tiles, since a last tile of one or two would run slowly.
  const size_t short_rows = product.rows / tiles;
  const size_t long_tiles = product.rows % tiles;
  const size_t middle = long_tiles * (short_rows + 1);
  if (middle > 0)
    multiply_in_tiles_of<Tiles, kVectors>(short_rows + 1, product, 0, middle, prefetch);
  prefetch.address += prefetch.step * steps * long_tiles;
  multiply_in_tiles_of<Tiles, kVectors>(short_rows, product, middle, product.rows, prefetch);
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
