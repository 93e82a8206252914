#include <cstring>
#include <vector>

#include "kernels/convolution.h"

namespace kerf::kernels {
namespace {

class MergedGroups final : public Convolution {
 public:
  MergedGroups(const ConvolutionShape& shape, size_t together, size_t threads)
      : shape_(shape), together_(together) {
    ConvolutionShape merged = shape;
    merged.groups /= together;
    merged.filter_type = ElementType::Float32;
    algorithm_ = choose(merged, threads);
  }

  std::string filter_layout() const override {
    return fmt::format("{} merged by {}", algorithm_->filter_layout(), together_);
  }

  size_t packed_filter_size() const override { return algorithm_->packed_filter_size(); }

  void pack_filter(const void* filter, void* packed) const override {
    const size_t depth = shape_.in_channels / shape_.groups * shape_.window.taps();
    const size_t group_columns = shape_.out_channels / shape_.groups;
    std::vector<float> widened(shape_.out_channels * together_ * depth);
    for (size_t column = 0; column < shape_.out_channels && depth > 0; ++column) {
      std::memcpy(&widened[(column * together_ + column / group_columns % together_) * depth],
                  static_cast<const char*>(filter) + column * depth * sizeof(float),
                  depth * sizeof(float));
    }
    algorithm_->pack_filter(widened.data(), packed);
  }

  size_t scratch_bytes() const override { return algorithm_->scratch_bytes(); }
  void run(Team& team, const Operands& operands) const override { algorithm_->run(team, operands); }

 private:
  ConvolutionShape shape_;
  size_t together_;
  std::unique_ptr<Convolution> algorithm_;
};

}  // namespace

std::unique_ptr<Convolution> merged_groups(const ConvolutionShape& shape, size_t together,
                                           size_t threads) {
  return std::make_unique<MergedGroups>(shape, together, threads);
}

}  // namespace kerf::kernels
