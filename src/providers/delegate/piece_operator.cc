#include "providers/delegate/piece_operator.h"

#include <algorithm>

#include "base/recent_cache.h"
#include "providers/delegate/sized_piece.h"
#include "tensor/shape.h"

namespace kerf {
namespace {

/// Each holds memory on the device.
constexpr size_t kKeptShapes = 8;

class PieceOperator final : public Operator {
 public:
  PieceOperator(std::shared_ptr<const Delegate> delegate, Graph piece, size_t size_inputs)
      : Operator({.shaping = InputSet::first(size_inputs)}),
        delegate_(std::move(delegate)),
        piece_(std::move(piece)),
        size_inputs_(size_inputs) {}

  void infer(Inference& inference) const override {
    const std::shared_ptr<const SizedPiece> sized = size_for(request_for(inference));
    for (size_t i = 0; i < inference.output_count(); ++i) inference.output(i) = sized->results()[i];
  }

  double flops_per_output(const Operands& inputs) const override {
    const std::shared_ptr<const SizedPiece> sized = size_for(request_for(inputs));
    const size_t count = element_count(sized->results().front().shape().value());
    return sized->flops() / static_cast<double>(std::max<size_t>(count, 1));
  }

  Kernel prepare(Preparation& preparation) const override {
    // There may be more plans than shapes are kept, so a plan looks its piece up in each run.
    return [this, request = request_for(preparation)](const Buffers& buffers) {
      size_for(request)->run(buffers);
    };
  }

 private:
  struct Request {
    std::vector<Facts> inputs;
    /// Equal for those that can share a SizedPiece.
    std::string key;
  };

  Request request_for(const Operands& inputs) const {
    Request request;
    for (size_t i = 0; i < inputs.size(); ++i) {
      request.inputs.push_back(Facts::of(inputs.type(i), inputs.shape(i)));
      request.key += request.inputs.back().describe();
      if (i >= size_inputs_) continue;
      if (!inputs.knows_values(i)) throw Undecided();
      request.inputs.back() = Facts::of(inputs[i].constant);
      const Tensor sizes = inputs[i].constant->values();
      if (sizes.byte_size() > 0)
        request.key.append(static_cast<const char*>(sizes.data()), sizes.byte_size());
    }
    return request;
  }

  std::shared_ptr<const SizedPiece> size_for(const Request& request) const {
    return sized_.get(request.key, [&] {
      return std::make_shared<SizedPiece>(delegate_, piece_, request.inputs);
    });
  }

  std::shared_ptr<const Delegate> delegate_;
  Graph piece_;
  size_t size_inputs_;
  mutable RecentCache<std::string, SizedPiece> sized_{kKeptShapes};
};

}  // namespace

OperatorPtr piece_operator(std::shared_ptr<const Delegate> delegate, Graph piece,
                           size_t size_inputs) {
  return std::make_shared<PieceOperator>(std::move(delegate), std::move(piece), size_inputs);
}

}  // namespace kerf
