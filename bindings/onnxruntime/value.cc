#include "value.h"

#include <algorithm>

#include "kerf/text.h"
#include "status.h"
#include "type_info.h"

namespace kerf::drop_in {
namespace {

bool is_narrow(ElementType type) { return bit_width(type) > 0 && bit_width(type) < 8; }

/// A tensor that is never read, for its checks and its sizes.
Tensor outline(ElementType type, const Shape& shape) { return Tensor::borrow(type, shape, &shape); }

Tensor unpacked(const OrtValue& value) {
  Tensor tensor(value.type, value.shape);
  const int bits = bit_width(value.type);
  const auto* source = static_cast<const uint8_t*>(value.numbers.get());
  auto* target = static_cast<uint8_t*>(tensor.mutable_data());
  for (size_t i = 0; i < tensor.size(); ++i)
    target[i] = (source[i * bits / 8] >> (i * bits % 8)) & ((1 << bits) - 1);
  return tensor;
}

/// The same elements as bytes.
Tensor packed(const Tensor& tensor) {
  const size_t size = packed_size(tensor.type(), tensor.shape());
  Tensor bytes(ElementType::UInt8, {static_cast<int64_t>(size)});
  const int bits = bit_width(tensor.type());
  const auto* source = static_cast<const uint8_t*>(tensor.data());
  const std::span target = bytes.mutable_values<uint8_t>();
  std::ranges::fill(target, 0);
  for (size_t i = 0; i < tensor.size(); ++i)
    target[i * bits / 8] |= (source[i] & ((1 << bits) - 1)) << (i * bits % 8);
  return bytes;
}

}  // namespace

size_t element_count(ElementType type, const Shape& shape) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; }))
    reject("a tensor cannot have the shape " + format_shape(shape) + "; give every size");
  return outline(type, shape).size();
}

size_t packed_size(ElementType type, const Shape& shape) {
  const size_t count = element_count(type, shape);
  if (!is_narrow(type)) return outline(type, shape).byte_size();
  const size_t per_byte = 8 / bit_width(type);
  return (count + per_byte - 1) / per_byte;
}

Tensor tensor_of(const OrtValue& value) {
  switch (value.type) {
    case ElementType::None: return Tensor::none();
    case ElementType::Map: return Tensor::map(tensor_of(value.items[0]), tensor_of(value.items[1]));
    case ElementType::String: return Tensor::of_strings(value.shape, *value.strings);
    case ElementType::Sequence: {
      std::vector<Tensor> items;
      for (const OrtValue& item : value.items) items.push_back(tensor_of(item));
      return Tensor::sequence(std::move(items));
    }
    default:
      if (is_narrow(value.type)) return unpacked(value);
      return Tensor::borrow(value.type, value.shape, value.numbers.get(), value.numbers);
  }
}

OrtValue value_of(Tensor tensor) {
  OrtValue value{tensor.type()};
  if (kind_of(value.type) != ONNX_TYPE_TENSOR) {
    for (const Tensor& item : tensor.items()) value.items.push_back(value_of(item));
    return value;
  }
  if (abi_type(value.type) == ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED) {
    throw Error(ErrorCode::Unsupported, "ONNX Runtime's interface has no type " +
                                            std::string(to_string(value.type)) +
                                            "; cast the output to a wider one");
  }
  value.shape = tensor.shape();
  if (value.type == ElementType::String) {
    const std::span strings = tensor.values<std::string_view>();
    value.strings = std::make_shared<std::vector<std::string>>(strings.begin(), strings.end());
    return value;
  }
  if (is_narrow(value.type)) tensor = packed(tensor);
  const auto owner =
      std::make_shared<Tensor>(tensor.is_writable() ? std::move(tensor) : tensor.clone());
  value.numbers = std::shared_ptr<void>(owner, owner->mutable_data());
  return value;
}

void require_fit(const OrtValue& result, const OrtValue& target, const std::string& output) {
  if (target.type == ElementType::None) return;
  if (target.type == result.type && target.shape == result.shape) return;
  reject("the output " + in_quotes(output) + " is " + describe(result) +
         ", but the value given for it is " + describe(target) + "; give one that fits, or none");
}

void write_into(OrtValue& target, OrtValue result) {
  if (kind_of(target.type) != ONNX_TYPE_TENSOR) {
    target = std::move(result);
  } else if (target.strings) {
    *target.strings = std::move(*result.strings);
  } else {
    std::copy_n(static_cast<const char*>(result.numbers.get()),
                packed_size(target.type, target.shape), static_cast<char*>(target.numbers.get()));
  }
}

std::string describe(const OrtValue& value) {
  const std::string type(to_string(value.type));
  return kind_of(value.type) == ONNX_TYPE_TENSOR ? type + format_shape(value.shape) : type;
}

}  // namespace kerf::drop_in
