#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "base/thread_pool.h"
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
};

/// One way to compute a channels-last convolution of a given shape.
class Convolution {
 public:
  struct Operands {
    const float* in;
    /// From pack_filter().
    const float* filter;
    Pixels<float> out;
    Epilogue epilogue;
    std::byte* scratch;
  };

  /// The algorithm that suits the shape, for teams of up to `threads`.
  static std::unique_ptr<Convolution> choose(const ConvolutionShape& shape, size_t threads);

  virtual ~Convolution() = default;

  /// Names the packed filter's layout: equal names and filters give equal bytes.
  virtual std::string filter_layout() const = 0;
  /// In floats.
  virtual size_t packed_filter_size() const = 0;
  /// `filter` has ONNX's order, [output channel, input channel, taps...], and any address.
  virtual void pack_filter(const void* filter, float* packed) const = 0;

  virtual size_t scratch_bytes() const = 0;
  virtual void run(Team& team, const Operands& operands) const = 0;
};

/// Any convolution, as a matrix product over pointers to the input's pixels.
std::unique_ptr<Convolution> direct_convolution(const ConvolutionShape& shape, size_t threads);

/// A convolution of up to two dimensions in which every channel is a group of its own.
std::unique_ptr<Convolution> depthwise_convolution(const ConvolutionShape& shape);

}  // namespace kerf::kernels
