#include <algorithm>

#include "base/system.h"
#include "kernels/gemm.h"
#include "kernels/gemm_tile.h"
#include "kernels/integer_convolution.h"
#include "kernels/integer_tile.h"
#include "kernels/member_scratch.h"
#include "kernels/sum_finisher.h"

namespace kerf::kernels {
namespace {

/// A matrix product over copies of the windows. With `a` and `w` for the zero points, the sum over
/// (x - a) * (y - w) is that over x * y, less a * sum(y) and w * sum(x), plus depth * a * w.
class IntegerProducts final : public IntegerConvolution {
 public:
  IntegerProducts(const ConvolutionShape& shape, Filter filter, size_t threads)
      : shape_(shape),
        filter_(filter),
        threads_(threads),
        channels_(shape.in_channels / shape.groups),
        columns_(shape.out_channels / shape.groups),
        depth_(checked_multiply(channels_, shape.window.taps())),
        padded_depth_(round_up(depth_, kIntegerStep)),
        gemm_({.rows = shape.window.output_pixels(),
               .columns = columns_,
               .run = padded_depth_ / sizeof(float),
               .most_block_rows = most_block_rows()},
              shape.groups >= threads ? 1 : threads) {}

  std::string filter_layout() const override {
    return fmt::format("integer panels {} words {} groups {}{}", vectors_.panel_width,
                       unit_.word_depth, shape_.groups, filter_.is_transposed ? " transposed" : "");
  }

  /// The panels of each group, and then the sum of each output channel's weights.
  size_t packed_filter_bytes() const override {
    return checked_add(panel_bytes(), shape_.out_channels * sizeof(int32_t));
  }

  void pack_filter(const uint8_t* filter, void* packed) const override {
    auto* const panels = static_cast<int8_t*>(packed);
    std::fill_n(panels, packed_filter_bytes(), 0);
    for (size_t group = 0; group < shape_.groups; ++group) {
      for (size_t column = 0; column < columns_; column += vectors_.panel_width) {
        const size_t channel = group * columns_ + column;
        pack_panel(filter, channel, std::min(vectors_.panel_width, columns_ - column),
                   panels + group * group_bytes() + column * padded_depth_,
                   reinterpret_cast<uint32_t*>(panels + panel_bytes()) + channel);
      }
    }
  }

  size_t scratch_bytes() const override {
    return checked_add(shared_bytes(), MemberScratch::total_bytes(member_bytes(), threads_));
  }

  void run(Team& team, const Operands& operands) const override {
    const Run shared{.operands = operands,
                     .finisher = {operands, shape_.out_channels, operands.scratch},
                     .terms = find_terms(operands)};
    const MemberScratch scratch(operands.scratch + shared_bytes(), member_bytes(), team.size());
    team.for_each(gemm_.task_count() * shape_.groups, [&](size_t index, size_t member) {
      const size_t group = index % shape_.groups;
      const Gemm::Block block = gemm_.block_of(index / shape_.groups);
      const Part part = part_at(scratch.part(member));
      const size_t contents = block.first_row * shape_.groups + group;
      if (scratch.replace(member, contents) != contents) {
        encode_windows({.window = shape_.window,
                        .image = {operands.in + group * channels_, shape_.in_stride},
                        .channels = channels_,
                        .flip = operands.in_coding.flip,
                        .zero = operands.in_coding.zero,
                        .first = block.first_row,
                        .count = block.rows},
                       padded_depth_, part.words, shared.terms.zeros ? part.row_sums : nullptr);
      }
      multiply(shared, block, group, part);
    });
  }

 private:
  /// Sums are finished this many columns at a time, while they are in the first-level cache. Every
  /// panel's width divides it.
  static constexpr size_t kFinishedColumns = 64;
  static constexpr size_t kMostRows = 16 * kTileRows;

  /// What the zero points add to each output channel's sums.
  struct Terms {
    const int32_t* offsets;
    /// The filter's, or null if they are all 0.
    const int32_t* zeros;
  };

  struct Run {
    const Operands& operands;
    SumFinisher finisher;
    Terms terms;
  };

  /// A member's scratch.
  struct Part {
    int32_t* sums;
    int32_t* row_sums;
    void* words;
  };

  /// The copied windows of a block stay in the second-level cache.
  size_t most_block_rows() const {
    const size_t fitting = level2_cache_bytes() / 3 / unit_.row_bytes(padded_depth_);
    return std::clamp(fitting / kTileRows * kTileRows, 2 * kTileRows, kMostRows);
  }

  size_t group_bytes() const {
    return checked_multiply(round_up(columns_, vectors_.lanes), padded_depth_);
  }
  size_t panel_bytes() const { return checked_multiply(group_bytes(), shape_.groups); }

