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
  *this = borrow(type, std::move(shape), storage.get(), storage);
  writable_ = true;
}

Tensor Tensor::borrow(ElementType type, Shape shape, const void* data,
                      std::shared_ptr<const void> owner) {
  if (bit_width(type) == 0) fail_on_type(type);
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
