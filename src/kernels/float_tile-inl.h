// The tiles of a product whose sums are floats. Highway includes this once per instruction set.
#if defined(KERF_FLOAT_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERF_FLOAT_TILE_INL_H
#undef KERF_FLOAT_TILE_INL_H
#else
#define KERF_FLOAT_TILE_INL_H
#endif

#include "kernels/epilogue-inl.h"
#include "kernels/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

inline constexpr size_t kFinishedRows = 3 * kTileRows;

/// The sums of `kRows` rows by `kVectors` vectors, which live in registers.
///
/// `Arithmetic::add_products()` multiplies what the lanes hold. Unless `Arithmetic::kIsUsual`, its
/// tiles take a fifth of the code: they have no scattered rows, and finish their sums in the cache.
template <typename Arithmetic, size_t kRows, size_t kVectors>
class Tile {
 public:
  HWY_INLINE explicit Tile(size_t columns) : last_lanes_(columns - (kVectors - 1) * kLanes) {}

  /// A stride of 0 repeats one row, and null stands for zeros.
  HWY_INLINE void start_from(const float* from, size_t stride) {
    if (from) {
      for_sums(from, stride, [](Vector& sum, const float* at, size_t lanes) KERF_LAMBDA {
        sum = load(at, lanes);
      });
    } else {
      KERF_UNROLL
      for (Vector& sum : sums_) sum = splat(0);
    }
  }

  HWY_INLINE void add(const float* from, size_t stride) {
    for_sums(from, stride, [](Vector& sum, const float* at, size_t lanes) KERF_LAMBDA {
      sum = sum + load(at, lanes);
    });
  }

  HWY_INLINE void fetch(const float* from, size_t stride) {
    for_sums(from, stride,
             [](Vector&, const float* at, size_t) KERF_LAMBDA { __builtin_prefetch(at); });
  }

  HWY_INLINE void multiply(const PanelProduct& product, const float* const* pointers,
                           Prefetch& prefetch) {
    const float* line = product.panel;
    const size_t end = product.offset + product.run;
    for (size_t tap = 0; tap < product.taps; ++tap) {
      const float* rows[kRows];
      const float* const* pointer = pointers + tap;
      KERF_UNROLL
      for (size_t row = 0; row < kRows; ++row, pointer += product.pointers_per_row) {
        keep_in_register(pointer);
        rows[row] = *pointer;
      }
      const auto step = [&](size_t position) KERF_LAMBDA {
        prefetch.advance();
        Vector weights[kVectors];
        KERF_UNROLL
        for (size_t v = 0; v < kVectors; ++v) weights[v] = load(line + v * kLanes);
        KERF_UNROLL
        for (size_t i = 0; i < kRows * kVectors; ++i) {
          Arithmetic::add_products(splat(rows[i / kVectors][position]), weights[i % kVectors],
                                   sums_[i]);
        }
        line += kVectors * kLanes;
      };
      if (Arithmetic::kIsUsual && product.scatter) {
        for (size_t k = product.offset; k < end; ++k) step(product.scatter[k]);
      } else {
        for (size_t k = product.offset; k < end; ++k) step(k);
      }
    }
  }

  HWY_INLINE void activate(const Activation& activation) { activate_sums(activation, sums_); }

  HWY_INLINE void store_to(float* to, size_t stride) {
    for_sums(to, stride,
             [](Vector& sum, float* at, size_t lanes) KERF_LAMBDA { store(sum, at, lanes); });
  }

 private:
  /// Visits each sum with its place in a matrix, and the lanes that it has there. One pointer walks
  /// the rows, or the compiler would keep every place on the stack, which slows short sums.
  template <typename Float, typename Visitor>
  HWY_INLINE void for_sums(Float* matrix, size_t stride, const Visitor& visit) {
    KERF_UNROLL
    for (size_t row = 0; row < kRows; ++row, matrix += stride) {
      keep_in_register(matrix);
      KERF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        visit(sums_[row * kVectors + v], matrix + v * kLanes,
              v + 1 < kVectors ? kLanes : last_lanes_);
      }
    }
  }

  Vector sums_[kRows * kVectors];
  size_t last_lanes_;
};

/// Multiplies the rows from `begin` up to `end`, which make whole tiles.
template <typename Arithmetic, size_t kRows, size_t kVectors>
HWY_NOINLINE void multiply_rows(const PanelProduct& product, size_t begin, size_t end,
                                Prefetch prefetch) {
  const Epilogue& epilogue = product.epilogue;
  const bool finishes =
      Arithmetic::kIsUsual && product.is_last && fits_registers(epilogue.activation);
  const size_t out_stride = product.out_stride;

  for (size_t row = begin; row < end; row += kRows) {
    float* const out = product.out + row * out_stride;
    const float* const residual = finishes && epilogue.residual
                                      ? epilogue.residual + row * epilogue.residual_stride
                                      : nullptr;
    Tile<Arithmetic, kRows, kVectors> tile(product.columns);
    if (product.is_first) {
      tile.start_from(epilogue.bias, 0);
      tile.fetch(out, out_stride);
    } else {
      tile.start_from(out, out_stride);
    }
    if (residual) tile.fetch(residual, epilogue.residual_stride);
    tile.multiply(product, product.pointers + row * product.pointers_per_row, prefetch);
    if (finishes) {
      const bool adds_last = epilogue.residual_follows_activation;
      if (residual && !adds_last) tile.add(residual, epilogue.residual_stride);
      tile.activate(epilogue.activation);
      if (residual && adds_last) tile.add(residual, epilogue.residual_stride);
    }
    tile.store_to(out, out_stride);
    // A few tiles' results at a time, while they are in the first-level cache.
    if (product.is_last && !finishes &&
        (row + kRows == end || row + kRows - begin >= kFinishedRows)) {
      finish_rows(epilogue.at(begin, 0), product.out + begin * out_stride, out_stride,
                  row + kRows - begin, product.columns);
      begin = row + kRows;
    }
  }
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