  size_t shared_bytes() const {
    return SumFinisher::scratch_bytes(shape_.out_channels) +
           2 * channel_array_bytes(shape_.out_channels);
  }
  size_t sums_size() const { return gemm_.block_rows() * kFinishedColumns; }
  size_t words_offset() const { return (sums_size() + kMostRows) * sizeof(int32_t); }
  size_t member_bytes() const {
    return words_offset() + checked_multiply(gemm_.block_rows(), unit_.row_bytes(padded_depth_));
  }

  Part part_at(std::byte* scratch) const {
    auto* const sums = reinterpret_cast<int32_t*>(scratch);
    return {.sums = sums, .row_sums = sums + sums_size(), .words = scratch + words_offset()};
  }

  void pack_panel(const uint8_t* filter, size_t first_channel, size_t columns, int8_t* panel,
                  uint32_t* sums) const {
    const size_t taps = shape_.window.taps();
    const size_t word_depth = unit_.word_depth;
    const size_t line_bytes = round_up(columns, vectors_.lanes) * word_depth;
    const size_t column_step = filter_.is_transposed ? 1 : depth_;
    const size_t depth_step = filter_.is_transposed ? shape_.out_channels : 1;
    const Filter form = filter_;
    for (size_t k = 0; k < depth_; ++k) {
      const size_t position = k % channels_ * taps + k / channels_;
      const uint8_t* in = filter + first_channel * column_step + position * depth_step;
      int8_t* const line = panel + k / word_depth * line_bytes + k % word_depth;
      for (size_t column = 0; column < columns; ++column) {
        const int8_t weight = form.signed_code(in[column * column_step]);
        line[column * word_depth] = weight;
        sums[column] += static_cast<uint32_t>(weight);
      }
    }
  }

  Terms find_terms(const Operands& operands) const {
    const size_t bytes = channel_array_bytes(shape_.out_channels);
    std::byte* const scratch = operands.scratch + SumFinisher::scratch_bytes(shape_.out_channels);
    std::fill_n(scratch, 2 * bytes, std::byte{0});
    auto* const offsets = reinterpret_cast<int32_t*>(scratch);
    auto* const zeros = reinterpret_cast<int32_t*>(scratch + bytes);
    const auto* const filter_sums = reinterpret_cast<const int32_t*>(
        static_cast<const std::byte*>(operands.filter) + panel_bytes());
    const int64_t in_zero = operands.in_coding.zero - unit_.row_offset;
    bool has_zeros = false;
    for (size_t channel = 0; channel < shape_.out_channels; ++channel) {
      zeros[channel] = filter_zero(operands, channel, filter_);
      has_zeros = has_zeros || zeros[channel] != 0;
      offsets[channel] = static_cast<int32_t>(
          value_at(operands.offsets, channel, 0) +
          in_zero * (static_cast<int64_t>(depth_) * zeros[channel] - filter_sums[channel]));
    }
    return {.offsets = offsets, .zeros = has_zeros ? zeros : nullptr};
  }

  void multiply(const Run& shared, const Gemm::Block& block, size_t group, const Part& part) const {
    const size_t panel_width = vectors_.panel_width;
    const auto* const panels =
        static_cast<const int8_t*>(shared.operands.filter) + group * group_bytes();
    for (size_t done = 0; done < block.columns; done += kFinishedColumns) {
      const size_t columns = std::min(kFinishedColumns, block.columns - done);
      const size_t channel = group * columns_ + block.first_column + done;
      for (size_t offset = 0; offset < columns; offset += panel_width) {
        const size_t column = block.first_column + done + offset;
        const int8_t* const panel = panels + column * padded_depth_;
        const size_t next_bytes = column + panel_width < columns_ ? panel_width * padded_depth_ : 0;
        const IntegerProduct product{.words = part.words,
                                     .rows = block.rows,
                                     .padded_depth = padded_depth_,
                                     .panel = panel,
                                     .columns = std::min(panel_width, columns - offset),
                                     .offsets = shared.terms.offsets + channel + offset,
                                     .sums = part.sums + offset,
                                     .sums_stride = kFinishedColumns,
                                     .upcoming = panel + next_bytes,
                                     .upcoming_bytes = next_bytes};
        multiply_integer_panel(product);
        if (shared.terms.zeros)
          subtract_weight_zeros(product, part.row_sums, shared.terms.zeros + channel + offset);
      }
      shared.finisher.finish(part.sums, kFinishedColumns, false, block.first_row, channel,
                             {block.rows, columns});
    }
  }

  VectorUnit vectors_ = vector_unit();
  IntegerUnit unit_ = integer_unit();
  ConvolutionShape shape_;
  Filter filter_;
  size_t threads_;
  /// These four are a group's.
  size_t channels_;
  size_t columns_;
  size_t depth_;
  size_t padded_depth_;
  Gemm gemm_;
};

}  // namespace

std::unique_ptr<IntegerConvolution> integer_products(const ConvolutionShape& shape,
                                                     IntegerConvolution::Filter filter,
                                                     size_t threads) {
  return std::make_unique<IntegerProducts>(shape, filter, threads);
}

}  // namespace kerf::kernels
