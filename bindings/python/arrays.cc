#include "arrays.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <vector>

namespace kerf::python {
namespace {

namespace nb = nanobind;

struct NumericType {
  ElementType element;
  nb::dlpack::dtype dtype;
};

template <typename T>
constexpr NumericType kNumeric = {element_type_of<T>, nb::dtype<T>()};

constexpr NumericType kTypes[] = {kNumeric<float>,    kNumeric<int64_t>, kNumeric<int32_t>,
                                  kNumeric<bool>,     kNumeric<double>,  kNumeric<uint8_t>,
                                  kNumeric<int8_t>,   kNumeric<int16_t>, kNumeric<uint16_t>,
                                  kNumeric<uint32_t>, kNumeric<uint64_t>};

}  // namespace

std::optional<Tensor> view_array(nb::handle array) {
  using Contiguous = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
  const auto view = std::make_shared<Contiguous>();
  if (!nb::try_cast(array, *view, /*convert=*/false)) return std::nullopt;
  const NumericType* const type = std::ranges::find(kTypes, view->dtype(), &NumericType::dtype);
  if (type == std::end(kTypes)) return std::nullopt;
  return Tensor::borrow(type->element, Shape(view->shape_ptr(), view->shape_ptr() + view->ndim()),
                        view->data(), view);
}

nb::object view_tensor(nb::handle tensor) {
  auto& source = nb::cast<Tensor&>(tensor);
  const NumericType* const type = std::ranges::find(kTypes, source.type(), &NumericType::element);
  if (type == std::end(kTypes) || !source.is_writable()) return nb::none();
  const std::vector<size_t> shape(source.shape().begin(), source.shape().end());
  return nb::ndarray<nb::numpy>(source.mutable_data(), shape.size(), shape.data(), tensor, nullptr,
                                type->dtype)
      .cast();
}

}  // namespace kerf::python
