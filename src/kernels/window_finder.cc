#include "kernels/window_finder.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/memory.h"
#include "kernels/channel_loops.h"
#include "kernels/prefetch.h"

namespace kerf::kernels {
namespace {

/// A group's filter, for windows whose elements go tap by tap.
MatrixView filter_by_taps(const ConvolutionShape& shape) {
  const size_t taps = shape.window.taps();
  const size_t channels = shape.in_channels / shape.groups;
  return {.columns = shape.out_channels / shape.groups,
          .column_stride = channels * taps,
          .run = channels,
          .run_stride = taps,
          .taps = taps,
          .tap_stride = 1};
}

/// Any window: a pointer for each tap, and to zeros for the padding.
class TapFinder final : public WindowFinder {
 public:
  explicit TapFinder(const ConvolutionShape& shape)
      : WindowFinder(shape.window, filter_by_taps(shape), static_cast<size_t>(run_taps(shape))),
        shape_(shape),
        run_taps_(run_taps(shape)),
        zeros_(product().run * shape.groups) {}

  size_t patch_size(size_t count) const override {
    return run_taps_ > 1 ? checked_multiply(count, filter().depth()) : 0;
  }

  void find(const Input& in, size_t first, size_t count, const float** pointers,
            float* patches) const override {
    const Window& window = shape_.window;
    const Pixels<const float> image{in.data, shape_.in_stride};
    for_row_parts(
        window, first, count, count, [&](Window::Row row, int64_t x, size_t pixels, size_t done) {
          const float** tap_pointers = pointers + done * product().taps;
          for (int64_t z = 0; z < window.depth.kernel; ++z) {
            for (int64_t y = 0; y < window.height.kernel; ++y) {
              const int64_t start = window.source_row(row, z, y);
              const Pixels<const float> line{start < 0 ? nullptr : image.at(start % in.ring_pixels),
                                             image.stride};
              for (int64_t tap = 0; tap < window.width.kernel; tap += run_taps_)
                find_tap(line, window.width.source(x, tap), pixels, tap_pointers++, patches);
            }
          }
        });
  }

 private:
  /// With few channels, following a pointer per tap would cost more than the multiplying. The taps
  /// across a window then make one run, if they are adjacent.
  static int64_t run_taps(const ConvolutionShape& shape) {
    const bool joins = shape.in_channels < 16 && shape.groups == 1 &&
                       shape.in_stride == shape.in_channels && shape.window.width.dilation == 1;
    return joins ? shape.window.width.kernel : 1;
  }

  /// Writes one tap's pointer for each of `pixels` neighbours, the first of which reads `source`.
  void find_tap(Pixels<const float> line, int64_t source, size_t pixels, const float** pointer,
                float*& patches) const {
    const WindowAxis width = shape_.window.width;
    const int64_t last_start = width.input - run_taps_;
    const size_t taps = product().taps;
    for (size_t pixel = 0; pixel < pixels; ++pixel, source += width.stride, pointer += taps) {
      if (line.data && source >= 0 && source <= last_start) {
        *pointer = line.at(source);
      } else if (line.data && run_taps_ > 1) {
        // The run crosses the image's edge, so it is copied, with zeros for the padding.
        *pointer = patches;
        for (int64_t x = source; x < source + run_taps_; ++x) {
          patches =
              std::copy_n(width.contains(x) ? line.at(x) : zeros_.data(), line.stride, patches);
        }
      } else {
        *pointer = zeros_.data();
      }
    }
  }

  ConvolutionShape shape_;
  int64_t run_taps_;
  std::vector<float> zeros_;
};

/// Windows that are the input's pixels, one for one.
class PixelFinder final : public WindowFinder {
 public:
  explicit PixelFinder(const ConvolutionShape& shape)
      : WindowFinder(shape.window, filter_by_taps(shape), 1), stride_(shape.in_stride) {}

  static bool suits(const Window& window) {
    return std::ranges::all_of(std::array{window.depth, window.height, window.width},
                               [](const WindowAxis& axis) {
                                 return axis.kernel == 1 && axis.stride == 1 &&
                                        axis.pad_begin == 0 && axis.input == axis.output;
                               });
  }

  void find(const Input& in, size_t first, size_t count, const float** pointers,
            float* /*patches*/) const override {
    const auto ring = static_cast<size_t>(in.ring_pixels);
    const size_t stride = stride_;
    for (size_t i = 0, pixel = first % ring; i < count; ++i) {
      pointers[i] = in.data + pixel * stride;
      if (++pixel == ring) pixel = 0;
    }
  }

 private:
  size_t stride_;
};

/// Windows of one pixel, copied through the prologue.
class PrologueFinder final : public WindowFinder {
 public:
  PrologueFinder(const ConvolutionShape& shape, std::unique_ptr<WindowFinder> sources)
      : WindowFinder(shape.window, filter_by_taps(shape), 1),
        sources_(std::move(sources)),
        image_pixels_(static_cast<size_t>(shape.window.height.output * shape.window.width.output)),
        stride_(round_up(shape.in_channels, kAlignment / sizeof(float))) {}

