// Making, reading and writing tensors of numbers and of strings.
#include <algorithm>
#include <new>

#include "allocator.h"
#include "kerf/text.h"
#include "slots.h"
#include "type_info.h"
#include "value.h"

namespace kerf::drop_in {
namespace {

/// Throws if the value is no tensor.
ElementType tensor_type(const OrtValue& value) {
  if (kind_of(value.type) != ONNX_TYPE_TENSOR)
    reject("a tensor is wanted, but the value is " + describe(value));
  return value.type;
}

std::vector<std::string>& strings_of(const OrtValue& value) {
  if (!value.strings) reject("a tensor of strings is wanted, but the value is " + describe(value));
  return *value.strings;
}

std::string& string_at(const OrtValue& value, size_t index) {
  std::vector<std::string>& strings = strings_of(value);
  if (index >= strings.size())
    reject("there is no element " + std::to_string(index) + " in " + describe(value));
  return strings[index];
}

size_t total_length(const std::vector<std::string>& strings) {
  size_t length = 0;
  for (const std::string& text : strings) length += text.size();
  return length;
}

void require_count(const OrtValue& value, size_t count) {
  if (count == strings_of(value).size()) return;
  reject("the array has " + std::to_string(count) + " elements, but the value is " +
         describe(value) + "; give one for each string");
}

void require_buffer(const void* buffer, size_t size, size_t needed) {
  if (!buffer) size = 0;
  if (size >= needed) return;
  reject("the buffer has " + std::to_string(size) + " bytes, but " + std::to_string(needed) +
         " are needed");
}

/// A tensor without elements as yet.
std::unique_ptr<OrtValue> new_tensor(ONNXTensorElementDataType type, const int64_t* sizes,
                                     size_t rank) {
  const std::span shape = array(sizes, rank);
  return std::make_unique<OrtValue>(OrtValue{element_type(type), {shape.begin(), shape.end()}});
}

/// One that `size` bytes at `data` can hold.
std::unique_ptr<OrtValue> new_tensor_for(const void* data, size_t size,
                                         ONNXTensorElementDataType type, const int64_t* sizes,
                                         size_t rank) {
  auto value = new_tensor(type, sizes, rank);
  if (value->type == ElementType::String)
    reject(
        "strings cannot lie in a caller's buffer; make the tensor with an allocator and fill it");
  require_buffer(data, size, packed_size(value->type, value->shape));
  return value;
}

void* elements_of(const OrtValue& value) {
  return tensor_type(value) == ElementType::String ? value.strings->data() : value.numbers.get();
}

void* element_at(const OrtValue& value, std::span<const int64_t> location) {
  const int bits = bit_width(tensor_type(value));
  if (bits < 8) reject("the elements of " + describe(value) + " have no addresses of their own");
  const auto is_within = [](int64_t index, int64_t size) { return index >= 0 && index < size; };
  if (!std::ranges::equal(location, value.shape, is_within)) {
    reject("there is no element " + format_shape({location.begin(), location.end()}) + " in " +
           describe(value));
  }
  int64_t offset = 0;
  for (size_t axis = 0; axis < location.size(); ++axis)
    offset = offset * value.shape[axis] + location[axis];
  return static_cast<char*>(value.numbers.get()) + offset * (bits / 8);
}

void add_tensor_creation(OrtApi& api) {
  implement(api.CreateTensorAsOrtValue, [](OrtAllocator& allocator, const int64_t* sizes,
                                           size_t rank, ONNXTensorElementDataType type) {
    auto value = new_tensor(type, sizes, rank);
    if (value->type == ElementType::String) {
      value->strings =
          std::make_shared<std::vector<std::string>>(element_count(value->type, value->shape));
    } else if (const size_t size = packed_size(value->type, value->shape); size > 0) {
      value->numbers = owned_by(allocator, allocator.Alloc(&allocator, size));
      if (!value->numbers) throw std::bad_alloc();
    }
    return value.release();
  });
  implement(api.CreateTensorWithDataAsOrtValue,
            [](const OrtMemoryInfo& memory, void* data, size_t size, const int64_t* sizes,
               size_t rank, ONNXTensorElementDataType type) {
              require_cpu(memory);
              auto value = new_tensor_for(data, size, type, sizes, rank);
              value->numbers = std::shared_ptr<void>(std::shared_ptr<void>(), data);
              return value.release();
            });
  implement(api.CreateTensorWithDataAndDeleterAsOrtValue,
            [](OrtAllocator& deleter, void* data, size_t size, const int64_t* sizes, size_t rank,
               ONNXTensorElementDataType type) {
              auto value = new_tensor_for(data, size, type, sizes, rank);
              value->numbers = owned_by(deleter, data);
              return value.release();
            });
}

void add_strings(OrtApi& api) {
  implement(api.FillStringTensor, [](OrtValue& value, const char* const* strings, size_t count) {
    require_count(value, count);
    std::ranges::copy(full_array(strings, count), value.strings->begin());
  });
  implement(api.FillStringTensorElement, [](OrtValue& value, std::string_view text, size_t index) {
    string_at(value, index) = text;
  });
  implement(api.GetResizedStringTensorElementBuffer,
            [](OrtValue& value, size_t index, size_t length) {
              std::string& text = string_at(value, index);
              text.resize(length);
              return text.data();
            });

  implement(api.GetStringTensorDataLength,
            [](const OrtValue& value) { return total_length(strings_of(value)); });
  implement(api.GetStringTensorContent,
            [](const OrtValue& value, void* buffer, size_t size, size_t* offsets, size_t count) {
              require_count(value, count);
              require_buffer(buffer, size, total_length(*value.strings));
              const std::span starts = array(offsets, count);
              for (size_t i = 0, offset = 0; i < count; ++i) {
                const std::string& text = (*value.strings)[i];
                starts[i] = offset;
                offset += text.copy(static_cast<char*>(buffer) + offset, text.size());
              }
            });
  implement(api.GetStringTensorElementLength,
            [](const OrtValue& value, size_t index) { return string_at(value, index).size(); });
  implement(api.GetStringTensorElement,
            [](const OrtValue& value, size_t size, size_t index, void* buffer) {
              const std::string& text = string_at(value, index);
              require_buffer(buffer, size, text.size());
              text.copy(static_cast<char*>(buffer), text.size());
            });
}

}  // namespace

void add_tensors(OrtApi& api) {
  add_tensor_creation(api);
  add_strings(api);
  implement(api.GetTensorMutableData, [](OrtValue& value) { return elements_of(value); });
  implement(api.GetTensorData, [](const OrtValue& value) { return elements_of(value); });
  implement(api.TensorAt, [](OrtValue& value, const int64_t* location, size_t rank) {
    return element_at(value, array(location, rank));
  });
  implement(api.GetTensorSizeInBytes, [](const OrtValue& value) {
    if (tensor_type(value) == ElementType::String)
      reject("strings have no one size; ask for their length instead");
    return packed_size(value.type, value.shape);
  });
  implement(api.GetTensorTypeAndShape, [](const OrtValue& value) {
    return new OrtTensorTypeAndShapeInfo(tensor_info(tensor_type(value), value.shape));
  });
  implement(api.GetTensorElementTypeAndShapeDataReference,
            [](const OrtValue& value, ONNXTensorElementDataType& type, const int64_t*& sizes,
               size_t& rank) {
              type = abi_type(tensor_type(value));
              sizes = value.shape.data();
              rank = value.shape.size();
            });
  implement(api.GetTensorMemoryInfo, [](const OrtValue& /*value*/) { return &cpu_memory(); });
}

}  // namespace kerf::drop_in
