#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "ops/registry.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// Gaussian elimination with partial pivoting. It overwrites the matrix.
double determinant(double* matrix, size_t size) {
  if (std::any_of(matrix, matrix + size * size, [](double x) { return std::isnan(x); })) return NAN;
  double result = 1;
  for (size_t column = 0; column < size; ++column) {
    double* top = matrix + column * size;
    double* pivot = top;
    for (size_t row = column + 1; row < size; ++row) {
      if (std::fabs(matrix[row * size + column]) > std::fabs(pivot[column]))
        pivot = matrix + row * size;
    }
    if (pivot[column] == 0) return 0;
    if (pivot != top) {
      std::swap_ranges(top + column, top + size, pivot + column);
      result = -result;
    }
    result *= top[column];
    for (size_t row = column + 1; row < size; ++row) {
      double* below = matrix + row * size;
      const double factor = below[column] / top[column];
      for (size_t i = column + 1; i < size; ++i) below[i] -= factor * top[i];
    }
  }
  return result;
}

class Det final : public Operator {
 public:
  explicit Det(const Node& /*node*/) : Operator({.widens = true}) {}

  void infer(Inference& inference) const override {
    const Dims& dims = inference.dims(0);
    if (dims.size() < 2 || differ(dims.back(), dims[dims.size() - 2]))
      fail(ErrorCode::InvalidModel, "only square matrices have a determinant");
    inference.output().dims = Dims(dims.begin(), dims.end() - 2);
  }

  Kernel prepare(Preparation& preparation) const override {
    const auto size = static_cast<size_t>(preparation.shape(0).back());
    const size_t area = size * size;
    const size_t count = element_count(preparation.output().shape);
    const size_t scratch =
        preparation.reserve_scratch(checked_multiply(area, sizeof(double) * preparation.threads()));
    return visit_float(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [=](const Buffers& buffers) {
        buffers.team().for_each(count, [&](size_t index, size_t member) {
          double* matrix = buffers.scratch<double>(scratch) + member * area;
          std::copy_n(buffers.in<T>(0) + index * area, area, matrix);
          buffers.out<T>()[index] = static_cast<T>(determinant(matrix, size));
        });
      };
    });
  }
};

}  // namespace

void register_determinant(Registry& registry) { registry.add<Det>("Det"); }

}  // namespace kerf::ops
