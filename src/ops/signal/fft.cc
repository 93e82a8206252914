#include "ops/signal/fft.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numbers>
#include <utility>

namespace kerf::ops {
namespace {

/// A stage costs its radix for each element, so a large prime is better served by a convolution.
constexpr size_t kLargestRadix = 31;

/// std::complex's own product checks for infinities, and calls the library to mend them.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

Complex times_minus_i(Complex a) { return {a.imag(), -a.real()}; }

/// exp(-2 pi i * power / order)
Complex root_of_unity(size_t power, size_t order) {
  return std::polar(
      1.0, -2 * std::numbers::pi * static_cast<double>(power) / static_cast<double>(order));
}

std::vector<Complex> roots_of_unity(size_t count, size_t order) {
  std::vector<Complex> roots(count);
  for (size_t i = 0; i < count; ++i) roots[i] = root_of_unity(i, order);
  return roots;
}

/// Radices whose product is `length`, or nothing if it has too large a prime factor.
std::vector<size_t> radices_of(size_t length) {
  std::vector<size_t> radices;
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (size_t radix = 2; radix <= kLargestRadix; ++radix) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return length == 1 ? radices : std::vector<size_t>();
}

/// One pass of Stockham's algorithm, which needs no reordering at the end. It splits each of
/// `stride` interleaved transforms into `radix` shorter ones. `Radix` is 0 or equals `radix`.
template <size_t Radix>
void run_stage(size_t radix, size_t stride, const std::vector<Complex>& roots, const Complex* in,
               Complex* out) {
  if constexpr (Radix != 0) radix = Radix;
  const size_t gap = roots.size() / radix;
  for (size_t start = 0; start < gap; start += stride) {
    for (size_t lane = 0; lane < stride; ++lane) {
      const Complex* x = in + start + lane;
      Complex* y = out + start * radix + lane;
      const auto put = [&](size_t k, Complex sum) {
        y[k * stride] = k == 0 ? sum : times(sum, roots[k * start]);
      };
      if constexpr (Radix == 2) {
        put(0, x[0] + x[gap]);
        put(1, x[0] - x[gap]);
      } else if constexpr (Radix == 4) {
        const std::array sums = {x[0] + x[2 * gap], x[gap] + x[3 * gap]};
        const std::array differences = {x[0] - x[2 * gap], times_minus_i(x[gap] - x[3 * gap])};
        put(0, sums[0] + sums[1]);
        put(1, differences[0] + differences[1]);
        put(2, sums[0] - sums[1]);
        put(3, differences[0] - differences[1]);
      } else {
        for (size_t k = 0; k < radix; ++k) {
          Complex sum = x[0];
          for (size_t j = 1, power = k; j < radix; ++j) {
            sum += times(x[j * gap], roots[power * gap]);
            power = power + k < radix ? power + k : power + k - radix;
          }
          put(k, sum);
        }
      }
    }
  }
}

}  // namespace

Fft::Fft(size_t length, bool is_real)
    : length_(length),
      points_(is_real && length % 2 == 0 ? length / 2 : length),
      pair_roots_(roots_of_unity(length_ - points_, length_)),
      radices_(radices_of(points_)) {
  if (points_ == 1 || !radices_.empty()) {
    roots_ = roots_of_unity(points_, points_);
    return;
  }
  const size_t padded = std::bit_ceil(2 * points_ - 1);
  radices_ = radices_of(padded);
  roots_ = roots_of_unity(padded, padded);
  chirp_spectrum_.resize(2 * padded);
  for (size_t i = 0, square = 0; i < points_; ++i) {
    chirp_.push_back(root_of_unity(square, 2 * points_));
    chirp_spectrum_[i] = chirp_spectrum_[(padded - i) % padded] =
        std::conj(chirp_[i]) / static_cast<double>(padded);
    square = (square + 2 * i + 1) % (2 * points_);
  }
  run_stages(chirp_spectrum_.data());
  chirp_spectrum_.resize(padded);
}

size_t Fft::buffer_size() const { return 2 * roots_.size(); }

void Fft::transform(Complex* buffer) const {
  if (points_ == length_) return transform_complex(buffer);
  for (size_t i = 0; i < points_; ++i) buffer[i] = {buffer[2 * i].real(), buffer[2 * i + 1].real()};
  transform_complex(buffer);
  const auto separate = [&](size_t k, Complex bin, Complex mirror) {
    const Complex even = (bin + std::conj(mirror)) * 0.5;
    const Complex odd = times(times_minus_i(bin - std::conj(mirror)) * 0.5, pair_roots_[k]);
    buffer[k] = even + odd;
    buffer[k + points_] = even - odd;
  };
  separate(0, buffer[0], buffer[0]);
  for (size_t k = 1; 2 * k <= points_; ++k) {
    const Complex low = buffer[k];
    const Complex high = buffer[points_ - k];
    separate(k, low, high);
    separate(points_ - k, high, low);
  }
}

void Fft::transform_complex(Complex* buffer) const {
  if (chirp_.empty()) return run_stages(buffer);
  const size_t padded = roots_.size();
  for (size_t i = 0; i < points_; ++i) buffer[i] = times(buffer[i], chirp_[i]);
  std::fill(buffer + points_, buffer + padded, 0);
  run_stages(buffer);
  // The inverse transform is the forward one between two conjugations.
  for (size_t i = 0; i < padded; ++i) buffer[i] = std::conj(times(buffer[i], chirp_spectrum_[i]));
  run_stages(buffer);
  for (size_t i = 0; i < points_; ++i) buffer[i] = times(std::conj(buffer[i]), chirp_[i]);
}

void Fft::run_stages(Complex* data) const {
  Complex* in = data;
  Complex* out = data + roots_.size();
  size_t stride = 1;
  for (const size_t radix : radices_) {
    const auto stage = radix == 4 ? run_stage<4> : (radix == 2 ? run_stage<2> : run_stage<0>);
    stage(radix, stride, roots_, in, out);
    std::swap(in, out);
    stride *= radix;
  }
  if (in != data) std::copy_n(in, roots_.size(), data);
}

}  // namespace kerf::ops
