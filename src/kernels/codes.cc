#include "kernels/codes.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/codes.cc"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

using Integers = hn::Rebind<int32_t, Floats>;
/// A byte for each lane of a Vector, and a whole register of bytes.
using LaneBytes = hn::Rebind<uint8_t, Floats>;
using Bytes = hn::ScalableTag<uint8_t>;

template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_bytes(Tag tag, const uint8_t* from, size_t count) {
  if (HWY_LIKELY(count == hn::MaxLanes(tag))) return hn::LoadU(tag, from);
  uint8_t lanes[hn::MaxLanes(Tag())] = {};
  std::memcpy(lanes, from, std::min(count, sizeof(lanes)));
  return hn::LoadU(tag, lanes);
}

template <typename Tag>
HWY_INLINE void store_bytes(hn::Vec<Tag> bytes, Tag tag, uint8_t* to, size_t count) {
  uint8_t lanes[hn::MaxLanes(Tag())];
  const bool is_whole = count == hn::MaxLanes(tag);
  hn::StoreU(bytes, tag, HWY_LIKELY(is_whole) ? to : lanes);
  if (!is_whole) std::memcpy(to, lanes, std::min(count, sizeof(lanes)));
}

/// The bytes, flipped, as floats.
HWY_INLINE Vector load_codes(const uint8_t* from, uint8_t flip, size_t lanes) {
  const auto bytes = hn::Xor(load_bytes(LaneBytes(), from, lanes), hn::Set(LaneBytes(), flip));
  return hn::ConvertTo(Floats(), hn::PromoteTo(Integers(), bytes));
}

/// Stores the codes of numbers that count steps of a coding.
class CodeWriter {
 public:
  HWY_INLINE CodeWriter(const Coding& coding, Bounds bounds)
      : low_(splat(within_codes(bounds.low, coding))),
        high_(splat(within_codes(bounds.high, coding))),
        zero_(hn::Set(LaneBytes(), coding.zero ^ coding.flip)) {}

  HWY_INLINE void store(Vector steps, uint8_t* to, size_t lanes) const {
    // Adding this rounds, and leaves the integer in the lowest bits. Max() takes a NaN to low_.
    const Vector rounded = hn::Min(hn::Max(steps, low_), high_) + splat(0x1.8p23F);
    const auto words = hn::BitCast(hn::Rebind<uint32_t, Floats>(), rounded);
    store_bytes(hn::Add(hn::TruncateTo(LaneBytes(), words), zero_), LaneBytes(), to, lanes);
  }

 private:
  static float within_codes(float steps, const Coding& coding) {
    const auto zero = static_cast<float>(coding.zero);
    return std::clamp(steps, -zero, UINT8_MAX - zero);
  }

  Vector low_;
  Vector high_;
  hn::Vec<LaneBytes> zero_;
};

/// Calls `visit(row, column, lanes)` for the vectors that cover the extent.
template <typename Visitor>
HWY_INLINE void sweep(Extent extent, const Visitor& visit) {
  for (size_t row = 0; row < extent.rows; ++row) {
    for_vectors(extent.columns, [&](size_t column, size_t lanes) KERF_LAMBDA {
      visit(static_cast<int64_t>(row), column, lanes);
    });
  }
}

void quantize_vectors(Pixels<const float> in, const Coding& coding, Pixels<uint8_t> out,
                      Extent extent) {
  const CodeWriter writer(coding, {});
  const Vector scale = splat(coding.scale);
  sweep(extent, [=](int64_t row, size_t column, size_t lanes) KERF_LAMBDA {
    writer.store(load(in.at(row) + column, lanes) / scale, out.at(row) + column, lanes);
  });
}

void dequantize_vectors(Pixels<const uint8_t> in, const Coding& given, Pixels<float> out,
                        Extent extent) {
  sweep(extent, [=, coding = given](int64_t row, size_t column, size_t lanes) KERF_LAMBDA {
    const Vector steps = load_codes(in.at(row) + column, coding.flip, lanes) - splat(coding.zero);
    store(steps * splat(coding.scale), out.at(row) + column, lanes);
  });
}

void find_range(const float* values, size_t count, float& low, float& high) {
  Vector least = splat(0);
  Vector greatest = splat(0);
  for_vectors(count, [&](size_t offset, size_t lanes) KERF_LAMBDA {
    const Vector x = load(values + offset, lanes);
    least = hn::Min(x, least);
    greatest = hn::Max(x, greatest);
  });
  low = hn::GetLane(hn::MinOfLanes(Floats(), least));
  high = hn::GetLane(hn::MaxOfLanes(Floats(), greatest));
}

