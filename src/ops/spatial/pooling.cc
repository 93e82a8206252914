#include "kernels/pooling.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "ops/quantization/code_operators.h"
#include "ops/registry.h"
#include "ops/spatial/channels_last.h"
#include "ops/spatial/sliding_window.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

using kernels::Pooling;

/// The plain kernel of a channels-first pooling. It calls `pool(buffers, first, position, index)`,
/// where `first` is the index of the input plane's first element, and `index` that of the result.
template <typename Function>
Kernel plain_kernel(const Preparation& preparation, const kernels::Window& window, Function pool) {
  return [=, count = element_count(preparation.output().shape)](const Buffers& buffers) {
    const int64_t positions = output_plane(window);
    buffers.team().for_ranges(count, 4 * window.taps(), [&](size_t begin, size_t end) {
      for (auto i = static_cast<int64_t>(begin); std::cmp_less(i, end); ++i)
        pool(buffers, i / positions * input_plane(window), i % positions, i);
    });
  };
}

int64_t to_column_major(const kernels::Window& window, int64_t pixel) {
  const auto& [batch, depth, height, width] = window;
  const int64_t row = pixel / width.input;
  return (pixel % width.input * height.input + row % height.input) * depth.input +
         row / height.input;
}

/// The first of equal maxima wins, and any number beats NaN. A window that is all padding has the
/// index -1.
template <typename T>
Kernel maximum_kernel(const Preparation& preparation, const kernels::Window& window,
                      bool is_column_major) {
  return plain_kernel(
      preparation, window,
      [=](const Buffers& buffers, int64_t first, int64_t position, int64_t index) {
        const T* in = buffers.in<T>(0) + first;
        int64_t best = -1;
        for_each_tap(window, position, [&](int64_t, int64_t pixel) {
          if (best < 0 || in[pixel] > in[best] || std::isnan(in[best])) best = pixel;
        });
        buffers.out<T>()[index] = best < 0 ? std::numeric_limits<T>::lowest() : in[best];
        if (!buffers.out(1)) return;
        buffers.out<int64_t>(1)[index] =
            best < 0 ? -1 : first + (is_column_major ? to_column_major(window, best) : best);
      });
}

/// The taps at a position that fall on the image or its padding, as opposed to beyond both.
int64_t padded_taps(const kernels::Window& window, int64_t position) {
  int64_t count = 1;
  for (const kernels::WindowAxis* axis : {&window.width, &window.height, &window.depth}) {
    count *= axis->counted_taps(position % axis->output, true);
    position /= axis->output;
  }
  return count;
}

Kernel float64_average_kernel(const Preparation& preparation, const kernels::Window& window,
                              bool counts_padding) {
  return plain_kernel(preparation, window,
                      [=](const Buffers& buffers, int64_t first, int64_t position, int64_t index) {
                        double sum = 0;
                        int64_t count = 0;
                        for_each_tap(window, position, [&](int64_t, int64_t pixel) {
                          sum += buffers.in<double>(0)[first + pixel];
                          ++count;
                        });
                        if (counts_padding) count = padded_taps(window, position);
                        buffers.out<double>()[index] =
                            sum / static_cast<double>(std::max<int64_t>(count, 1));
                      });
}

/// Pools channels-last pixels of float32, or takes the maximum of 8-bit codes.
struct Pooler {
  Pooling pooling;
  ElementType type;
  size_t channels;

  template <typename Bytes>
  struct Image {
    Bytes* data;
    /// In elements.
    size_t stride;

    template <typename T>
    kernels::Pixels<T> as() const {
      return {static_cast<T*>(data), stride};
    }
  };

