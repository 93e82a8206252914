#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "kernels/codes.h"
#include "kernels/convolution.h"

namespace kerf::kernels {

/// A channels-last convolution of 8-bit codes, whose sums are exact. A dense layer is one with
/// windows of a single pixel.
///
/// A result is `(sum + offset) * scale`, after the epilogue, as a float or as a code.
class IntegerConvolution {
 public:
  struct Filter {
    /// As in Coding.
    uint8_t flip = 0;
    /// Whether the output channel is the last axis, as in a MatMul, and not the first.
    bool is_transposed = false;

    /// A stored weight or zero point, as an int8.
    int8_t signed_code(uint8_t byte) const { return static_cast<int8_t>(byte ^ flip ^ kSignBit); }
  };

  /// One value for all output channels or one for each. Empty stands for what changes nothing.
  template <typename T>
  using PerChannel = std::span<const T>;

  struct Operands {
    const uint8_t* in;
    /// Its scale is not used.
    Coding in_coding;
    /// From pack_filter().
    const void* filter;
    /// As they are stored, and so not flipped.
    PerChannel<uint8_t> filter_zeros = {};
    PerChannel<int32_t> offsets = {};
    /// Their product is the scale.
    std::array<PerChannel<float>, 2> factors = {};
    Epilogue epilogue = {};

    /// The results are floats without one. Its scale is positive.
    std::optional<Coding> out_coding = {};
    /// Applied to the codes, unless it is null.
    const CodeTable* table = nullptr;
    void* out;
    size_t out_stride;
    std::byte* scratch;
  };

  /// The shape has channels, and neither planes nor a prologue.
  static std::unique_ptr<IntegerConvolution> choose(const ConvolutionShape& shape, Filter filter,
                                                    size_t threads);

  virtual ~IntegerConvolution() = default;

  /// These four are as in Convolution.
  virtual std::string filter_layout() const = 0;
  virtual size_t packed_filter_bytes() const = 0;
  virtual void pack_filter(const uint8_t* filter, void* packed) const = 0;
  virtual size_t scratch_bytes() const = 0;

  virtual void run(Team& team, const Operands& operands) const = 0;
};

/// Any shape, as a matrix product.
std::unique_ptr<IntegerConvolution> integer_products(const ConvolutionShape& shape,
                                                     IntegerConvolution::Filter filter,
                                                     size_t threads);

/// The sum of this many products of two numbers up to 255 is below 2^24, and so exact in a float.
inline constexpr size_t kMostDepthwiseTaps = 256;

/// For a shape that is_depthwise(), and has no more taps than that.
std::unique_ptr<IntegerConvolution> integer_depthwise(const ConvolutionShape& shape,
                                                      IntegerConvolution::Filter filter,
                                                      size_t threads);

}  // namespace kerf::kernels
