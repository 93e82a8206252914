#pragma once

#include <complex>
#include <cstddef>
#include <vector>

namespace kerf::ops {

using Complex = std::complex<double>;

/// The forward discrete Fourier transform of one length, in O(n log n) for every n.
///
/// It works in double precision for all element types, so that the weak bins of a spectrum are
/// not lost in the rounding of the strong ones.
class Fft {
 public:
  /// `length` must be positive. A real signal of even length takes half the work.
  Fft(size_t length, bool is_real);

  /// The elements that transform() needs.
  size_t buffer_size() const;

  /// Replaces the signal at the start of `buffer` with its spectrum. The rest is scratch.
  void transform(Complex* buffer) const;

 private:
  void transform_complex(Complex* buffer) const;
  void run_stages(Complex* data) const;

  size_t length_;
  /// The length of the complex transform: half of `length_`, if real samples travel in pairs.
  size_t points_;
  /// The factors that separate the spectra of the even and the odd samples. Empty without pairs.
  std::vector<Complex> pair_roots_;
  /// The stages' radices, and the roots of unity of their product.
  std::vector<size_t> radices_;
  std::vector<Complex> roots_;
  /// If `points_` has a large prime factor, the stages convolve with a chirp, after Bluestein.
  std::vector<Complex> chirp_;
  std::vector<Complex> chirp_spectrum_;
};

}  // namespace kerf::ops
