#pragma once

#include <cstdint>

/// The numbers of the fields of onnx.proto that Kerf looks at. It keeps all others as they are.
namespace kerf {

enum class ModelField : uint32_t {
  IrVersion = 1,
  ProducerName = 2,
  ProducerVersion = 3,
  Domain = 4,
  ModelVersion = 5,
  DocString = 6,
  Graph = 7,
  OpsetImport = 8,
  Metadata = 14,
  Function = 25,
};

enum class OpsetField : uint32_t { Domain = 1, Version = 2 };

enum class EntryField : uint32_t { Key = 1, Value = 2 };

enum class FunctionField : uint32_t {
  Name = 1,
  Input = 4,
  Output = 5,
  Node = 7,
  OpsetImport = 9,
  Domain = 10,
  DefaultAttribute = 11,
  Overload = 13,
};

enum class GraphField : uint32_t {
  Node = 1,
  Name = 2,
  Initializer = 5,
  Input = 11,
  Output = 12,
  ValueInfo = 13,
  SparseInitializer = 15,
};

enum class NodeField : uint32_t {
  Input = 1,
  Output = 2,
  Name = 3,
  OpType = 4,
  Attribute = 5,
  Domain = 7,
  Overload = 8,
};

enum class AttributeField : uint32_t {
  Name = 1,
  Float = 2,
  Integer = 3,
  String = 4,
  Tensor = 5,
  Graph = 6,
  Floats = 7,
  Integers = 8,
  Strings = 9,
  Tensors = 10,
  Type = 20,
  Reference = 21,
  SparseTensor = 22,
};

enum class AttributeType : int32_t {
  Undefined = 0,
  Float = 1,
  Integer = 2,
  String = 3,
  Tensor = 4,
  Graph = 5,
  Floats = 6,
  Integers = 7,
  Strings = 8,
  Tensors = 9,
  SparseTensor = 11,
};

enum class TensorField : uint32_t {
  Dims = 1,
  DataType = 2,
  FloatData = 4,
  Int32Data = 5,
  StringData = 6,
  Int64Data = 7,
  Name = 8,
  RawData = 9,
  DoubleData = 10,
  UInt64Data = 11,
  ExternalData = 13,
  DataLocation = 14,
};

/// The value of TensorField::DataLocation for data in another file.
inline constexpr int64_t kExternalLocation = 1;

enum class SparseTensorField : uint32_t { Values = 1, Indices = 2, Dims = 3 };

enum class ValueInfoField : uint32_t { Name = 1, Type = 2 };

enum class TypeField : uint32_t { Tensor = 1, Sequence = 4, Map = 5, Optional = 9 };

/// Of the messages for sequences and for optionals.
enum class WrapperField : uint32_t { ElementType = 1 };

enum class MapTypeField : uint32_t { KeyType = 1, ValueType = 2 };

enum class TensorTypeField : uint32_t { ElementType = 1, Shape = 2 };

enum class ShapeField : uint32_t { Dimension = 1 };

enum class DimensionField : uint32_t { Value = 1, Name = 2 };

}  // namespace kerf