  void run(Team& team, const kernels::Window& window, Image<const void> in, Image<void> out) const {
    const size_t row_cost = static_cast<size_t>(window.width.output) * channels *
                            element_size(type) * window.taps() / 8;
    team.for_ranges(window.output_rows(), row_cost, [&](size_t begin, size_t end) {
      for (size_t row = begin; row < end; ++row) {
        if (type == ElementType::Float32) {
          kernels::pool_row(pooling, window, channels, in.as<const float>(), out.as<float>(), row);
        } else {
          kernels::pool_code_row(window, channels, flip_of(type), in.as<const uint8_t>(),
                                 out.as<uint8_t>(), row);
        }
      }
    });
  }
};

Kernel channels_last_kernel(Preparation& preparation, Pooling pooling,
                            const kernels::Window& window) {
  const auto channels = static_cast<size_t>(preparation.output().shape.back());
  const size_t in_stride = preparation.row_stride(0);
  const size_t out_stride = preparation.output().row_stride;
  const Pooler pooler{pooling, preparation.type(0), channels};
  constexpr int64_t kLeastSeparatedKernel = 5;
  if (std::min(window.height.kernel / window.height.stride,
               window.width.kernel / window.width.stride) < kLeastSeparatedKernel) {
    return [=](const Buffers& buffers) {
      pooler.run(buffers.team(), window, {buffers.in(0), in_stride}, {buffers.out(), out_stride});
    };
  }
  // Large windows that overlap, as in spatial pyramids, are pooled across and then down.
  const auto unchanged = [](int64_t size) { return kernels::WindowAxis{size, size}; };
  const kernels::Window across{window.batch, unchanged(window.depth.input),
                               unchanged(window.height.input), window.width};
  const kernels::Window down{window.batch, window.depth, window.height,
                             unchanged(window.width.output)};
  const size_t scratch = preparation.reserve_scratch(
      checked_multiply(across.output_pixels(), channels * element_size(pooler.type)));
  return [=](const Buffers& buffers) {
    std::byte* const lines = buffers.scratch(scratch);
    pooler.run(buffers.team(), across, {buffers.in(0), in_stride}, {lines, channels});
    pooler.run(buffers.team(), down, {lines, channels}, {buffers.out(), out_stride});
  };
}

class Pool final : public Operator {
 public:
  Pool(const Node& node, ChannelOrder order)
      : Pool(SlidingWindow(node.attributes), pooling_of(node), order) {
    is_column_major_ = node.attributes.flag("storage_order");
  }

  Pool(SlidingWindow window, Pooling pooling, ChannelOrder order)
      : Operator(order == ChannelOrder::Last ? Traits{.strided = {0}, .strided_output = true}
                                             : Traits{.widens = true}),
        window_(std::move(window)),
        pooling_(pooling),
        order_(order) {}

  void infer(Inference& inference) const override {
    inference.output().type = inference.type(0);
    ImageDims image = ImageDims::of(inference.dims(0), order_);
    image.space = window_.output_space(image.space, window_.kernel_shape());
    for (size_t i = 0; i < inference.output_count(); ++i)
      inference.output(i).dims = image.joined(order_);
  }

  double flops_per_output(const Operands& /*inputs*/) const override {
    return static_cast<double>(element_count(window_.kernel_shape()));
  }

  Kernel prepare(Preparation& preparation) const override {
    const ImageDims image = ImageDims::of(preparation.dims(0), order_);
    const kernels::Window window = window_.resolve(image, window_.kernel_shape());
    if (order_ == ChannelOrder::Last) return channels_last_kernel(preparation, pooling_, window);
    if (preparation.type(0) != ElementType::Float32 || preparation.has_output(1)) {
      if (pooling_ != Pooling::Maximum)
        return float64_average_kernel(preparation, window, pooling_ == Pooling::AverageWithPadding);
      return visit_among<float, double, int8_t, uint8_t>(preparation.type(0), [&]<typename T>(T) {
        return maximum_kernel<T>(preparation, window, is_column_major_);
      });
    }
    return prepare_transposed(Pool(window_, pooling_, ChannelOrder::Last), preparation);
  }

