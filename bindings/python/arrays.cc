#include "arrays.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <vector>

#include "text_caster.h"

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

bool holds_scores(const Tensor& map) {
  if (map.type() != ElementType::Map || map.items()[1].type() != ElementType::Float32) return false;
  const ElementType labels = map.items()[0].type();
  return labels == ElementType::Int64 || labels == ElementType::String;
}

nb::object label_at(const Tensor& labels, size_t index) {
  return labels.type() == ElementType::Int64
             ? nb::cast(labels.values<int64_t>()[index])
             : nb::cast(std::string(labels.values<std::string_view>()[index]));
}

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

nb::object to_score_dicts(const Tensor& sequence) {
  if (!std::ranges::all_of(sequence.items(), holds_scores)) return nb::none();
  nb::list dicts;
  for (const Tensor& map : sequence.items()) {
    const std::span<const float> scores = map.items()[1].values<float>();
    const nb::dict dict;
    for (size_t i = 0; i < scores.size(); ++i) dict[label_at(map.items()[0], i)] = scores[i];
    dicts.append(dict);
  }
  return dicts;
}

}  // namespace kerf::python
