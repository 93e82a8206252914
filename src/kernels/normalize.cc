#include "kernels/normalize.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/normalize.cc"
#include <hwy/foreach_target.h>

#include "kernels/row_groups-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

template <size_t kRows>
HWY_INLINE void normalize_group(const Normalization<float>& task, RowGroup<kRows> group,
                                const float* in, float* out) {
  const size_t length = group.columns;
  const auto size = static_cast<float>(length);
  // Two passes: the mean of the squares less the squared mean cancels badly.
  Vector means[kRows];
  Vector squares[kRows];
  group.for_rows([&](size_t row) KERF_LAMBDA { means[row] = squares[row] = splat(0); });
  if (task.centres) {
    group.sweep([&](size_t row, size_t i, size_t lanes)
                    KERF_LAMBDA { means[row] = means[row] + load(in + row * length + i, lanes); });
    group.for_rows([&](size_t row)
                       KERF_LAMBDA { means[row] = splat(sum_of_lanes(means[row]) / size); });
  }
  group.sweep([&](size_t row, size_t i, size_t lanes) KERF_LAMBDA {
    const Vector centred = first_lanes(load(in + row * length + i, lanes) - means[row], lanes, 0);
    squares[row] = hn::MulAdd(centred, centred, squares[row]);
  });

  Vector inverses[kRows];
  group.for_rows([&](size_t row) KERF_LAMBDA {
    const float inverse = 1 / std::sqrt(sum_of_lanes(squares[row]) / size + task.epsilon);
    inverses[row] = splat(inverse);
    if (task.means) task.means[group.first + row] = hn::GetLane(means[row]);
    if (task.inverse_deviations) task.inverse_deviations[group.first + row] = inverse;
  });
  for_vectors(
      length, [&, scales = task.scale, biases = task.bias](size_t i, size_t lanes) KERF_LAMBDA {
        const Vector scale = load(scales + i, lanes);
        const Vector bias = biases ? load(biases + i, lanes) : splat(0);
        group.for_rows([&](size_t row) KERF_LAMBDA {
          const Vector standard = (load(in + row * length + i, lanes) - means[row]) * inverses[row];
          store(hn::MulAdd(standard, scale, bias), out + row * length + i, lanes);
        });
      });
}

void normalize_vectors(const Normalization<float>& task, const float* in, float* out) {
  for_row_groups(task.rows, task.columns, [&](auto group) KERF_LAMBDA {
    const size_t start = group.first * task.columns;
    normalize_group(task, group, in + start, out + start);
  });
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(normalize_vectors);

void normalize(const Normalization<float>& task, const float* in, float* out) {
  HWY_DYNAMIC_DISPATCH(normalize_vectors)(task, in, out);
}

}  // namespace kerf::kernels
#endif