void look_up_row(const uint8_t* in, const CodeTable& table, uint8_t* out, size_t count) {
  size_t done = 0;
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  // A shuffle has 16 entries, and gives 0 for an index whose highest bit is set.
  constexpr size_t kEntries = 16;
  constexpr size_t kBytes = hn::MaxLanes(Bytes());
  for (; done + kBytes <= count; done += kBytes) {
    auto bytes = hn::LoadU(Bytes(), in + done);
    auto found = hn::Zero(Bytes());
    KERF_UNROLL
    for (size_t first = 0; first < table.size(); first += kEntries) {
      const auto index = hn::SaturatedAdd(bytes, hn::Set(Bytes(), kSignBit - kEntries));
      found = found | hn::TableLookupBytesOr0(hn::LoadDup128(Bytes(), &table[first]), index);
      bytes = bytes - hn::Set(Bytes(), kEntries);
    }
    hn::StoreU(found, Bytes(), out + done);
  }
#endif
  for (; done < count; ++done) out[done] = table[in[done]];
}

void add_vectors(const CodeSum& given, Pixels<const uint8_t> left, Pixels<const uint8_t> right,
                 Pixels<uint8_t> out, Extent extent) {
  const CodeSum sum = given;
  const float step = sum.result.scale;
  const CodeWriter writer(sum.result, {sum.bounds.low / step, sum.bounds.high / step});
  const float left_steps = sum.left.scale / step;
  const float right_steps = sum.right.scale / step;
  const Vector start = splat(-(left_steps * static_cast<float>(sum.left.zero) +
                               right_steps * static_cast<float>(sum.right.zero)));
  sweep(extent, [=](int64_t row, size_t column, size_t lanes) KERF_LAMBDA {
    const Vector a = load_codes(left.at(row) + column, sum.left.flip, lanes);
    const Vector b = load_codes(right.at(row) + column, sum.right.flip, lanes);
    writer.store(hn::MulAdd(b, splat(right_steps), hn::MulAdd(a, splat(left_steps), start)),
                 out.at(row) + column, lanes);
  });
}

/// Calls `visit(value, row, column, lanes)` with the scaled sums.
template <typename Visitor>
HWY_INLINE void for_scaled(const Sums sums, Extent extent, const Visitor& visit) {
  const auto scale = [&](const auto& sum_at) KERF_LAMBDA {
    sweep(extent, [&](int64_t row, size_t column, size_t lanes) KERF_LAMBDA {
      visit(hn::MulAdd(sum_at(static_cast<size_t>(row) * sums.stride + column),
                       load(sums.scales + column), load(sums.biases + column)),
            row, column, lanes);
    });
  };
  if (sums.are_floats) {
    scale([&](size_t at) KERF_LAMBDA { return load(static_cast<const float*>(sums.data) + at); });
  } else {
    scale([&](size_t at) KERF_LAMBDA {
      const auto* integers = static_cast<const int32_t*>(sums.data);
      return hn::ConvertTo(Floats(), hn::LoadU(Integers(), integers + at));
    });
  }
}

void scale_vectors(const Sums& sums, Pixels<float> out, Extent extent) {
  for_scaled(sums, extent, [=](Vector value, int64_t row, size_t column, size_t lanes) KERF_LAMBDA {
    store(value, out.at(row) + column, lanes);
  });
}

void requantize_vectors(const Sums& sums, const Coding& coding, Bounds bounds, Pixels<uint8_t> out,
                        Extent extent) {
  const CodeWriter writer(coding, bounds);
  for_scaled(sums, extent, [=](Vector steps, int64_t row, size_t column, size_t lanes) KERF_LAMBDA {
    writer.store(steps, out.at(row) + column, lanes);
  });
}

/// The windows of one row of output pixels.
class WindowRow {
 public:
  HWY_INLINE WindowRow(const Window& window, size_t index)
      : width_(window.width),
        row_(window.output_row(index)),
        planes_(window.depth.real_taps(row_.z)),
        lines_(window.height.real_taps(row_.y)),
        corner_(window.source_row(row_, planes_.begin, lines_.begin)),
        line_step_(window.height.dilation * width_.input),
        plane_step_(window.depth.dilation * window.height.input * width_.input) {}

  /// Calls `visit(pixel)` for the window at `x`, whose real taps across are given.
  template <typename Visitor>
  HWY_INLINE void for_pixels(int64_t x, WindowAxis::Taps taps, const Visitor& visit) const {
    for (int64_t plane = 0; plane < planes_.end - planes_.begin; ++plane) {
      for (int64_t line = 0; line < lines_.end - lines_.begin; ++line) {
        const int64_t start = corner_ + plane * plane_step_ + line * line_step_;
        for (int64_t tap = taps.begin; tap < taps.end; ++tap) visit(start + width_.source(x, tap));
      }
    }
  }

 private:
  WindowAxis width_;
  Window::Row row_;
  WindowAxis::Taps planes_;
  WindowAxis::Taps lines_;
  int64_t corner_;
  int64_t line_step_;
  int64_t plane_step_;
};

void pool_bytes(const Window& window, size_t channels, uint8_t flip, Pixels<const uint8_t> in,
                Pixels<uint8_t> out, size_t index) {
  constexpr size_t kBytes = hn::MaxLanes(Bytes());
  const WindowAxis width = window.width;
  const WindowRow windows(window, index);
  const auto mask = hn::Set(Bytes(), flip);
  for (int64_t x = 0; x < width.output; ++x) {
    const WindowAxis::Taps taps = width.real_taps(x);
    uint8_t* const pixel = out.at(static_cast<int64_t>(index) * width.output + x);
    for (size_t channel = 0; channel < channels; channel += kBytes) {
      const size_t count = std::min(kBytes, channels - channel);
      auto most = hn::Zero(Bytes());
      windows.for_pixels(x, taps, [&](int64_t source) KERF_LAMBDA {
        most = hn::Max(most, hn::Xor(load_bytes(Bytes(), in.at(source) + channel, count), mask));
      });
      store_bytes(hn::Xor(most, mask), Bytes(), pixel + channel, count);
    }
  }
}

