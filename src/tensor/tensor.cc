#include "kerf/tensor.h"

#include "base/fail.h"
#include "base/memory.h"
#include "base/text.h"
#include "kerf/tensor_info.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf {

Tensor::Tensor(ElementType type, Shape shape) {
  const std::shared_ptr<std::byte> storage = allocate(byte_count(type, shape));
  *this = adopt(type, std::move(shape), storage);
}

Tensor Tensor::adopt(ElementType type, Shape shape, const std::shared_ptr<void>& memory) {
  Tensor tensor = borrow(type, std::move(shape), memory.get(), memory);
  tensor.writable_ = true;
  return tensor;
}

Tensor Tensor::borrow(ElementType type, Shape shape, const void* data,
                      std::shared_ptr<const void> owner) {
  element_size(type);  // Refuses what is no tensor.
  Tensor tensor;
  tensor.type_ = type;
  tensor.size_ = element_count(shape);
  tensor.shape_ = std::move(shape);
  tensor.data_ = data;
  tensor.owner_ = std::move(owner);
  if (data == nullptr && tensor.size_ > 0) {
    fail(ErrorCode::InvalidArgument, "a tensor of shape {} needs data, but got a null pointer",
         format_shape(tensor.shape_));
  }
  return tensor;
}

Tensor Tensor::of_strings(Shape shape, std::vector<std::string> strings) {
  const auto storage =
      std::make_shared<std::pair<std::vector<std::string>, std::vector<std::string_view>>>();
  storage->first = std::move(strings);
  storage->second.assign(storage->first.begin(), storage->first.end());
  const auto count = std::ssize(storage->second);
  return borrow(ElementType::String, {count}, storage->second.data(), storage)
      .reshaped(std::move(shape));
}

Tensor Tensor::container(ElementType type, std::vector<Tensor> items) {
  const auto storage = std::make_shared<const std::vector<Tensor>>(std::move(items));
  Tensor tensor;
  tensor.type_ = type;
  tensor.shape_ = {std::ssize(*storage)};
  tensor.size_ = storage->size();
  tensor.data_ = storage->data();
  tensor.owner_ = storage;
  return tensor;
}

Tensor Tensor::sequence(std::vector<Tensor> items) {
  return container(ElementType::Sequence, std::move(items));
}

Tensor Tensor::map(Tensor keys, Tensor values) {
  if (keys.shape().size() != 1 || keys.shape() != values.shape()) {
    fail(ErrorCode::InvalidArgument,
         "a map has keys of shape {} and values of shape {}; give one value for each key",
         format_shape(keys.shape()), format_shape(values.shape()));
  }
  return container(ElementType::Map, {std::move(keys), std::move(values)});
}

Tensor Tensor::none() { return container(ElementType::None, {}); }

std::span<const Tensor> Tensor::items() const {
  if (!is_container(type_))
    fail(ErrorCode::InvalidInput, "a sequence or a map is wanted, but this is a tensor of {}",
         to_string(type_));
  return {static_cast<const Tensor*>(data_), size_};
}

size_t Tensor::byte_size() const { return byte_count(type_, shape_); }

void* Tensor::mutable_data() {
  if (!writable_) fail(ErrorCode::InvalidArgument, "the tensor is read-only; clone() it first");
  return const_cast<void*>(data_);
}

Tensor Tensor::reshaped(Shape shape) const {
  require_size(element_count(shape));
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

Tensor Tensor::clone() const {
  if (type_ == ElementType::String) {
    const std::span<const std::string_view> strings = values<std::string_view>();
    return of_strings(shape_, std::vector<std::string>(strings.begin(), strings.end()));
  }
  if (is_container(type_)) {
    std::vector<Tensor> copies;
    for (const Tensor& item : items()) copies.push_back(item.clone());
    return container(type_, std::move(copies));
  }
  Tensor copy(type_, shape_);
  std::copy_n(static_cast<const char*>(data_), byte_size(),
              static_cast<char*>(copy.mutable_data()));
  return copy;
}

void Tensor::require_type(ElementType type) const {
  if (type != type_) {
    fail(ErrorCode::InvalidArgument, "the tensor holds {}, not {}", to_string(type_),
         to_string(type));
  }
}

void Tensor::require_size(size_t size) const {
  if (size != size_) {
    fail(ErrorCode::InvalidArgument, "a tensor of shape {} has {} elements, not {}",
         format_shape(shape_), size_, size);
  }
}

std::string describe(const TensorInfo& info) {
  if (info.is_optional) return "optional " + describe({"", info.type, info.shape, info.parts});
  if (is_container(info.type)) {
    std::vector<std::string> parts;
    for (const TensorInfo& part : info.parts) parts.push_back(describe(part));
    return std::string(to_string(info.type)) + (parts.empty() ? "" : " of " + join(parts, " to "));
  }
  const std::string type(to_string(info.type));
  if (!info.shape) return type + "[...]";
  std::vector<std::string> sizes;
  for (const Dimension& dimension : *info.shape) {
    if (dimension.size) {
      sizes.push_back(std::to_string(*dimension.size));
    } else {
      sizes.push_back(dimension.name.empty() ? "?" : printable(dimension.name));
    }
  }
  return type + "[" + join(sizes, ", ") + "]";
}

}  // namespace kerf
