#include <algorithm>
#include <vector>

#include "base/memory.h"
#include "kernels/convolution.h"
#include "kernels/gemm.h"
#include "kernels/gemm_tile.h"
#include "kernels/packing.h"

namespace kerf::kernels {
namespace {

/// With so few channels, as in an image, following a pointer per tap would cost more than the
/// multiplying. The taps across a window are adjacent then, and make one run.
bool joins_taps(const ConvolutionShape& shape) {
  return shape.in_channels < 16 && shape.groups == 1 && shape.in_stride == shape.in_channels &&
         shape.window.width.dilation == 1 && shape.window.width.kernel > 1;
}

GemmShape product_shape(const ConvolutionShape& shape) {
  const size_t joined = joins_taps(shape) ? static_cast<size_t>(shape.window.width.kernel) : 1;
  return {.rows = shape.window.output_pixels(),
          .columns = shape.out_channels / shape.groups,
          .run = shape.in_channels / shape.groups * joined,
          .taps = shape.window.taps() / joined};
}

class DirectConvolution final : public Convolution {
 public:
  DirectConvolution(const ConvolutionShape& shape, size_t threads)
      : shape_(shape),
        threads_(threads),
        product_(product_shape(shape)),
        gemm_(product_, shape.groups >= threads ? 1 : threads),
        joins_taps_(joins_taps(shape)),
        zeros_(product_.run) {}

  std::string filter_layout() const override {
    return fmt::format("filter panels {} groups {}", vector_unit().panel_width, shape_.groups);
  }

  size_t packed_filter_size() const override { return shape_.groups * packed_size(group_filter()); }

  void pack_filter(const void* filter, float* packed) const override {
    const MatrixView matrix = group_filter();
    const size_t group_bytes = matrix.columns * matrix.depth() * sizeof(float);
    for (size_t group = 0; group < shape_.groups; ++group) {
      pack(matrix, static_cast<const char*>(filter) + group * group_bytes,
           packed + group * packed_size(matrix));
    }
  }

  size_t scratch_bytes() const override { return threads_ * member_bytes(); }

  void run(Team& team, const Operands& operands) const override {
    const size_t group_size = packed_size(group_filter());
    // A block's groups follow each other, since they share cache lines of input and output.
    team.for_each(gemm_.task_count() * shape_.groups, [&](size_t index, size_t member) {
      const size_t group = index % shape_.groups;
      const size_t column = group * product_.columns;
      std::byte* const scratch = operands.scratch + member * member_bytes();
      const Pixels<const float> in{operands.in + group * product_.run, shape_.in_stride};
      auto* const patches = reinterpret_cast<float*>(scratch + gemm_.scratch_bytes());
      gemm_.run_task(
          index / shape_.groups,
          [&](size_t first, size_t count, const float** pointers) {
            find_windows(in, first, count, pointers, patches);
          },
          {.packed = operands.filter + group * group_size,
           .out = operands.out.data + column,
           .out_stride = operands.out.stride,
           .epilogue = operands.epilogue.at(0, column)},
          scratch);
    });
  }

 private:
  MatrixView group_filter() const {
    const size_t taps = shape_.window.taps();
    const size_t channels = shape_.in_channels / shape_.groups;
    return {.columns = product_.columns,
            .column_stride = channels * taps,
            .run = channels,
            .run_stride = taps,
            .taps = taps,
            .tap_stride = 1};
  }

  size_t member_bytes() const {
    const size_t patches = joins_taps_ ? gemm_.block_rows() * product_.taps * product_.run : 0;
    return gemm_.scratch_bytes() + round_up(patches * sizeof(float), kAlignment);
  }

  /// Writes the pointers of `count` output pixels. The padding reads as `zeros_`.
  void find_windows(Pixels<const float> in, size_t first, size_t count, const float** pointers,
                    float* patches) const {
    const Window& window = shape_.window;
    const auto row_width = static_cast<size_t>(window.width.output);
    const int64_t taps_across = joins_taps_ ? 1 : window.width.kernel;
    for (size_t done = 0; done < count;) {
      const Window::Row row = window.output_row((first + done) / row_width);
      const size_t x = (first + done) % row_width;
      const size_t pixels = std::min(count - done, row_width - x);
      const float** tap_pointers = pointers + done * product_.taps;
      for (int64_t z = 0; z < window.depth.kernel; ++z) {
        for (int64_t y = 0; y < window.height.kernel; ++y) {
          const int64_t source_row = window.source_row(row, z, y);
          const Pixels<const float> line{source_row < 0 ? nullptr : in.at(source_row), in.stride};
          for (int64_t tap = 0; tap < taps_across; ++tap) {
            find_tap(line, window.width.source(static_cast<int64_t>(x), tap), pixels,
                     tap_pointers++, patches);
          }
        }
      }
      done += pixels;
    }
  }

  /// Writes one tap's pointer for each of `pixels` neighbours, the first of which reads `source`.
  void find_tap(Pixels<const float> line, int64_t source, size_t pixels, const float** pointer,
                float*& patches) const {
    const WindowAxis width = shape_.window.width;
    const int64_t last_start = width.input - (joins_taps_ ? width.kernel : 1);
    const size_t taps = product_.taps;
    for (size_t pixel = 0; pixel < pixels; ++pixel, source += width.stride, pointer += taps) {
      if (line.data && source >= 0 && source <= last_start) {
        *pointer = line.at(source);
      } else if (line.data && joins_taps_) {
        // The run crosses the image's edge, so it is copied, with zeros for the padding.
        *pointer = patches;
        for (int64_t x = source; x < source + width.kernel; ++x) {
          patches =
              std::copy_n(width.contains(x) ? line.at(x) : zeros_.data(), line.stride, patches);
        }
      } else {
        *pointer = zeros_.data();
      }
    }
  }

  ConvolutionShape shape_;
  size_t threads_;
  GemmShape product_;
  Gemm gemm_;
  bool joins_taps_;
  std::vector<float> zeros_;
};

}  // namespace

std::unique_ptr<Convolution> direct_convolution(const ConvolutionShape& shape, size_t threads) {
  return std::make_unique<DirectConvolution>(shape, threads);
}

}  // namespace kerf::kernels