 private:
  static Pooling pooling_of(const Node& node) {
    if (node.is("MaxPool")) return Pooling::Maximum;
    return node.attributes.flag("count_include_pad") ? Pooling::AverageWithPadding
                                                     : Pooling::Average;
  }

  SlidingWindow window_;
  Pooling pooling_;
  ChannelOrder order_;
  bool is_column_major_ = false;
};

class LpPool final : public Operator {
 public:
  explicit LpPool(const Node& node)
      : Operator({.widens = true}),
        window_(node.attributes),
        power_(static_cast<double>(node.attributes.integer("p", 2))) {
    if (power_ < 1) fail(ErrorCode::InvalidModel, "its p is {}, but must be positive", power_);
  }

  void infer(Inference& inference) const override {
    ImageDims image = ImageDims::of(inference.dims(0), ChannelOrder::First);
    image.space = window_.output_space(image.space, window_.kernel_shape());
    inference.output().dims = image.joined(ChannelOrder::First);
  }

  Kernel prepare(Preparation& preparation) const override {
    const kernels::Window window = window_.resolve(
        ImageDims::of(preparation.dims(0), ChannelOrder::First), window_.kernel_shape());
    return visit_float(preparation.type(0), [&]<typename T>(T) {
      return plain_kernel(preparation, window,
                          [window, power = power_](const Buffers& buffers, int64_t first,
                                                   int64_t position, int64_t index) {
                            double sum = 0;
                            for_each_tap(window, position, [&](int64_t, int64_t pixel) {
                              const double value = buffers.in<T>(0)[first + pixel];
                              sum += power == 2 ? value * value : std::pow(std::abs(value), power);
                            });
                            buffers.out<T>()[index] = static_cast<T>(
                                power == 2 ? std::sqrt(sum) : std::pow(sum, 1 / power));
                          });
    });
  }

 private:
  SlidingWindow window_;
  double power_;
};

class MaxUnpool final : public Operator {
 public:
  explicit MaxUnpool(const Node& node) : Operator({.shaping = {2}}), window_(node.attributes) {}

  void infer(Inference& inference) const override {
    const Dims& dims = inference.dims(0);
    if (dims.size() < 2) fail(ErrorCode::InvalidModel, "its input must have a batch and channels");
    inference.require_count(1, product(dims));
    if (inference.has(2)) {
      inference.require_count(2, std::ssize(dims));
      inference.output().dims = inference.sizes(2);
      return;
    }
    const Dims space = window_.spread_space({dims.begin() + 2, dims.end()}, window_.kernel_shape());
    inference.output().dims = ImageDims{dims[0], dims[1], space}.joined(ChannelOrder::First);
  }

  Kernel prepare(Preparation& preparation) const override {
    return [count = preparation.count(0), size = element_size(preparation.type(0)),
            limit = element_count(preparation.output().shape)](const Buffers& buffers) {
      std::memset(buffers.out(), 0, limit * size);
      for (size_t i = 0; i < count; ++i) {
        const int64_t index = buffers.in<int64_t>(1)[i];
        if (index < 0 || std::cmp_greater_equal(index, limit)) {
          fail(ErrorCode::InvalidInput,
               "the index {} is outside its result of {} elements; give it the shape that was "
               "pooled",
               index, limit);
        }
        std::memcpy(buffers.out() + index * size, buffers.in(0) + i * size, size);
      }
    };
  }

 private:
  SlidingWindow window_;
};

}  // namespace

OperatorPtr channels_last_pooling(const Node& node) {
  return std::make_shared<Pool>(node, ChannelOrder::Last);
}

void register_pooling(Registry& registry) {
  registry.add<Pool>("MaxPool", ChannelOrder::First);
  registry.add<Pool>("AveragePool", ChannelOrder::First);
  registry.add<LpPool>("LpPool");
  registry.add<MaxUnpool>("MaxUnpool");
}

}  // namespace kerf::ops
