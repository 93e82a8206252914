// Sequences and maps, and the calls that tell one kind of value from another.
#include "slots.h"
#include "type_info.h"
#include "value.h"

namespace kerf::drop_in {
namespace {

/// The type of a value's items, without their shapes.
TensorInfo shapeless_info(const OrtValue& value) {
  TensorInfo info{"", value.type, std::nullopt};
  const size_t parts = value.type == ElementType::Map ? 2 : 1;
  for (size_t i = 0; i < parts && i < value.items.size(); ++i)
    info.parts.push_back(shapeless_info(value.items[i]));
  return info;
}

const std::vector<OrtValue>& items_of(const OrtValue& value) {
  if (value.type != ElementType::Sequence && value.type != ElementType::Map)
    reject("a sequence or a map is wanted, but the value is " + describe(value));
  return value.items;
}

OrtValue copy_of(const OrtValue& value) { return value_of(tensor_of(value)); }

OrtValue sequence_of(std::span<const OrtValue* const> items) {
  if (items.empty()) reject("a sequence takes its type from its items; give at least one");
  OrtValue sequence{ElementType::Sequence};
  for (const OrtValue* item : items) {
    if (item->type != items[0]->type) {
      reject("a sequence cannot hold both " + describe(*items[0]) + " and " + describe(*item) +
             "; give items of one type");
    }
    sequence.items.push_back(*item);
  }
  return sequence;
}

OrtValue map_of(std::span<const OrtValue* const> parts) {
  if (parts.size() != 2 || kind_of(parts[0]->type) != ONNX_TYPE_TENSOR ||
      kind_of(parts[1]->type) != ONNX_TYPE_TENSOR) {
    reject("a map is made of two tensors; give its keys and its values");
  }
  return value_of(Tensor::map(tensor_of(*parts[0]), tensor_of(*parts[1])));
}

}  // namespace

void add_containers(OrtApi& api) {
  release_with_delete(api.ReleaseValue);
  implement(api.GetValueType, [](const OrtValue& value) { return kind_of(value.type); });
  implement(api.IsTensor,
            [](const OrtValue& value) { return kind_of(value.type) == ONNX_TYPE_TENSOR; });
  implement(api.IsSparseTensor, [](const OrtValue& /*value*/) { return false; });
  implement(api.HasValue, [](const OrtValue& value) { return value.type != ElementType::None; });
  implement(api.GetTypeInfo, [](const OrtValue& value) {
    if (kind_of(value.type) != ONNX_TYPE_TENSOR)
      return new OrtTypeInfo(type_info(shapeless_info(value)));
    return new OrtTypeInfo{ONNX_TYPE_TENSOR, tensor_info(value.type, value.shape)};
  });

  implement(api.CreateValue, [](const OrtValue* const* values, size_t count, ONNXType kind) {
    if (kind != ONNX_TYPE_SEQUENCE && kind != ONNX_TYPE_MAP)
      reject("only a sequence or a map can be made of other values");
    const std::span parts = full_array(values, count);
    return new OrtValue(kind == ONNX_TYPE_MAP ? map_of(parts) : sequence_of(parts));
  });
  implement(api.GetValueCount, [](const OrtValue& value) { return items_of(value).size(); });
  implement(api.GetValue, [](const OrtValue& value, int index, OrtAllocator* /*allocator*/) {
    if (index < 0 || index >= std::ssize(items_of(value))) {
      reject("there is no item " + std::to_string(index) + " in a " + describe(value) + " of " +
             std::to_string(value.items.size()));
    }
    return new OrtValue(copy_of(value.items[index]));
  });
}

}  // namespace kerf::drop_in