void average_bytes(const Window& window, size_t channels, const CodeMean& given,
                   Pixels<const uint8_t> in, Pixels<uint8_t> out, size_t index) {
  // So many codes have an exact sum in a float.
  constexpr size_t kExactTerms = 1 << 16;
  const CodeMean mean = given;
  const WindowAxis width = window.width;
  const WindowRow windows(window, index);
  const Window::Row row = window.output_row(index);
  const int64_t lines = window.depth.counted_taps(row.z, mean.counts_padding) *
                        window.height.counted_taps(row.y, mean.counts_padding);
  const CodeWriter writer(mean.result, {});
  const Vector steps = splat(mean.input.scale / mean.result.scale);
  for (int64_t x = 0; x < width.output; ++x) {
    const WindowAxis::Taps taps = width.real_taps(x);
    const int64_t count = std::max<int64_t>(lines * width.counted_taps(x, mean.counts_padding), 1);
    uint8_t* const pixel = out.at(static_cast<int64_t>(index) * width.output + x);
    for (size_t channel = 0; channel < channels; channel += kLanes) {
      const size_t lanes = std::min(kLanes, channels - channel);
      Vector total = splat(0);
      Vector sum = splat(0);
      size_t terms = 0;
      windows.for_pixels(x, taps, [&](int64_t source) KERF_LAMBDA {
        sum += load_codes(in.at(source) + channel, mean.input.flip, lanes) - splat(mean.input.zero);
        if (++terms % kExactTerms > 0) return;
        total += sum;
        sum = splat(0);
      });
      writer.store((total + sum) / splat(static_cast<float>(count)) * steps, pixel + channel,
                   lanes);
    }
  }
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {
namespace {

/// One long row, if the rows of all the matrices are adjacent.
template <typename... Matrices>
Extent joined(Extent extent, const Matrices&... matrices) {
  const bool are_dense = ((matrices.stride == extent.columns) && ...);
  return are_dense ? Extent{1, extent.rows * extent.columns} : extent;
}

}  // namespace

HWY_EXPORT(quantize_vectors);
HWY_EXPORT(dequantize_vectors);
HWY_EXPORT(find_range);
HWY_EXPORT(look_up_row);
HWY_EXPORT(add_vectors);
HWY_EXPORT(scale_vectors);
HWY_EXPORT(requantize_vectors);
HWY_EXPORT(pool_bytes);
HWY_EXPORT(average_bytes);

void quantize(Pixels<const float> in, const Coding& coding, Pixels<uint8_t> out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(quantize_vectors)(in, coding, out, joined(extent, in, out));
}

void dequantize(Pixels<const uint8_t> in, const Coding& coding, Pixels<float> out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(dequantize_vectors)(in, coding, out, joined(extent, in, out));
}

std::pair<float, float> range_with_zero(const float* values, size_t count) {
  std::pair<float, float> range;
  HWY_DYNAMIC_DISPATCH(find_range)(values, count, range.first, range.second);
  return range;
}

void look_up(Pixels<const uint8_t> in, const CodeTable& table, Pixels<uint8_t> out, Extent extent) {
  const auto [rows, columns] = joined(extent, in, out);
  const auto look_up_one = HWY_DYNAMIC_DISPATCH(look_up_row);
  for (int64_t row = 0; std::cmp_less(row, rows); ++row)
    look_up_one(in.at(row), table, out.at(row), columns);
}

void add_codes(const CodeSum& sum, Pixels<const uint8_t> left, Pixels<const uint8_t> right,
               Pixels<uint8_t> out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(add_vectors)(sum, left, right, out, joined(extent, left, right, out));
}

void scale_sums(const Sums& sums, Pixels<float> out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(scale_vectors)(sums, out, extent);
}

void requantize(const Sums& sums, const Coding& coding, Bounds bounds, Pixels<uint8_t> out,
                Extent extent) {
  HWY_DYNAMIC_DISPATCH(requantize_vectors)(sums, coding, bounds, out, extent);
}

void pool_code_row(const Window& window, size_t channels, uint8_t flip, Pixels<const uint8_t> in,
                   Pixels<uint8_t> out, size_t row) {
  HWY_DYNAMIC_DISPATCH(pool_bytes)(window, channels, flip, in, out, row);
}

void average_code_row(const Window& window, size_t channels, const CodeMean& mean,
                      Pixels<const uint8_t> in, Pixels<uint8_t> out, size_t row) {
  HWY_DYNAMIC_DISPATCH(average_bytes)(window, channels, mean, in, out, row);
}

}  // namespace kerf::kernels
#endif
