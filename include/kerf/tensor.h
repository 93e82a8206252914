#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kerf/element_type.h"
#include "kerf/export.h"

namespace kerf {

/// The sizes of a tensor's axes, the outermost first.
using Shape = std::vector<int64_t>;

/// A dense row-major array. Copies of a Tensor share its elements; clone() does not.
///
/// The elements of a string tensor are std::string_view.
class KERF_API Tensor {
 public:
  /// No tensor at all: its type is Undefined.
  Tensor() = default;

  /// Allocates a tensor, and leaves its elements for the caller to write.
  Tensor(ElementType type, Shape shape);

  /// A read-only view of `data`, which must stay valid while `owner` or the view lives.
  static Tensor borrow(ElementType type, Shape shape, const void* data,
                       std::shared_ptr<const void> owner = nullptr);

  /// A writable tensor on `memory`, which must be large enough, and which nothing else may use.
  static Tensor adopt(ElementType type, Shape shape, const std::shared_ptr<void>& memory);

  /// A tensor holding a copy of `values`, which must fill `shape` exactly.
  template <typename T>
  static Tensor of(Shape shape, const std::vector<T>& values) {
    Tensor tensor(element_type_of<T>, std::move(shape));
    tensor.require_size(values.size());
    std::copy(values.begin(), values.end(), tensor.mutable_values<T>().begin());
    return tensor;
  }

  /// A tensor that owns `strings`, which must fill `shape` exactly.
  static Tensor of_strings(Shape shape, std::vector<std::string> strings);

  /// It shares the elements of its items.
  static Tensor sequence(std::vector<Tensor> items);
  /// `keys` and `values` have one axis, of one size.
  static Tensor map(Tensor keys, Tensor values);
  /// An optional that has no value.
  static Tensor none();

  ElementType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  /// The number of elements.
  size_t size() const { return size_; }
  /// Of the elements at data().
  size_t byte_size() const;

  const void* data() const { return data_; }
  /// False for a view of memory that is not Kerf's to change.
  bool is_writable() const { return writable_; }
  /// Throws unless is_writable().
  void* mutable_data();

  /// The elements. Throws unless T is their type.
  template <typename T>
  std::span<const T> values() const {
    require_type(element_type_of<T>);
    return {static_cast<const T*>(data_), size_};
  }

  /// The same. It also throws unless is_writable().
  template <typename T>
  std::span<T> mutable_values() {
    require_type(element_type_of<T>);
    return {static_cast<T*>(mutable_data()), size_};
  }

  /// A sequence's items, or a map's keys and values. Throws for a plain tensor.
  std::span<const Tensor> items() const;

  /// The same elements under another shape of equal size.
  Tensor reshaped(Shape shape) const;

  /// A writable copy that shares nothing.
  Tensor clone() const;

 private:
  static Tensor container(ElementType type, std::vector<Tensor> items);
  void require_type(ElementType type) const;
  void require_size(size_t size) const;

  ElementType type_ = ElementType::Undefined;
  bool writable_ = false;
  Shape shape_;
  size_t size_ = 0;
  const void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

/// Tensors by name.
using TensorMap = std::map<std::string, Tensor>;

}  // namespace kerf
