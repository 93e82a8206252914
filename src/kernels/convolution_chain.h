#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "kernels/convolution.h"

namespace kerf::kernels {

/// Convolutions of which each feeds only the next. They advance together a few rows at a time, so
/// that what passes between them stays in the cache. If there are several, each is depthwise or of
/// one group.
class ConvolutionChain {
 public:
  static constexpr size_t kMostLayers = 24;

  struct Layer {
    /// From the layer's pack_filter().
    const void* filter;
    Epilogue epilogue;
  };

  struct Operands {
    const float* in;
    /// The first layer's.
    Prologue prologue;
    std::array<Layer, kMostLayers> layers;
    Pixels<float> out;
    /// As in Convolution::Operands, for the last layer.
    float* row_sums;
    std::byte* scratch;
  };

  /// The chain chooses `in_stride` for all layers but the first. Unless it `saves_memory`, it runs
  /// layers on whole images where that is faster.
  ConvolutionChain(std::vector<ConvolutionShape> shapes, size_t threads, bool saves_memory = false);

  const Convolution& layer(size_t index) const;
  size_t scratch_bytes() const;
  void run(Team& team, const Operands& operands) const;

 private:
  /// A layer that advances together with others.
  struct Link {
    ConvolutionShape shape;
    /// The most output rows that it computes at once.
    size_t step = 0;
    /// The rows of its output that are kept for the next link, and where in a member's scratch.
    size_t ring_rows = 0;
    size_t ring_offset = 0;
    std::unique_ptr<BandedConvolution> algorithm = nullptr;
  };

  class Task;

  /// Makes links of the first layers, for this many channels at a time; 0 stands for all.
  void link(std::span<const ConvolutionShape> shapes, size_t slice_channels);
  bool fits_cache() const;
  void make_algorithms();
  void run_links(Team& team, const Operands& operands) const;

  size_t threads_;
  std::vector<Link> links_;
  size_t slice_channels_ = 0;
  size_t slices_ = 1;
  /// A task is one slice of one band of an image's rows.
  size_t bands_ = 1;
  /// A member's scratch holds its progress, the rings, and then what the algorithms need.
  size_t ring_bytes_ = 0;
  size_t member_bytes_ = 0;

  /// The layers after the links, which run one at a time on whole tensors.
  std::vector<std::unique_ptr<Convolution>> separate_;
  /// For each layer but the last, its whole output's place in the scratch, if it has one.
  struct Whole {
    size_t offset = 0;
    size_t stride = 0;
  };
  std::array<Whole, kMostLayers> wholes_;
  size_t whole_bytes_ = 0;
};

}  // namespace kerf::kernels
