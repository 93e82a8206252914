#pragma once

#include <vector>

#include "ops/linear/fusable.h"
#include "ops/spatial/convolution_geometry.h"

namespace kerf::ops {

/// A float32 convolution of a channels-last image, with all that a provider has fused into it.
///
/// Its inputs are a FusableLayer's, which belong to the last layer, then the prologue's, and then
/// the weights and the bias of each layer before the last.
class ConvolutionLayers final : public FusableLayer {
 public:
  /// A factor for each channel, or for each image and channel.
  static constexpr size_t kScale = 4;
  static constexpr size_t kShift = 5;
  static constexpr size_t kEarlierLayers = 6;

  struct Layer {
    ConvolutionGeometry geometry;
    Fusion fusion = {};
  };

  struct Parts {
    /// What a kernels::ConvolutionChain takes.
    std::vector<Layer> layers;
    /// First only for a first layer of one group and two dimensions.
    ChannelOrder input_order = ChannelOrder::Last;
    /// It follows the scale and the shift, which only a first layer that is pointwise may have.
    kernels::Activation prologue_activation = {};
    /// Whether a second output has the mean of each image and channel of the first. The last layer
    /// must be depthwise.
    bool has_means = false;
    /// Whether the layers advance in bands even where that is slower.
    bool saves_memory = false;
  };

  explicit ConvolutionLayers(Parts parts)
      : FusableLayer({.strided = parts.input_order == ChannelOrder::Last ? InputSet{0, kResidual}
                                                                         : InputSet{kResidual},
                      .strided_output = !parts.has_means},
                     parts.layers.back().fusion),
        parts_(std::move(parts)) {}

  const Parts& parts() const { return parts_; }
  /// The input that has a layer's weights. Its bias is the next.
  size_t weights_of(size_t layer) const {
    return layer + 1 == parts_.layers.size() ? 1 : kEarlierLayers + 2 * layer;
  }

  OperatorPtr with(const Fusion& fusion) const override;
  void infer(Inference& inference) const override;
  double flops_per_output(const Operands& inputs) const override;
  Kernel prepare(Preparation& preparation) const override;

 private:
  /// Calls `visit(index, operands, order)` with each layer's image and weights, and the order of
  /// that image. Returns the sizes of the last one's result.
  template <typename Visitor>
  Dims for_layers(const Operands& inputs, const Visitor& visit) const;

  Parts parts_;
};

}  // namespace kerf::ops
