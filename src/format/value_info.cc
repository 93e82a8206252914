#include "format/value_info.h"

#include "format/onnx_fields.h"
#include "format/wire_reader.h"
#include "graph/model.h"

namespace kerf {
namespace {

/// Calls `visit` with the payload of each occurrence of one field.
template <typename Field, typename Visitor>
void for_field(std::string_view message, Field field, const Visitor& visit) {
  for (WireReader reader(message); reader.next();) {
    if (reader.field<Field>() == field) {
      visit(reader.bytes());
    } else {
      reader.skip();
    }
  }
}

Dimension read_dimension(std::string_view message) {
  Dimension dimension;
  for (WireReader reader(message); reader.next();) {
    switch (reader.field<DimensionField>()) {
      case DimensionField::Value:
        // Exporters write -1 for a size that is open.
        if (const int64_t size = reader.integer(); size >= 0) dimension.size = size;
        break;
      case DimensionField::Name: dimension.name = reader.bytes(); break;
      default: reader.skip();
    }
  }
  return dimension;
}

void read_tensor_type(std::string_view message, TensorInfo& info) {
  for (WireReader reader(message); reader.next();) {
    switch (reader.field<TensorTypeField>()) {
      case TensorTypeField::ElementType:
        info.type = static_cast<ElementType>(reader.integer());
        break;
      case TensorTypeField::Shape: {
        std::vector<Dimension>& shape = info.shape.emplace();
        for_field(reader.bytes(), ShapeField::Dimension,
                  [&](std::string_view dimension) { shape.push_back(read_dimension(dimension)); });
        break;
      }
      default: reader.skip();
    }
  }
}

Message write_type(const TensorInfo& info) {
  Message tensor_type;
  tensor_type.add_integer(TensorTypeField::ElementType, static_cast<int64_t>(info.type));
  if (info.shape) {
    Message shape;
    for (const Dimension& dimension : *info.shape) {
      Message message;
      if (dimension.size) message.add_integer(DimensionField::Value, *dimension.size);
      if (!dimension.size) message.add_unless_default(DimensionField::Name, dimension.name);
      shape.add_message(ShapeField::Dimension, std::move(message));
    }
    tensor_type.add_message(TensorTypeField::Shape, std::move(shape));
  }
  Message type;
  type.add_message(TypeField::Tensor, std::move(tensor_type));
  return type;
}

}  // namespace

Declaration read_value_info(std::string_view message) {
  Declaration declaration;
  for (WireReader reader(message); reader.next();) {
    if (reader.field<ValueInfoField>() == ValueInfoField::Name) {
      declaration.info.name = reader.bytes();
    } else {
      declaration.encoded += reader.skip();
    }
  }
  for_field(message, ValueInfoField::Type, [&](std::string_view type) {
    for_field(type, TypeField::Tensor, [&](std::string_view tensor_type) {
      read_tensor_type(tensor_type, declaration.info);
    });
  });
  return declaration;
}

Message write_value_info(const Value& value) {
  Message message;
  message.add_bytes(ValueInfoField::Name, value.name());
  if (value.declaration && !value.declaration->encoded.empty()) {
    message.append_encoded(std::string_view(value.declaration->encoded));
  } else if (const TensorInfo info = declared_info(value); info.type != ElementType::Undefined) {
    message.add_message(ValueInfoField::Type, write_type(info));
  }
  return message;
}

}  // namespace kerf
