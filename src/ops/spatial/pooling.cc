#include "kernels/pooling.h"

#include "ops/registry.h"
#include "ops/spatial/channels_last.h"
#include "ops/spatial/sliding_window.h"
#include "tensor/shape.h"

namespace kerf::ops {
namespace {

using kernels::Pooling;

class Pool final : public Operator {
 public:
  Pool(const Node& node, ChannelOrder order)
      : Pool(SlidingWindow(node.attributes), pooling_of(node), order) {
    gives_indices_ = node.output(1) != nullptr;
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
    if (gives_indices_)
      fail(ErrorCode::Unsupported, "its second output, the indices, is not supported");
    if (order_ == ChannelOrder::First)
      return prepare_transposed(Pool(window_, pooling_, ChannelOrder::Last), preparation);

    const ImageDims image = ImageDims::of(preparation.dims(0), order_);
    const kernels::Window window = window_.resolve(image, window_.kernel_shape());
    const auto channels = static_cast<size_t>(image.channels.number());
    const size_t in_stride = preparation.row_stride(0);
    const size_t out_stride = preparation.output().row_stride;
    const size_t row_cost = static_cast<size_t>(window.width.output) * channels * window.taps() / 2;
    return [=, pooling = pooling_](const Buffers& buffers) {
      buffers.team().for_ranges(window.output_rows(), row_cost, [&](size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row) {
          kernels::pool_row(pooling, window, channels, {buffers.in<float>(0), in_stride},
                            {buffers.out<float>(), out_stride}, row);
        }
      });
    };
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
  bool gives_indices_ = false;
};

}  // namespace

OperatorPtr channels_last_pooling(const Node& node) {
  return std::make_shared<Pool>(node, ChannelOrder::Last);
}

void register_pooling(Registry& registry) {
  registry.add<Pool>("MaxPool", ChannelOrder::First);
  registry.add<Pool>("AveragePool", ChannelOrder::First);
}

}  // namespace kerf::ops
