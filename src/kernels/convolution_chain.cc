#include "kernels/convolution_chain.h"

#include <algorithm>

#include "base/system.h"
#include "kernels/gemm_tile.h"
#include "kernels/member_scratch.h"

namespace kerf::kernels {
namespace {

/// Whole panels on every instruction set.
constexpr size_t kSliceChannels = 64;
/// Enough for threads of unequal speed to finish together.
constexpr size_t kTasksPerThread = 6;

/// Pixels that the chain keeps to itself start on a vector.
size_t padded(size_t channels) { return round_up(channels, vector_unit().lanes); }

size_t pixel_bytes(size_t pixels, size_t stride) {
  return round_up(checked_multiply(pixels, stride * sizeof(float)), kAlignment);
}

/// The input rows under this many rows of windows.
size_t rows_under(const WindowAxis& height, size_t rows) {
  return static_cast<size_t>(height.covered(static_cast<int64_t>(rows)));
}

/// Whether threads that each take a band of rows would repeat little work where bands meet.
bool shares_rows_well(const Window& depthwise, size_t threads) {
  constexpr size_t kLeastRowsPerRepeated = 6;
  const WindowAxis& height = depthwise.height;
  const auto rows = static_cast<size_t>(height.input * depthwise.batch) / threads;
  const auto repeated =
      static_cast<size_t>(std::max<int64_t>(height.covered(1) - height.stride, 1));
  return threads == 1 || rows >= kLeastRowsPerRepeated * repeated;
}

}  // namespace

/// One slice of the channels of one image. The last link pulls rows through the others.
class ConvolutionChain::Task {
 public:
  Task(const ConvolutionChain& chain, const Operands& operands, size_t image, size_t slice,
       std::byte* scratch)
      : chain_(chain),
        operands_(operands),
        image_(image),
        slice_(slice),
        scratch_(scratch),
        done_(reinterpret_cast<int64_t*>(scratch)) {}

  /// Computes the rows from `begin` up to `end`. If the task `resumes` after the band above, the
  /// scratch still holds the rows that the two share.
  void run(int64_t begin, int64_t end, bool resumes) {
    const size_t last = chain_.links_.size() - 1;
    done_[last] = begin;
    for (size_t index = last; index > 0 && !resumes; --index)
      done_[index - 1] = first_needed(chain_.links_[index].shape.window.height, done_[index]);
    advance(last, end);
  }

 private:
  static int64_t first_needed(const WindowAxis& height, int64_t row) {
    return std::clamp<int64_t>(height.source(row, 0), 0, height.input);
  }

  /// The input rows that the output rows before `end` read are those before this.
  static int64_t rows_needed(const WindowAxis& height, int64_t end) {
    return std::clamp<int64_t>(height.source(end - 1, height.kernel - 1) + 1, 0, height.input);
  }

  void advance(size_t index, int64_t end) {
    const Link& link = chain_.links_[index];
    const WindowAxis& height = link.shape.window.height;
    while (done_[index] < end) {
      const size_t row =
          image_ * static_cast<size_t>(height.output) + static_cast<size_t>(done_[index]);
      size_t rows = std::min(link.step, static_cast<size_t>(end - done_[index]));
      if (link.ring_rows > 0) rows = std::min(rows, link.ring_rows - row % link.ring_rows);
      const int64_t next = done_[index] + static_cast<int64_t>(rows);
      if (index > 0) advance(index - 1, rows_needed(height, next));
      compute(index, row, rows);
      done_[index] = next;
    }
  }

  float* ring(const Link& link) const {
    return reinterpret_cast<float*>(scratch_ + link.ring_offset);
  }

