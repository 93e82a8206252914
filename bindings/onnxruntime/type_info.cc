#include "type_info.h"

#include <algorithm>
#include <array>

#include "slots.h"

namespace kerf::drop_in {
namespace {

/// Up to this type the ABI has ONNX's numbers.
constexpr int kLastSharedType = static_cast<int>(ElementType::Float4E2M1);
constexpr std::array kLaterTypes = {ElementType::UInt2, ElementType::Int2, ElementType::Float8E8M0};

std::shared_ptr<const OrtTypeInfo> part_of(const TensorInfo& info, size_t index) {
  return std::make_shared<const OrtTypeInfo>(
      type_info(index < info.parts.size() ? info.parts[index] : TensorInfo()));
}

/// The ABI gives -1 if a size is open.
size_t count_elements(const Shape& sizes) {
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; })) return SIZE_MAX;
  int64_t count = 1;
  for (const int64_t size : sizes) {
    if (__builtin_mul_overflow(count, size, &count)) reject("the shape has too many elements");
  }
  return static_cast<size_t>(count);
}

void add_tensor_infos(OrtApi& api) {
  using Info = OrtTensorTypeAndShapeInfo;
  implement(api.CreateTensorTypeAndShapeInfo, [] { return new Info; });
  release_with_delete(api.ReleaseTensorTypeAndShapeInfo);
  implement(api.SetTensorElementType,
            [](Info& info, ONNXTensorElementDataType type) { info.type = type; });
  implement(api.SetDimensions, [](Info& info, const int64_t* sizes, size_t rank) {
    const std::span given = array(sizes, rank);
    info.sizes.assign(given.begin(), given.end());
    info.names.resize(rank);
    info.has_shape = true;
  });
  implement(api.SetSymbolicDimensions, [](Info& info, const char** names, size_t count) {
    const std::span given = full_array(names, count);
    info.sizes.resize(std::max(info.sizes.size(), count), -1);
    info.names.assign(given.begin(), given.end());
    info.names.resize(info.sizes.size());
    info.has_shape = true;
  });

  implement(api.GetTensorElementType, [](const Info& info) { return info.type; });
  implement(api.GetDimensionsCount, [](const Info& info) { return info.sizes.size(); });
  implement(api.GetDimensions, [](const Info& info, int64_t* sizes, size_t room) {
    const std::span filled = array(sizes, std::min(room, info.sizes.size()));
    std::copy_n(info.sizes.begin(), filled.size(), filled.begin());
  });
  implement(api.GetSymbolicDimensions, [](const Info& info, const char** names, size_t room) {
    const std::span filled = array(names, std::min(room, info.names.size()));
    for (size_t axis = 0; axis < filled.size(); ++axis) filled[axis] = info.names[axis].c_str();
  });
  implement(api.GetTensorShapeElementCount,
            [](const Info& info) { return count_elements(info.sizes); });
  api.TensorTypeAndShape_HasShape = [](const Info* info) noexcept {
    return info && info->has_shape;
  };
}

}  // namespace

ONNXTensorElementDataType abi_type(ElementType type) {
  auto number = static_cast<ptrdiff_t>(type);
  if (number > kLastSharedType) {
    const auto* later = std::ranges::find(kLaterTypes, type);
    number = later == kLaterTypes.end() ? 0 : kLastSharedType + 1 + (later - kLaterTypes.begin());
  }
  return static_cast<ONNXTensorElementDataType>(number);
}

ElementType element_type(ONNXTensorElementDataType type) {
  const int number = static_cast<int>(type);
  if (number <= 0 || number > kLastSharedType + std::ssize(kLaterTypes)) {
    reject("there is no element type " + std::to_string(number) +
           "; give one of ONNXTensorElementDataType");
  }
  return number <= kLastSharedType ? static_cast<ElementType>(number)
                                   : kLaterTypes[number - kLastSharedType - 1];
}

ONNXType kind_of(ElementType type) {
  switch (type) {
    case ElementType::Sequence: return ONNX_TYPE_SEQUENCE;
    case ElementType::Map: return ONNX_TYPE_MAP;
    case ElementType::None: return ONNX_TYPE_UNKNOWN;
    default: return ONNX_TYPE_TENSOR;
  }
}

OrtTensorTypeAndShapeInfo tensor_info(ElementType type, const Shape& shape) {
  return {abi_type(type), true, shape, std::vector<std::string>(shape.size())};
}

OrtTypeInfo type_info(const TensorInfo& info) {
  OrtTypeInfo result{kind_of(info.type)};
  if (result.kind == ONNX_TYPE_SEQUENCE) {
    result.sequence = {part_of(info, 0)};
  } else if (result.kind == ONNX_TYPE_MAP) {
    result.map = {part_of(info, 0)->tensor.type, part_of(info, 1)};
  } else {
    result.tensor = {abi_type(info.type), info.shape.has_value()};
    for (const Dimension& axis : info.shape.value_or(std::vector<Dimension>())) {
      result.tensor.sizes.push_back(axis.size.value_or(-1));
      result.tensor.names.push_back(axis.size ? "" : axis.name);
    }
  }
  if (!info.is_optional) return result;
  return {.kind = ONNX_TYPE_OPTIONAL,
          .optional = {std::make_shared<const OrtTypeInfo>(std::move(result))}};
}

void add_type_infos(OrtApi& api) {
  add_tensor_infos(api);
  release_with_delete(api.ReleaseTypeInfo);
  implement(api.GetOnnxTypeFromTypeInfo, [](const OrtTypeInfo& info) { return info.kind; });
  implement(api.GetDenotationFromTypeInfo,
            [](const OrtTypeInfo& /*info*/, const char*& denotation, size_t& length) {
              denotation = "";
              length = 0;
            });

  implement(api.CastTypeInfoToTensorInfo, [](const OrtTypeInfo& info) {
    return info.kind == ONNX_TYPE_TENSOR ? &info.tensor : nullptr;
  });
  implement(api.CastTypeInfoToSequenceTypeInfo, [](const OrtTypeInfo& info) {
    return info.kind == ONNX_TYPE_SEQUENCE ? &info.sequence : nullptr;
  });
  implement(api.CastTypeInfoToMapTypeInfo, [](const OrtTypeInfo& info) {
    return info.kind == ONNX_TYPE_MAP ? &info.map : nullptr;
  });
  implement(api.CastTypeInfoToOptionalTypeInfo, [](const OrtTypeInfo& info) {
    return info.kind == ONNX_TYPE_OPTIONAL ? &info.optional : nullptr;
  });

  implement(api.GetSequenceElementType,
            [](const OrtSequenceTypeInfo& info) { return new OrtTypeInfo(*info.item); });
  implement(api.GetMapKeyType, [](const OrtMapTypeInfo& info) { return info.key; });
  implement(api.GetMapValueType,
            [](const OrtMapTypeInfo& info) { return new OrtTypeInfo(*info.value); });
  implement(api.GetOptionalContainedTypeInfo,
            [](const OrtOptionalTypeInfo& info) { return new OrtTypeInfo(*info.content); });
}

}  // namespace kerf::drop_in