  size_t patch_size(size_t count) const override { return checked_multiply(count, stride_); }

  void find(const Input& in, size_t first, size_t count, const float** pointers,
            float* patches) const override {
    sources_->find(in, first, count, pointers, nullptr);
    const Prologue& prologue = in.prologue;
    for (size_t done = 0; done < count;) {
      const size_t image = (first + done) / image_pixels_;
      const size_t pixels = std::min(count, (image + 1) * image_pixels_ - first) - done;
      scale_pixels({pointers + done, pixels}, product().run,
                   prologue.scale + image * prologue.scale_stride, prologue.shift,
                   prologue.activation, {patches + done * stride_, stride_});
      done += pixels;
    }
    for (size_t i = 0; i < count; ++i) pointers[i] = patches + i * stride_;
  }

 private:
  std::unique_ptr<WindowFinder> sources_;
  size_t image_pixels_;
  size_t stride_;
};

/// An image that has its channels first. The lines that a part of an output row reads, one for each
/// channel and row of taps, are copied with their padding. Every window is then scattered alike.
class PlaneFinder final : public WindowFinder {
 public:
  explicit PlaneFinder(const ConvolutionShape& shape)
      : WindowFinder(
            shape.window,
            MatrixView::dense(shape.in_channels * shape.window.taps(), shape.out_channels, true),
            1),
        window_(shape.window),
        channels_(static_cast<int64_t>(shape.in_channels)),
        lines_(shape.in_channels * static_cast<size_t>(window_.height.kernel)),
        part_pixels_(
            std::clamp<size_t>(static_cast<size_t>(window_.width.output), 1, kMostPartPixels)),
        pitch_(static_cast<size_t>(columns_under(part_pixels_))) {
    for (size_t line = 0; line < lines_; ++line) {
      for (int64_t tap = 0; tap < window_.width.kernel; ++tap)
        positions_.push_back(line * pitch_ + static_cast<size_t>(tap * window_.width.dilation));
    }
    scatter_runs(positions_.data());
  }

  size_t patch_size(size_t count) const override {
    if (count == 0) return 0;
    const size_t rows = count / static_cast<size_t>(window_.width.output) + 2;
    return checked_multiply((rows + count / kMostPartPixels) * lines_, pitch_);
  }

  void find(const Input& in, size_t first, size_t count, const float** pointers,
            float* patches) const override {
    const auto step = static_cast<size_t>(window_.width.stride);
    const auto copy_part = [&](Window::Row row, int64_t x, size_t pixels, size_t done) {
      copy_lines(in.data, row, window_.width.source(x, 0), columns_under(pixels), patches);
      for (size_t pixel = 0; pixel < pixels; ++pixel)
        pointers[done + pixel] = patches + pixel * step;
      patches += lines_ * pitch_;
    };
    for_row_parts(window_, first, count, part_pixels_, copy_part);
  }

 private:
  static constexpr size_t kMostPartPixels = 192;

  /// The input columns under this many windows side by side.
  int64_t columns_under(size_t pixels) const {
    return window_.width.covered(static_cast<int64_t>(pixels));
  }

  /// Copies `columns` floats of each line from `first` on, with zeros for the padding.
  void copy_lines(const float* planes, const Window::Row& row, int64_t first, int64_t columns,
                  float* out) const {
    const WindowAxis& height = window_.height;
    const int64_t width = window_.width.input;
    const int64_t begin = std::clamp<int64_t>(-first, 0, columns);
    const int64_t end = std::clamp(width - first, begin, columns);
    for (int64_t plane = row.image * channels_; plane < (row.image + 1) * channels_; ++plane) {
      for (int64_t tap = 0; tap < height.kernel; ++tap, out += pitch_) {
        const int64_t y = height.source(row.y, tap);
        const int64_t copied = height.contains(y) ? end - begin : 0;
        std::fill_n(out, begin, 0.0F);
        std::fill(out + begin + copied, out + columns, 0.0F);
        if (copied == 0) continue;
        const float* const line = planes + (plane * height.input + y) * width + (first + begin);
        std::copy_n(line, copied, out + begin);
        // The lines that the next row of windows is the first to read.
        if (tap + height.stride >= height.kernel && height.contains(y + height.stride))
          fetch(line + height.stride * width, static_cast<size_t>(copied) * sizeof(float));
      }
    }
  }

  Window window_;
  int64_t channels_;
  size_t lines_;
  size_t part_pixels_;
  size_t pitch_;
  std::vector<size_t> positions_;
};

}  // namespace

std::unique_ptr<WindowFinder> WindowFinder::choose(const ConvolutionShape& shape) {
  if (shape.reads_planes) return std::make_unique<PlaneFinder>(shape);
  std::unique_ptr<WindowFinder> finder;
  if (PixelFinder::suits(shape.window)) {
    finder = std::make_unique<PixelFinder>(shape);
  } else {
    finder = std::make_unique<TapFinder>(shape);
  }
  if (shape.has_prologue) return std::make_unique<PrologueFinder>(shape, std::move(finder));
  return finder;
}

}  // namespace kerf::kernels
