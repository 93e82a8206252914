#include <algorithm>

#include "kernels/convolution.h"
#include "kernels/gemm.h"
#include "kernels/gemm_tile.h"
#include "kernels/member_scratch.h"
#include "kernels/window_finder.h"
#include "tensor/types.h"

namespace kerf::kernels {
namespace {

GemmShape with_arithmetic(GemmShape product, const ConvolutionShape& shape) {
  if (product.suits_bfloat16()) product.precision = shape.precision;
  if (product.precision == Precision::Float32) product.format.type = shape.filter_type;
  return product;
}

class DirectConvolution final : public BandedConvolution {
 public:
  DirectConvolution(const ConvolutionShape& shape, size_t threads)
      : shape_(shape),
        threads_(threads),
        finder_(WindowFinder::choose(shape)),
        product_(with_arithmetic(finder_->product(), shape)),
        gemm_(product_, shape.groups >= threads ? 1 : threads),
        member_bytes_(gemm_.scratch_bytes() +
                      checked_multiply(finder_->patch_size(gemm_.block_rows()), sizeof(float))) {}

  std::string filter_layout() const override {
    return fmt::format("filter panels {} groups {} run {}{}", vector_unit().panel_width,
                       shape_.groups, finder_->filter().run, is_in_pairs() ? " in pairs" : "");
  }

  ElementType filter_type() const override { return product_.format.type; }

  size_t packed_filter_size() const override { return shape_.groups * group_size(); }

  void pack_filter(const void* filter, void* packed) const override {
    const MatrixView& matrix = finder_->filter();
    const size_t size = element_size(filter_type());
    for (size_t group = 0; group < shape_.groups; ++group) {
      const char* source =
          static_cast<const char*>(filter) + group * matrix.columns * matrix.depth() * size;
      char* target = static_cast<char*>(packed) + group * group_size() * size;
      is_in_pairs() ? pack_pairs(matrix, source, target)
                    : pack(matrix, size, source, target, [] {});
    }
  }

  size_t scratch_bytes() const override {
    return MemberScratch::total_bytes(member_bytes_, threads_);
  }

  void run(Team& team, const Operands& operands) const override {
    const MatrixView& matrix = finder_->filter();
    const size_t group_bytes = group_size() * element_size(filter_type());
    const size_t groups = shape_.groups;
    const MemberScratch scratch(operands.scratch, member_bytes_, team.size());
    // A block's groups follow each other, since they share its pointers and its cache lines.
    team.for_each(gemm_.task_count() * groups, [&](size_t index, size_t member) {
      const size_t group = index % groups;
      const Gemm::Block block = gemm_.block_of(index / groups);
      if (scratch.replace(member, block.first_row) != block.first_row)
        find_windows({operands.in, INT64_MAX, operands.prologue}, block, scratch.part(member));
      const Gemm::Operands all{
          .packed = static_cast<const char*>(operands.filter) + group * group_bytes,
          .out = operands.out.data,
          .out_stride = operands.out.stride,
          .epilogue = operands.epilogue};
      gemm_.multiply(block, pointers_in(scratch.part(member)),
                     all.at(block.first_row, group * matrix.columns + block.first_column),
                     group * matrix.run, scratch.part(member));
    });
  }

  void run_band(const Band& band, const Operands& operands) const override {
    const auto width = static_cast<size_t>(shape_.window.width.output);
    const size_t pixels = band.rows * width;
    const size_t step = ceil_divide(pixels, ceil_divide(pixels, gemm_.block_rows()));
    const Gemm::Operands all{.packed = operands.filter,
                             .out = operands.out.data,
                             .out_stride = operands.out.stride,
                             .epilogue = operands.epilogue};
    for (size_t done = 0; done < pixels; done += step) {
      const Gemm::Block block{.first_row = band.first_row * width + done,
                              .rows = std::min(step, pixels - done),
                              .first_column = band.first_channel,
                              .columns = band.channels};
      find_windows({operands.in, band.ring_pixels, operands.prologue}, block, operands.scratch);
      gemm_.multiply(block, pointers_in(operands.scratch), all.at(done, 0), 0, operands.scratch);
    }
  }

 private:
  bool is_in_pairs() const { return product_.precision == Precision::BFloat16; }

  /// Of one group's packed filter.
  size_t group_size() const {
    return is_in_pairs() ? packed_pair_count(finder_->filter()) : packed_size(finder_->filter());
  }

  /// A member's scratch holds the product's, which starts with the pointers to a block's
  /// windows, and then their patches.
  static const float** pointers_in(std::byte* scratch) {
    return reinterpret_cast<const float**>(scratch);
  }

  void find_windows(const WindowFinder::Input& in, const Gemm::Block& block,
                    std::byte* scratch) const {
    finder_->find(in, block.first_row, block.rows, pointers_in(scratch),
                  reinterpret_cast<float*>(scratch + gemm_.scratch_bytes()));
  }

  ConvolutionShape shape_;
  size_t threads_;
  std::unique_ptr<WindowFinder> finder_;
  GemmShape product_;
  Gemm gemm_;
  size_t member_bytes_;
};

}  // namespace

std::unique_ptr<BandedConvolution> direct_convolution(const ConvolutionShape& shape,
                                                      size_t threads) {
  return std::make_unique<DirectConvolution>(shape, threads);
}

}  // namespace kerf::kernels