  void compute(size_t index, size_t row, size_t rows) const {
    const Link& link = chain_.links_[index];
    const auto width = static_cast<size_t>(link.shape.window.width.output);
    const size_t channel = slice_ * chain_.slice_channels_;
    const bool is_last_slice = slice_ + 1 == chain_.slices_;
    BandedConvolution::Band band{
        .first_row = row,
        .rows = rows,
        .first_channel = channel,
        .channels = is_last_slice ? link.shape.out_channels - channel : chain_.slice_channels_};
    Convolution::Operands operands{
        .in = operands_.in,
        .filter = operands_.layers[index].filter,
        .out = operands_.out,
        .epilogue = operands_.layers[index].epilogue.at(row * width, channel),
        .scratch = scratch_ + chain_.ring_bytes_,
        .prologue = operands_.prologue};
    if (index > 0) {
      const Link& before = chain_.links_[index - 1];
      operands.in = ring(before);
      band.ring_pixels = static_cast<int64_t>(before.ring_rows) * link.shape.window.width.input;
    }
    if (link.ring_rows > 0) {
      const size_t stride = chain_.links_[index + 1].shape.in_stride;
      operands.out = {ring(link) + row % link.ring_rows * width * stride, stride};
    } else {
      operands.out.data += row * width * operands.out.stride + channel;
      operands.row_sums = operands_.row_sums;
    }
    link.algorithm->run_band(band, operands);
  }

