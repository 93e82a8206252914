#include "kernels/resample.h"

#include <algorithm>

#include "base/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/resample.cc"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

void blend_tile_vectors(const Operand& in, size_t spacing, std::span<const size_t> tiles,
                        const float* weights, const Tile& out) {
  for (size_t row = 0; row < out.rows; ++row) {
    const float* const from = in.data + row * in.row_stride;
    float* const to = out.data + row * out.row_stride;
    if (tiles.size() == 2) {
      const float* const first = from + tiles[0] * spacing;
      const float* const second = from + tiles[1] * spacing;
      const Vector first_weight = splat(weights[0]);
      const Vector second_weight = splat(weights[1]);
      for_vectors(out.columns, [&](size_t i, size_t lanes) KERF_LAMBDA {
        store(hn::MulAdd(load(second + i, lanes), second_weight,
                         load(first + i, lanes) * first_weight),
              to + i, lanes);
      });
      continue;
    }
    for_vectors(out.columns, [&](size_t i, size_t lanes) KERF_LAMBDA {
      Vector total = splat(0);
      for (size_t tap = 0; tap < tiles.size(); ++tap)
        total =
            hn::MulAdd(load(from + tiles[tap] * spacing + i, lanes), splat(weights[tap]), total);
      store(total, to + i, lanes);
    });
  }
}

/// The floats at a vector of positions. If a row is enlarged, they all lie within one vector, and
/// shuffling that is many times faster than gathering them.
HWY_INLINE Vector pick(const float* row, size_t length, const int32_t* sources) {
  const hn::RebindToSigned<Floats> integers;
  const auto positions = hn::LoadU(integers, sources);
  const auto near = positions - hn::Set(integers, sources[0]);
  if (!hn::AllTrue(integers, hn::And(near, hn::Set(integers, kLanes - 1)) == near))
    return hn::GatherIndex(Floats(), row, positions);
  return hn::TableLookupLanes(load(row + sources[0], std::min(kLanes, length - sources[0])),
                              hn::IndicesFromVec(Floats(), near));
}

void sample_row_vectors(const RowSampler::Table& table, const Operand& in, size_t first,
                        const Tile& out) {
  const size_t length = table.length;
  const size_t taps = table.taps;
  const size_t tap_stride = table.tap_stride;
  const int32_t* const sources = table.sources.data() + first;
  const float* const weights = table.weights.data() + first;
  for (size_t row = 0; row < out.rows; ++row) {
    const float* const from = in.data + row * in.row_stride;
    float* const to = out.data + row * out.row_stride;
    for_vectors(out.columns, [&](size_t i, size_t lanes) KERF_LAMBDA {
      Vector total = pick(from, length, sources + i);
      if (taps > 1) total = total * load(weights + i);
      for (size_t at = i + tap_stride; at < taps * tap_stride; at += tap_stride)
        total = hn::MulAdd(pick(from, length, sources + at), load(weights + at), total);
      store(total, to + i, lanes);
    });
  }
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(blend_tile_vectors);
HWY_EXPORT(sample_row_vectors);

void blend_tiles(const Operand& in, size_t spacing, std::span<const size_t> tiles,
                 const float* weights, const Tile& out) {
  HWY_DYNAMIC_DISPATCH(blend_tile_vectors)(in, spacing, tiles, weights, out);
}

RowSampler::RowSampler(size_t length, size_t taps, std::span<const size_t> sources,
                       std::span<const float> weights) {
  const size_t positions = sources.size() / taps;
  const size_t tap_stride = positions + kAlignment / sizeof(float);
  table_ = {length, taps, tap_stride, std::vector<int32_t>(taps * tap_stride),
            std::vector<float>(taps * tap_stride)};
  for (size_t tap = 0; tap < taps; ++tap) {
    for (size_t position = 0; position < tap_stride; ++position) {
      const size_t given = std::min(position, positions - 1) * taps + tap;
      table_.sources[tap * tap_stride + position] = static_cast<int32_t>(sources[given]);
      if (taps > 1) table_.weights[tap * tap_stride + position] = weights[given];
    }
  }
}

void RowSampler::run(const Operand& in, size_t first, const Tile& out) const {
  HWY_DYNAMIC_DISPATCH(sample_row_vectors)(table_, in, first, out);
}

}  // namespace kerf::kernels
#endif
