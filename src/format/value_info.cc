#include "format/value_info.h"

#include "format/onnx_fields.h"
#include "format/wire_reader.h"
#include "graph/model.h"
#include "tensor/rank.h"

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

template <typename Field>
std::string without(std::string_view message, Field field) {
  std::string rest;
  for (WireReader reader(message); reader.next();) {
    const bool is_kept = reader.field<Field>() != field;
    const auto encoded = reader.skip();
    if (is_kept) rest += encoded;
  }
  return rest;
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
        require_low_rank(shape.size());
        break;
      }
      default: reader.skip();
    }
  }
}

TensorInfo read_type(std::string_view message, int depth = 0) {
  constexpr int kDeepestType = 16;
  if (depth > kDeepestType)
    fail(ErrorCode::Unsupported,
         "a type is nested more than {} deep; export the model with flatter types", kDeepestType);
  TensorInfo info;
  const auto add_part = [&](std::string_view type) {
    info.parts.push_back(read_type(type, depth + 1));
  };
  for_field(message, TypeField::Tensor,
            [&](std::string_view tensor) { read_tensor_type(tensor, info); });
  for_field(message, TypeField::Sequence, [&](std::string_view sequence) {
    info.type = ElementType::Sequence;
    for_field(sequence, WrapperField::ElementType, add_part);
  });
  for_field(message, TypeField::Map, [&](std::string_view map) {
    info.type = ElementType::Map;
    for (WireReader reader(map); reader.next();) {
      if (reader.field<MapTypeField>() == MapTypeField::KeyType) {
        info.parts.emplace_back().type = static_cast<ElementType>(reader.integer());
      } else {
        reader.skip();
      }
    }
    for_field(map, MapTypeField::ValueType, add_part);
  });
  for_field(message, TypeField::Optional, [&](std::string_view optional) {
    for_field(optional, WrapperField::ElementType,
              [&](std::string_view type) { info = read_type(type, depth + 1); });
    info.is_optional = true;
  });
  return info;
}

Message write_type(const TensorInfo& info) {
  if (info.type == ElementType::Sequence) {
    Message sequence;
    for (const TensorInfo& part : info.parts)
      sequence.add_message(WrapperField::ElementType, write_type(part));
    Message type;
    type.add_message(TypeField::Sequence, sequence);
    return type;
  }
  Message tensor_type;
  tensor_type.add_integer(TensorTypeField::ElementType, static_cast<int64_t>(info.type));
  if (info.shape) {
    Message shape;
    for (const Dimension& dimension : *info.shape) {
      Message message;
      if (dimension.size) message.add_integer(DimensionField::Value, *dimension.size);
      if (!dimension.size) message.add_unless_default(DimensionField::Name, dimension.name);
      shape.add_message(ShapeField::Dimension, message);
    }
    tensor_type.add_message(TensorTypeField::Shape, shape);
  }
  Message type;
  type.add_message(TypeField::Tensor, tensor_type);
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
    const std::string name = declaration.info.name;
    declaration.info = read_type(type);
    declaration.info.name = name;
  });
  return declaration;
}

bool has_negative_size(const Declaration& declaration) {
  bool found = false;
  const auto look_at = [&](std::string_view dimension) {
    for (WireReader reader(dimension); reader.next(); reader.skip()) {
      found = found || (reader.field<DimensionField>() == DimensionField::Value &&
                        WireReader(reader).integer() < 0);
    }
  };
  for_field(declaration.encoded, ValueInfoField::Type, [&](std::string_view type) {
    for_field(type, TypeField::Tensor, [&](std::string_view tensor) {
      for_field(tensor, TensorTypeField::Shape,
                [&](std::string_view shape) { for_field(shape, ShapeField::Dimension, look_at); });
    });
  });
  return found;
}

void set_declared(Value& value, TensorInfo info) {
  if (value.declaration && value.declaration->info.type == info.type &&
      value.declaration->info.shape == info.shape && info.parts.empty() &&
      !has_negative_size(*value.declaration))
    return;
  Message message(value.declaration ? without(value.declaration->encoded, ValueInfoField::Type)
                                    : "");
  message.add_message(ValueInfoField::Type, write_type(info));
  value.declaration = Declaration{.info = std::move(info), .encoded = message.to_string()};
}

void drop_repeated_declarations(Graph& graph) {
  graph.other_fields = without(graph.other_fields, GraphField::ValueInfo);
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
