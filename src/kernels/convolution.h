#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "base/thread_pool.h"
#include "kerf/element_type.h"
#include "kerf/precision.h"
#include "kernels/activation.h"
#include "kernels/window.h"

namespace kerf::kernels {

struct ConvolutionShape {
  Window window;
  size_t in_channels;
  size_t out_channels;
  size_t groups = 1;
  /// The floats between the starts of two input pixels.
  size_t in_stride;
  /// Whether the input has its channels first, as a caller's image has. That is for one group and
  /// two dimensions.
  bool reads_planes = false;
  /// Whether Operands::prologue is applied. That is for one group, up to two dimensions, and
  /// windows of one pixel that is not padding.
  bool has_prologue = false;
  /// Float16 or BFloat16 if the filter can be had in that type, and may stay in it.
  ElementType filter_type = ElementType::Float32;
  /// BFloat16 is used where it pays.
  Precision precision = Precision::Float32;

  bool is_flat() const {
    return window.depth.input == 1 && window.depth.output == 1 && window.depth.kernel == 1;
  }
  bool is_depthwise() const {
    return is_flat() && groups == in_channels && groups == out_channels && !reads_planes &&
           !has_prologue;
  }
};

/// What a layer does to its input before it multiplies it: f(x * scale + shift).
struct Prologue {
  /// One per channel.
  const float* scale = nullptr;
  /// The floats between the scales of two images: 0 if they share them.
  size_t scale_stride = 0;
  /// One per channel, or null.
  const float* shift = nullptr;
  Activation activation = {};
};

/// One way to compute a channels-last convolution of a given shape.
class Convolution {
 public:
  struct Operands {
    const float* in;
    /// From pack_filter().
    const void* filter;
    Pixels<float> out;
    Epilogue epilogue;
    std::byte* scratch;
    Prologue prologue = {};
    /// Takes the sum of each row of output pixels, as [row, channel], unless it is null. Only a
    /// depthwise convolution has this.
    float* row_sums = nullptr;
  };

  /// The algorithm that suits the shape, for teams of up to `threads`. Which one that is does not
  /// depend on the threads.
  static std::unique_ptr<Convolution> choose(const ConvolutionShape& shape, size_t threads);

  virtual ~Convolution() = default;

  /// Names the packed filter's layout: equal names and filters give equal bytes.
  virtual std::string filter_layout() const = 0;
  /// That of the filter which it takes, and packs: the shape's, or Float32.
  virtual ElementType filter_type() const { return ElementType::Float32; }
  /// In elements.
  virtual size_t packed_filter_size() const = 0;
  /// `filter` has ONNX's order, [output channel, input channel, taps...], and any address.
  virtual void pack_filter(const void* filter, void* packed) const = 0;

  virtual size_t scratch_bytes() const = 0;
  virtual void run(Team& team, const Operands& operands) const = 0;
};

/// An algorithm that can also compute a few rows at a time, as a link of a ConvolutionChain.
class BandedConvolution : public Convolution {
 public:
  struct Band {
    /// Of output pixels, counted through the whole batch.
    size_t first_row;
    size_t rows;
    /// Of the output. A slice starts on a panel, and is at least a vector wide.
    size_t first_channel;
    size_t channels;
    /// The input has room for this many pixels, in whole rows, and then starts over.
    int64_t ring_pixels = INT64_MAX;
  };

  /// Runs on this thread, with the scratch of a team of one. The operands' `out` and `epilogue`
  /// start at the band's first pixel and channel, and a depthwise `in` at its first channel.
  virtual void run_band(const Band& band, const Operands& operands) const = 0;
};

/// Any convolution, as a matrix product over pointers to the input's pixels. Bands need one group.
std::unique_ptr<BandedConvolution> direct_convolution(const ConvolutionShape& shape,
                                                      size_t threads);

/// For a shape that is_depthwise().
std::unique_ptr<BandedConvolution> depthwise_convolution(const ConvolutionShape& shape);

/// For groups too narrow to fill a vector: runs `together` of them as one, whose filter has zeros
/// between them. An input that is not finite spoils the outputs of all those.
std::unique_ptr<Convolution> merged_groups(const ConvolutionShape& shape, size_t together,
                                           size_t threads);

/// Whether winograd_convolution() can compute the shape, and should be the faster at it.
bool winograd_pays(const ConvolutionShape& shape);

/// A 3x3 convolution with a stride of 1 or 2, in fewer multiplications. An input that
/// is not finite spoils all the 4x4 outputs of each tile that reads it.
std::unique_ptr<Convolution> winograd_convolution(const ConvolutionShape& shape, size_t threads);

}  // namespace kerf::kernels
