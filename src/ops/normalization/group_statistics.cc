#include "ops/normalization/group_statistics.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/memory.h"
#include "kernels/reduction.h"
#include "ops/shape_rules.h"
#include "tensor/shape.h"

namespace kerf::ops {
namespace {

/// Measures bands of pixels apart, and then merges those of a group. The bands do not depend on the
/// number of threads, so neither does the result.
class StatisticsKernel {
 public:
  StatisticsKernel(Preparation& preparation, const Grouping& grouping, float epsilon)
      : epsilon_(epsilon), stride_(preparation.row_stride(0)) {
    constexpr size_t kMostBands = 8;
    constexpr size_t kLeastBandElements = 16384;
    const Shape shape = preparation.shape(0);
    images_ = static_cast<size_t>(shape[0]);
    pixels_ = element_count(shape, 1, shape.size() - 1);
    channels_ = static_cast<size_t>(shape.back());
    members_ = channels_ / grouping.groups.value_or(channels_);
    sharing_ = grouping.scales_groups ? members_ : 1;
    const size_t wanted =
        std::clamp<size_t>(pixels_ * channels_ / kLeastBandElements, 1, kMostBands);
    band_pixels_ = std::max<size_t>(ceil_divide(pixels_, wanted), 1);
    bands_ = ceil_divide(pixels_, band_pixels_);
    band_bytes_ = round_up(2 * channels_ * sizeof(float), kAlignment);
    scratch_ = preparation.reserve_scratch(images_ * bands_ * band_bytes_);
  }

  void operator()(const Buffers& buffers) const {
    buffers.team().for_ranges(
        images_ * bands_, 2 * band_pixels_ * channels_, [&](size_t begin, size_t end) {
          for (size_t band = begin; band < end; ++band) {
            const size_t first = band / bands_ * pixels_ + band % bands_ * band_pixels_;
            kernels::measure_columns(
                {buffers.in<float>(0) + first * stride_, stride_, pixels_of(band), channels_},
                means_of(buffers, band), means_of(buffers, band) + channels_);
          }
        });
    for (size_t image = 0; image < images_; ++image) {
      for (size_t first = 0; first < channels_; first += members_) finish(buffers, image, first);
    }
  }

 private:
  size_t pixels_of(size_t band) const {
    return std::min(band_pixels_, pixels_ - band % bands_ * band_pixels_);
  }

  /// The band's deviations follow them.
  float* means_of(const Buffers& buffers, size_t band) const {
    return buffers.scratch<float>(scratch_ + band * band_bytes_);
  }

  /// Writes the outputs of the group that starts with the channel `first`.
  void finish(const Buffers& buffers, size_t image, size_t first) const {
    const auto average = [&](const auto& sum_of_part) {
      double sum = 0;
      for (size_t band = image * bands_; band < (image + 1) * bands_; ++band) {
        const float* means = means_of(buffers, band);
        const auto count = static_cast<double>(pixels_of(band));
        for (size_t i = first; i < first + members_; ++i)
          sum += sum_of_part(count, means[i], means[channels_ + i]);
      }
      return sum / static_cast<double>(pixels_ * members_);
    };
    const double mean = average([](double count, double own, double) { return count * own; });
    const double variance = average([&](double count, double own, double deviations) {
      return deviations + count * (own - mean) * (own - mean);
    });
    const double inverse = 1 / std::sqrt(variance + epsilon_);
    for (size_t channel = first; channel < first + members_; ++channel) {
      const double factor = buffers.in<float>(1)[channel / sharing_] * inverse;
      buffers.out<float>(0)[image * channels_ + channel] = static_cast<float>(factor);
      buffers.out<float>(1)[image * channels_ + channel] =
          static_cast<float>(buffers.in<float>(2)[channel / sharing_] - mean * factor);
    }
  }

  float epsilon_;
  size_t stride_;
  size_t images_;
  size_t pixels_;
  size_t channels_;
  /// The channels in a group, and those that have one scale.
  size_t members_;
  size_t sharing_;
  size_t band_pixels_;
  size_t bands_;
  size_t band_bytes_;
  size_t scratch_;
};

class GroupStatistics final : public Operator {
 public:
  GroupStatistics(const Grouping& grouping, float epsilon)
      : Operator({.strided = {0}}), grouping_(grouping), epsilon_(epsilon) {}

  void infer(Inference& inference) const override {
    Dims dims = inference.dims(0);
    grouping_.check(inference, dims.back());
    std::fill(dims.begin() + 1, dims.end() - 1, 1);
    inference.output(0) = inference.output(1) = {.type = ElementType::Float32, .dims = dims};
  }

  double flops_per_output(const Operands& inputs) const override {
    return 4 * static_cast<double>(element_count(inputs.shape(0), 1, inputs.rank(0) - 1));
  }

  Kernel prepare(Preparation& preparation) const override {
    return StatisticsKernel(preparation, grouping_, epsilon_);
  }

 private:
  Grouping grouping_;
  float epsilon_;
};

}  // namespace

Grouping Grouping::of(const Node& node) {
  const std::optional<int64_t> groups = node.attributes.find<int64_t>("num_groups");
  if (groups && *groups < 1) fail(ErrorCode::InvalidModel, "it has {} groups", *groups);
  return {.groups = groups, .scales_groups = groups && node.opset < 21};
}

void Grouping::check(const Operands& inputs, const Dim& channels) const {
  if (groups) require_channel_groups(channels, *groups);
  for (const size_t input : {1, 2})
    inputs.require_count(input, scales_groups ? Dim(groups.value_or(0)) : channels);
}

OperatorPtr group_statistics(const Grouping& grouping, float epsilon) {
  return std::make_shared<GroupStatistics>(grouping, epsilon);
}

}  // namespace kerf::ops
