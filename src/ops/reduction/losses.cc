
#include "base/fail.h"
#include "ops/lines.h"
#include "ops/movement/indices.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

class NegativeLogLikelihoodLoss final : public Operator {
 public:
  explicit NegativeLogLikelihoodLoss(const Node& node)
      : Operator({.widens = true}),
        ignored_(node.attributes.find<int64_t>("ignore_index")),
        reduction_(node.attributes.choice<Reduction>(
            "reduction",
            {{"mean", Reduction::Mean}, {"sum", Reduction::Sum}, {"none", Reduction::None}})) {}

  void infer(Inference& inference) const override {
    inference.output().dims = reduction_ == Reduction::None ? inference[1].dims : Dims();
    Dims dims = inference.dims(0);
    if (dims.size() < 2)
      fail(ErrorCode::InvalidModel, "the scores need an axis of samples and one of classes");
    if (inference.has(2)) inference.require_count(2, dims[1]);
    dims.erase(dims.begin() + 1);
    require_dims(inference, 1, "targets", dims);
  }

  Kernel prepare(Preparation& preparation) const override {
    return visit_float(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [lines = Lines(preparation.shape(0), 1), index_type = preparation.type(1),
              ignored = ignored_, reduction = reduction_](const Buffers& buffers) {
        double total = 0;
        double total_weight = 0;
        for (size_t sample = 0; sample < lines.count(); ++sample) {
          const int64_t target = read_index(buffers.in(1), index_type, sample);
          double loss = 0;
          if (target != ignored) {
            if (static_cast<size_t>(target) >= lines.length) {
              fail(ErrorCode::InvalidInput, "the target {} names none of the {} classes", target,
                   lines.length);
            }
            const double weight = buffers.in<T>(2) ? buffers.in<T>(2)[target] : 1;
            loss = -weight * buffers.in<T>(0)[lines.start(sample) + target * lines.stride];
            total += loss;
            total_weight += weight;
          }
          if (reduction == Reduction::None) buffers.out<T>()[sample] = static_cast<T>(loss);
        }
        if (reduction == Reduction::Mean) total /= total_weight;
        if (reduction != Reduction::None) *buffers.out<T>() = static_cast<T>(total);
      };
    });
  }

 private:
  enum class Reduction { Mean, Sum, None };

  std::optional<int64_t> ignored_;
  Reduction reduction_;
};

std::vector<Value*> softmax_cross_entropy_loss(Composer& composer) {
  Value* logarithms = composer.add("LogSoftmax", {composer.input(0)}, {{"axis", int64_t{1}}});
  return {composer.add("NegativeLogLikelihoodLoss",
                       {logarithms, composer.input(1), composer.input(2)}, composer.attributes()),
          logarithms};
}

}  // namespace

void register_losses(Registry& registry) {
  registry.add<NegativeLogLikelihoodLoss>("NegativeLogLikelihoodLoss");
  registry.add_composite("SoftmaxCrossEntropyLoss", softmax_cross_entropy_loss);
}

}  // namespace kerf::ops
