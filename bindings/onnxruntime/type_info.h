#pragma once

#include <onnxruntime_c_api.h>

#include <memory>
#include <string>
#include <vector>

#include "kerf/tensor.h"
#include "kerf/tensor_info.h"

struct OrtTensorTypeAndShapeInfo {
  ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  bool has_shape = false;
  /// An open size is -1.
  kerf::Shape sizes = {};
  /// As many as there are sizes.
  std::vector<std::string> names = {};
};

struct OrtSequenceTypeInfo {
  std::shared_ptr<const OrtTypeInfo> item;
};

struct OrtMapTypeInfo {
  ONNXTensorElementDataType key;
  std::shared_ptr<const OrtTypeInfo> value;
};

struct OrtOptionalTypeInfo {
  std::shared_ptr<const OrtTypeInfo> content;
};

/// Only the member for its kind is set.
struct OrtTypeInfo {
  ONNXType kind = ONNX_TYPE_UNKNOWN;
  OrtTensorTypeAndShapeInfo tensor = {};
  OrtSequenceTypeInfo sequence = {};
  OrtMapTypeInfo map = {};
  OrtOptionalTypeInfo optional = {};
};

namespace kerf::drop_in {

/// Undefined if the ABI has no number for the type.
ONNXTensorElementDataType abi_type(ElementType type);
/// Throws if there is no such type.
ElementType element_type(ONNXTensorElementDataType type);

ONNXType kind_of(ElementType type);

OrtTensorTypeAndShapeInfo tensor_info(ElementType type, const Shape& shape);
OrtTypeInfo type_info(const TensorInfo& info);

}  // namespace kerf::drop_in
