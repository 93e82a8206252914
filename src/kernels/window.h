#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "base/arithmetic.h"

namespace kerf::kernels {

/// How the window of a convolution or a pooling slides along one axis.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;

  /// The input position that an output position reads at a tap. It may lie in the padding.
  int64_t source(int64_t position, int64_t tap) const {
    return position * stride + tap * dilation - pad_begin;
  }

  /// The input positions, padding included, under this many windows side by side.
  int64_t covered(int64_t windows) const {
    return (windows - 1) * stride + (kernel - 1) * dilation + 1;
  }

  bool contains(int64_t source) const { return source >= 0 && source < input; }

  struct Taps {
    int64_t begin;
    int64_t end;
  };

  /// The taps of an output position that fall on input positions from `low` up to `high`.
  Taps taps_within(int64_t position, int64_t low, int64_t high) const {
    const auto first_at_or_after = [&](int64_t bound) {
      const int64_t distance = bound - source(position, 0);
      return std::clamp<int64_t>(dilation == 1 ? distance : ceil_divide(distance, dilation), 0,
                                 kernel);
    };
    return {.begin = first_at_or_after(low), .end = first_at_or_after(high)};
  }

  /// The taps of an output position that do not fall in the padding.
  Taps real_taps(int64_t position) const { return taps_within(position, 0, input); }

  /// What an average divides by: those, or also the padding's, but none beyond that.
  int64_t counted_taps(int64_t position, bool counts_padding) const {
    const Taps taps =
        counts_padding ? taps_within(position, -pad_begin, input + pad_end) : real_taps(position);
    return taps.end - taps.begin;
  }
};

/// A window that slides over a batch of channels-last images. Those of one or two dimensions have
/// leading axes of size 1.
struct Window {
  int64_t batch = 1;
  WindowAxis depth = {};
  WindowAxis height = {};
  WindowAxis width = {};

  size_t taps() const { return static_cast<size_t>(depth.kernel * height.kernel * width.kernel); }
  /// The rows of output pixels in the whole batch.
  size_t output_rows() const { return static_cast<size_t>(batch * depth.output * height.output); }
  size_t output_pixels() const { return output_rows() * static_cast<size_t>(width.output); }

  struct Row {
    int64_t image;
    int64_t z;
    int64_t y;
  };

  Row output_row(size_t index) const {
    const auto row = static_cast<int64_t>(index);
    return {.image = row / height.output / depth.output,
            .z = row / height.output % depth.output,
            .y = row % height.output};
  }

  /// The index of the first pixel of the input row that an output row reads at a pair of taps,
  /// or -1 if that row lies in the padding.
  int64_t source_row(const Row& row, int64_t depth_tap, int64_t height_tap) const {
    const int64_t z = depth.source(row.z, depth_tap);
    const int64_t y = height.source(row.y, height_tap);
    if (!depth.contains(z) || !height.contains(y)) return -1;
    return ((row.image * depth.input + z) * height.input + y) * width.input;
  }
};

/// Calls `visit(row, x, pixels, done)` for the parts of output rows that `count` pixels cover,
/// each of `most` pixels or fewer.
template <typename Visitor>
void for_row_parts(const Window& window, size_t first, size_t count, size_t most,
                   const Visitor& visit) {
  const auto row_width = static_cast<size_t>(window.width.output);
  for (size_t done = 0; done < count;) {
    const size_t x = (first + done) % row_width;
    const size_t pixels = std::min({count - done, row_width - x, most});
    visit(window.output_row((first + done) / row_width), static_cast<int64_t>(x), pixels, done);
    done += pixels;
  }
}

/// Channels-last pixels. `stride` floats lie between the starts of two, which is more than the
/// number of channels if they are a part of a wider tensor.
template <typename Float>
struct Pixels {
  Float* data;
  size_t stride;

  Float* at(int64_t pixel) const { return data + pixel * static_cast<int64_t>(stride); }
};

}  // namespace kerf::kernels
