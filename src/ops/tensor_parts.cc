#include "ops/tensor_parts.h"

#include <algorithm>

#include "base/fail.h"
#include "graph/facts.h"
#include "ops/lines.h"
#include "ops/operands.h"
#include "tensor/convert.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

size_t row_bytes(const Tensor& tensor, size_t axis) {
  return element_count(tensor.shape(), axis, tensor.shape().size()) * element_size(tensor.type());
}

std::string describe(const Tensor& tensor) {
  return Facts::of(tensor.type(), tensor.shape()).describe();
}

}  // namespace

Tensor owning_strings(const Tensor& tensor) {
  return tensor.type() == ElementType::String ? tensor.clone() : tensor;
}

Tensor slice_along(const Tensor& tensor, size_t axis, int64_t start, int64_t count) {
  Shape shape = tensor.shape();
  shape[axis] = count;
  Tensor part(tensor.type(), shape);
  const char* in = static_cast<const char*>(tensor.data()) + start * row_bytes(tensor, axis + 1);
  const size_t length = row_bytes(part, axis);
  for (size_t row = 0; row * length < part.byte_size(); ++row) {
    std::copy_n(in + row * row_bytes(tensor, axis), length,
                static_cast<char*>(part.mutable_data()) + row * length);
  }
  return owning_strings(part);
}

Tensor item_along(const Tensor& tensor, size_t axis, int64_t position) {
  Shape shape = tensor.shape();
  shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
  return slice_along(tensor, axis, position, 1).reshaped(shape);
}

Tensor take_along(const Tensor& tensor, size_t axis, const Shape& positions) {
  const Lines lines(tensor.shape(), axis);
  Shape shape = tensor.shape();
  shape[axis] = std::ssize(positions);
  Tensor result(tensor.type(), shape);
  if (result.size() == 0) return result;
  const size_t bytes = lines.stride * element_size(tensor.type());
  const auto* in = static_cast<const std::byte*>(tensor.data());
  auto* out = static_cast<std::byte*>(result.mutable_data());
  for (size_t i = 0; i < lines.outer; ++i, in += lines.length * bytes) {
    for (const int64_t position : positions) out = std::copy_n(in + position * bytes, bytes, out);
  }
  return owning_strings(result);
}

Tensor concatenate(std::span<const Tensor> tensors, int64_t axis) {
  const Tensor& first = tensors.front();
  const size_t index = resolve_axis(axis, first.shape().size());
  Shape shape = first.shape();
  shape[index] = 0;
  for (const Tensor& tensor : tensors) {
    Shape others = tensor.shape();
    if (others.size() == shape.size()) others[index] = shape[index];
    if (tensor.type() != first.type() || others != shape) {
      fail(ErrorCode::InvalidInput, "{} and {} cannot be joined along axis {}", describe(first),
           describe(tensor), index);
    }
    shape[index] += tensor.shape()[index];
  }
  Tensor whole(first.type(), shape);
  char* out = static_cast<char*>(whole.mutable_data());
  for (size_t row = 0; row * row_bytes(whole, index) < whole.byte_size(); ++row) {
    for (const Tensor& tensor : tensors) {
      const size_t length = row_bytes(tensor, index);
      out = std::copy_n(static_cast<const char*>(tensor.data()) + row * length, length, out);
    }
  }
  return owning_strings(whole);
}

Tensor stack(std::span<const Tensor> tensors, int64_t axis) {
  std::vector<Tensor> widened;
  for (const Tensor& tensor : tensors) {
    Shape shape = tensor.shape();
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(resolve_axis(axis, shape.size() + 1)), 1);
    widened.push_back(tensor.reshaped(shape));
  }
  return concatenate(widened, axis);
}

int64_t only_integer(const Tensor& tensor, std::string_view role) {
  if (!is_convertible(tensor.type()) || tensor.size() != 1) {
    fail(ErrorCode::InvalidInput, "its {} must be one number, but is {}", role, describe(tensor));
  }
  return to_vector<int64_t>(tensor)[0];
}

}  // namespace kerf::ops