  const ConvolutionChain& chain_;
  const Operands& operands_;
  size_t image_;
  size_t slice_;
  std::byte* scratch_;
  /// For each link, the image's row that it computes next.
  int64_t* done_;
};

ConvolutionChain::ConvolutionChain(std::vector<ConvolutionShape> shapes, size_t threads,
                                   bool saves_memory)
    : threads_(threads) {
  for (size_t i = 1; i < shapes.size(); ++i) shapes[i].in_stride = padded(shapes[i].in_channels);
  const size_t middle = shapes[0].is_depthwise() ? 0 : 1;
  const auto is_empty = [](const ConvolutionShape& shape) {
    return shape.window.output_pixels() == 0;
  };
  if (shapes.size() > 1 && std::ranges::none_of(shapes, is_empty)) {
    link(shapes, 0);
    const bool has_bands = fits_cache() && shares_rows_well(shapes[middle].window, threads);
    if (!has_bands && !saves_memory) {
      // Too wide or too low for bands of all channels. A depthwise layer can still follow the one
      // before it slice by slice, with which threads share no work, and each reads its own weights.
      links_.clear();
      if (middle == 1 && shapes[1].is_depthwise()) link(std::span(shapes).first(2), kSliceChannels);
    }
  }
  make_algorithms();
  for (size_t i = links_.size(); i < shapes.size(); ++i) {
    separate_.push_back(Convolution::choose(shapes[i], threads));
    if (i == 0) continue;
    wholes_[i - 1] = {.offset = whole_bytes_, .stride = shapes[i].in_stride};
    whole_bytes_ += pixel_bytes(shapes[i - 1].window.output_pixels(), shapes[i].in_stride);
  }
}

void ConvolutionChain::link(std::span<const ConvolutionShape> shapes, size_t slice_channels) {
  // Enough pixels for a product's tiles to be full, and for its calls to cost nothing.
  constexpr size_t kLeastStepPixels = 48;
  const size_t channels = shapes.back().out_channels;
  // A remainder narrower than a vector goes to the slice before.
  slice_channels_ = slice_channels;
  slices_ = slice_channels == 0 || channels < vector_unit().lanes
                ? 1
                : (channels - vector_unit().lanes) / slice_channels + 1;
  for (const ConvolutionShape& shape : shapes) links_.push_back({.shape = shape});
  const Window& last = shapes.back().window;
  const auto rows = static_cast<size_t>(last.height.output);
  const size_t least_rows = ceil_divide(kLeastStepPixels, static_cast<size_t>(last.width.output));
  links_.back().step = ceil_divide(rows, std::max<size_t>(rows / least_rows, 1));

  ring_bytes_ = round_up(links_.size() * sizeof(int64_t), kAlignment);
  for (size_t i = links_.size() - 1; i > 0; --i) {
    ConvolutionShape& reader = links_[i].shape;
    Link& writer = links_[i - 1];
    if (slices_ > 1)
      reader.in_stride =
          padded(std::max(slice_channels, channels - (slices_ - 1) * slice_channels));
    writer.ring_rows = std::min(rows_under(reader.window.height, links_[i].step),
                                static_cast<size_t>(reader.window.height.input));
    writer.step = std::min(links_[i].step * static_cast<size_t>(reader.window.height.stride),
                           writer.ring_rows);
    writer.ring_offset = ring_bytes_;
    ring_bytes_ += pixel_bytes(writer.ring_rows * static_cast<size_t>(reader.window.width.input),
                               reader.in_stride);
  }

  const size_t tasks = threads_ == 1 ? 1 : kTasksPerThread * threads_;
  const size_t bands = ceil_divide(tasks, slices_ * static_cast<size_t>(last.batch));
  bands_ = std::min({bands, rows, round_up(ceil_divide(rows, links_.back().step), threads_)});
}

bool ConvolutionChain::fits_cache() const {
  size_t bytes = ring_bytes_;
  for (const Link& link : links_) {
    const ConvolutionShape& shape = link.shape;
    bytes +=
        shape.window.taps() * shape.in_channels / shape.groups * shape.out_channels * sizeof(float);
  }
  return bytes <= level2_cache_bytes() * 3 / 5;
}

void ConvolutionChain::make_algorithms() {
  // A narrow filter is widened for each step, which few pixels would not repay.
  constexpr size_t kLeastWidenedPixels = 48;
  for (Link& link : links_) {
    if (link.step * static_cast<size_t>(link.shape.window.width.output) < kLeastWidenedPixels)
      link.shape.filter_type = ElementType::Float32;
    link.algorithm = link.shape.is_depthwise() ? depthwise_convolution(link.shape)
                                               : direct_convolution(link.shape, 1);
    member_bytes_ = std::max(member_bytes_, ring_bytes_ + link.algorithm->scratch_bytes());
  }
}

const Convolution& ConvolutionChain::layer(size_t index) const {
  return index < links_.size() ? *links_[index].algorithm : *separate_[index - links_.size()];
}

size_t ConvolutionChain::scratch_bytes() const {
  size_t bytes = MemberScratch::total_bytes(member_bytes_, threads_);
  for (const auto& algorithm : separate_) bytes = std::max(bytes, algorithm->scratch_bytes());
  return whole_bytes_ + bytes;
}

void ConvolutionChain::run(Team& team, const Operands& operands) const {
  const size_t count = links_.size() + separate_.size();
  // The operands of the layers from `first` up to `end`.
  const auto operands_of = [&](size_t first, size_t end) {
    const auto whole = [&](size_t index) {
      return Pixels<float>{reinterpret_cast<float*>(operands.scratch + wholes_[index].offset),
                           wholes_[index].stride};
    };
    Operands part = operands;
    part.scratch += whole_bytes_;
    if (first > 0) part.in = whole(first - 1).data;
    if (end < count) {
      part.out = whole(end - 1);
      part.row_sums = nullptr;
    }
    return part;
  };
  if (!links_.empty()) run_links(team, operands_of(0, links_.size()));
  for (size_t i = links_.size(); i < count; ++i) {
    const Operands part = operands_of(i, i + 1);
    layer(i).run(team, {.in = part.in,
                        .filter = part.layers[i].filter,
                        .out = part.out,
                        .epilogue = part.layers[i].epilogue,
                        .scratch = part.scratch,
                        .prologue = part.prologue,
                        .row_sums = part.row_sums});
  }
}

void ConvolutionChain::run_links(Team& team, const Operands& operands) const {
  const Window& last = links_.back().shape.window;
  const MemberScratch scratch(operands.scratch, member_bytes_, team.size());
  const auto band_start = [&](size_t band) {
    return last.height.output * static_cast<int64_t>(band) / static_cast<int64_t>(bands_);
  };
  const size_t tasks = static_cast<size_t>(last.batch) * slices_ * bands_;
  team.for_each(tasks, [&](size_t index, size_t member) {
    const size_t band = index % bands_;
    const bool resumes = scratch.replace(member, index) + 1 == index && band > 0;
    Task(*this, operands, index / bands_ / slices_, index / bands_ % slices_, scratch.part(member))
        .run(band_start(band), band_start(band + 1), resumes);
  });
}

}  // namespace kerf::kernels
