#include "ops/spatial/resize_pass.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "tensor/shape.h"

namespace kerf::ops {

ResizePass::ResizePass(const Shape& input, size_t axis, Samples samples, RowStrides strides,
                       Tensor filler)
    : samples_(std::move(samples)),
      filler_(std::move(filler)),
      outer_(element_count(input, 0, axis)),
      positions_(samples_.sources.size() / samples_.taps),
      in_{.outer = strides.in, .position = 1, .row = 0},
      out_{.outer = strides.out, .position = 1, .row = 0} {
  const auto length = static_cast<size_t>(input[axis]);
  if (axis + 1 < input.size()) {
    rows_ = element_count(input, axis + 1, input.size() - 1);
    columns_ = static_cast<size_t>(input.back());
    in_ = {length * rows_ * strides.in, rows_ * strides.in, strides.in};
    out_ = {positions_ * rows_ * strides.out, rows_ * strides.out, strides.out};
    if (strides.in == columns_ && strides.out == columns_) columns_ *= std::exchange(rows_, 1);
  }
  if (filler_.type() == ElementType::Float32 && in_.position == 1 && out_.position == 1 &&
      std::in_range<int32_t>(length)) {
    row_sampler_.emplace(length, samples_.taps, samples_.sources, samples_.weights);
  }
}

void ResizePass::run(Team& team, const std::byte* in, std::byte* out) const {
  const size_t size = filler_.byte_size();
  team.for_ranges(outer_ * positions_, rows_ * columns_ * samples_.taps,
                  [&](size_t begin, size_t end) {
                    for (size_t index = begin; index < end;) {
                      const size_t outer = index / positions_;
                      const size_t first = index % positions_;
                      const size_t count = std::min(positions_ - first, end - index);
                      sample(in + outer * in_.outer * size, first, count,
                             out + (outer * out_.outer + first * out_.position) * size);
                      index += count;
                    }
                  });
  extrapolate(out);
}

void ResizePass::sample(const std::byte* in, size_t first, size_t count, std::byte* out) const {
  const kernels::Operand floats{.data = reinterpret_cast<const float*>(in), .row_stride = in_.row};
  if (row_sampler_) {
    row_sampler_->run(floats, first, {reinterpret_cast<float*>(out), 0, 1, count});
    return;
  }
  const size_t size = filler_.byte_size();
  const size_t taps = samples_.taps;
  for (size_t position = first; position < first + count; ++position, out += out_.position * size) {
    const std::span sources(&samples_.sources[position * taps], taps);
    if (taps > 1) {
      kernels::blend_tiles(floats, in_.position, sources, &samples_.weights[position * taps],
                           {reinterpret_cast<float*>(out), out_.row, rows_, columns_});
      continue;
    }
    for (size_t row = 0; row < rows_; ++row) {
      std::memcpy(out + row * out_.row * size,
                  in + (sources[0] * in_.position + row * in_.row) * size, columns_ * size);
    }
  }
}

void ResizePass::extrapolate(std::byte* out) const {
  const size_t size = filler_.byte_size();
  for (const size_t position : samples_.outside) {
    for (size_t row = 0; row < outer_ * rows_; ++row) {
      const size_t start =
          row / rows_ * out_.outer + position * out_.position + row % rows_ * out_.row;
      for (size_t i = start; i < start + columns_; ++i)
        std::memcpy(out + i * size, filler_.data(), size);
    }
  }
}

}  // namespace kerf::ops
