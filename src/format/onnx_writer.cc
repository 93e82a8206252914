#include "format/onnx_writer.h"

#include <unordered_map>

#include <random>
#include "base/arithmetic.h"
#include "base/atomic_file.h"
#include "format/onnx_fields.h"
#include "format/stored_weight.h"
#include "format/value_info.h"

namespace kerf {
namespace {

using Encoding = StoredWeight::Encoding;

constexpr size_t kLargestMessage = (size_t{1} << 31) - 1;
constexpr size_t kExternalAlignment = 4096;

enum class Placement { AllInside, AsRead, LargeOutside };

/// The names that a subgraph's captures have now in the graph around it.
using OuterNames = std::unordered_map<const Value*, std::string>;

const StoredWeight::Record* record_of(const WeightPtr& weight) {
  const auto* stored = dynamic_cast<const StoredWeight*>(weight.get());
  return stored ? &stored->record() : nullptr;
}

/// Whether the weight can be written as the sparse message that it was read from.
bool stays_sparse(const WeightPtr& weight) {
  const StoredWeight::Record* record = record_of(weight);
  return record && record->encoding == Encoding::Sparse &&
         record->values->record().encoding != Encoding::External &&
         record->indices->record().encoding != Encoding::External;
}

Message as_read(const WeightPtr& weight) {
  Message message;
  message.append_encoded(record_of(weight)->message);
  return message;
}

Message encode_entry(const MetadataEntry& entry) {
  Message message(entry.other_fields);
  message.add_unless_default(EntryField::Key, entry.key);
  message.add_unless_default(EntryField::Value, entry.value);
  return message;
}

Message encode_opset(const OpsetImport& opset) {
  Message message(opset.other_fields);
  message.add_unless_default(OpsetField::Domain, opset.domain);
  message.add_unless_default(OpsetField::Version, opset.version);
  return message;
}

class Encoder {
 public:
  Encoder(Placement placement, std::string data_file)
      : placement_(placement), data_file_(std::move(data_file)) {}

  EncodedModel encode(const ModelDefinition& model) && {
    const ModelHeader& header = model.header;
    Message message(header.other_fields);
    message.add_unless_default(ModelField::IrVersion, header.ir_version);
    message.add_unless_default(ModelField::ProducerName, header.producer_name);
    message.add_unless_default(ModelField::ProducerVersion, header.producer_version);
    message.add_unless_default(ModelField::Domain, header.domain);
    message.add_unless_default(ModelField::ModelVersion, header.model_version);
    message.add_unless_default(ModelField::DocString, header.doc_string);
    message.add_message(ModelField::Graph, encode_graph(model.graph, {}));
    for (const OpsetImport& opset : header.opsets) {
      message.add_message(ModelField::OpsetImport, encode_opset(opset));
    }
    for (const MetadataEntry& entry : header.metadata) {
      message.add_message(ModelField::Metadata, encode_entry(entry));
    }
    for (const auto& function : header.functions) {
      message.add_message(ModelField::Function, encode_function(*function));
    }
    return {.model = std::move(message), .data = std::move(data_)};
  }

 private:
  Message encode_function(const Function& function) {
    Message message(function.other_fields);
    message.add_unless_default(FunctionField::Name, function.name);
    message.add_unless_default(FunctionField::Domain, function.domain);
    for (const Value* input : function.body->inputs()) {
      message.add_bytes(FunctionField::Input, input->name());
    }
    for (const Value* output : function.body->outputs()) {
      message.add_bytes(FunctionField::Output, output->name());
    }
    for (const Node& node : function.body->nodes()) {
      message.add_message(FunctionField::Node, encode_node(node, {}));
    }
    for (const OpsetImport& opset : function.opsets) {
      message.add_message(FunctionField::OpsetImport, encode_opset(opset));
    }
    for (const Attribute& attribute : function.defaults) {
      message.add_message(FunctionField::DefaultAttribute, encode_attribute(attribute, {}));
    }
    return message;
  }

  Message encode_graph(const Graph& graph, const OuterNames& outer) {
    Message message(graph.other_fields);
    for (const Node& node : graph.nodes()) {
      message.add_message(GraphField::Node, encode_node(node, outer));
    }
    message.add_unless_default(GraphField::Name, graph.name);
    for (const Value& value : graph.values()) {
      const WeightPtr& weight = value.initializer;
      if (stays_sparse(weight) && record_of(weight)->name == value.name()) {
        message.add_message(GraphField::SparseInitializer, as_read(weight));
      } else if (weight) {
        message.add_message(GraphField::Initializer, encode_tensor(weight, value.name()));
      }
    }
    for (const Value* input : graph.inputs()) {
      message.add_message(GraphField::Input, write_value_info(*input));
    }
    for (const Value* output : graph.outputs()) {
      Message info = write_value_info(*output);
      if (name_of(output, outer) != output->name()) {
        info.add_bytes(ValueInfoField::Name, name_of(output, outer));
      }
      message.add_message(GraphField::Output, info);
    }
    for (const Value& value : graph.values()) {
      if (value.declaration && !value.is_input() && !value.is_output()) {
        message.add_message(GraphField::ValueInfo, write_value_info(value));
      }
    }
    return message;
  }

  static std::string_view name_of(const Value* value, const OuterNames& outer) {
    if (!value) return "";
    const auto found = outer.find(value);
    return found == outer.end() ? value->name() : found->second;
  }

  Message encode_node(const Node& node, const OuterNames& outer) {
    Message message(node.other_fields);
    for (const Value* input : node.inputs())
      message.add_bytes(NodeField::Input, name_of(input, outer));
    for (const Value* output : node.outputs())
      message.add_bytes(NodeField::Output, name_of(output, {}));
    message.add_unless_default(NodeField::Name, node.name);
    message.add_unless_default(NodeField::OpType, node.op_type);
    message.add_unless_default(NodeField::Domain, node.domain);
    OuterNames captured;
    for (const Graph* subgraph : subgraphs_of(node)) {
      for (const Value* capture : subgraph->captures()) {
        captured.emplace(capture, name_of(node.captures()[captured.size()], outer));
      }
    }
    for (const Attribute& attribute : node.attributes) {
      message.add_message(NodeField::Attribute, encode_attribute(attribute, captured));
    }
    return message;
  }

  Message encode_attribute(const Attribute& attribute, const OuterNames& captured) {
    Message message(attribute.other_fields);
    message.add_bytes(AttributeField::Name, attribute.name);
    const AttributeType type = std::visit(
        [&]<typename T>(const T& value) {
          if constexpr (std::is_same_v<T, GraphPtr>) {
            message.add_message(AttributeField::Graph, encode_graph(*value, captured));
            return AttributeType::Graph;
          } else {
            return add_value(message, value);
          }
        },
        attribute.value);
    message.add_unless_default(AttributeField::Type, static_cast<int64_t>(type));
    return message;
  }

  static AttributeType add_value(Message& /*message*/, const OpaqueAttribute& value) {
    return static_cast<AttributeType>(value.onnx_type);
  }

  static AttributeType add_value(Message& message, int64_t value) {
    message.add_integer(AttributeField::Integer, value);
    return AttributeType::Integer;
  }

  static AttributeType add_value(Message& message, float value) {
    message.add_real(AttributeField::Float, value);
    return AttributeType::Float;
  }

  static AttributeType add_value(Message& message, const std::string& value) {
    message.add_bytes(AttributeField::String, value);
    return AttributeType::String;
  }

  static AttributeType add_value(Message& message, const std::vector<int64_t>& values) {
    for (const int64_t value : values) message.add_integer(AttributeField::Integers, value);
    return AttributeType::Integers;
  }

  static AttributeType add_value(Message& message, const std::vector<float>& values) {
    for (const float value : values) message.add_real(AttributeField::Floats, value);
    return AttributeType::Floats;
  }

  static AttributeType add_value(Message& message, const std::vector<std::string>& values) {
    for (const std::string& value : values) message.add_bytes(AttributeField::Strings, value);
    return AttributeType::Strings;
  }

  AttributeType add_value(Message& message, const WeightPtr& weight) {
    if (stays_sparse(weight)) {
      message.add_message(AttributeField::SparseTensor, as_read(weight));
      return AttributeType::SparseTensor;
    }
    message.add_message(AttributeField::Tensor, encode_tensor(weight));
    return AttributeType::Tensor;
  }

  AttributeType add_value(Message& message, const std::vector<WeightPtr>& weights) {
    for (const WeightPtr& weight : weights) {
      message.add_message(AttributeField::Tensors, encode_tensor(weight));
    }
    return AttributeType::Tensors;
  }

  Message encode_tensor(const WeightPtr& weight) {
    const StoredWeight::Record* record = record_of(weight);
    return encode_tensor(weight, record ? record->name : "");
  }

  Message encode_tensor(const WeightPtr& weight, const std::string& name) {
    const StoredWeight::Record* record = record_of(weight);
    const bool was_external = record && record->encoding == Encoding::External;
    const bool is_large =
        weight->type() != ElementType::String && weight->byte_size() >= kSmallestExternal;
    const bool goes_outside =
        placement_ == Placement::LargeOutside
            ? is_large
            : placement_ == Placement::AsRead && was_external && weight->byte_size() > 0;
    if (record && !goes_outside && !was_external && record->encoding != Encoding::Sparse) {
      Message message = as_read(weight);
      if (name != record->name) message.add_bytes(TensorField::Name, name);
      return message;
    }
    Message message(record ? record->other_fields : "");
    for (const int64_t size : weight->shape()) message.add_integer(TensorField::Dims, size);
    message.add_integer(TensorField::DataType, static_cast<int64_t>(weight->type()));
    message.add_unless_default(TensorField::Name, name);
    if (goes_outside) {
      add_external(message, weight);
    } else if (weight->type() == ElementType::String) {
      const Tensor strings = weight->values();
      for (const std::string_view text : strings.values<std::string_view>())
        message.add_bytes(TensorField::StringData, text);
    } else {
      message.add_elements(TensorField::RawData, weight);
    }
    return message;
  }

  void add_external(Message& message, const WeightPtr& weight) {
    const size_t alignment = weight->byte_size() >= kExternalAlignment ? kExternalAlignment : 16;
    const size_t offset = round_up(data_.size(), alignment);
    data_.append_encoded(std::string_view(std::string(offset - data_.size(), '\0')));
    data_.append_elements(weight);
    for (const MetadataEntry& entry :
         {MetadataEntry{"location", data_file_}, MetadataEntry{"offset", std::to_string(offset)},
          MetadataEntry{"length", std::to_string(weight->byte_size())}}) {
      message.add_message(TensorField::ExternalData, encode_entry(entry));
    }
    message.add_integer(TensorField::DataLocation, kExternalLocation);
  }

  Placement placement_;
  std::string data_file_;
  Message data_;
};

}  // namespace

EncodedModel encode_onnx(const ModelDefinition& model, const std::string& data_file) {
  const std::optional<bool> is_external = model.header.has_external_data;
  if (is_external == false) return {.model = encode_self_contained(model), .data = Message()};
  for (const Placement placement : {Placement::AsRead, Placement::LargeOutside}) {
    if (is_external && placement == Placement::AsRead) continue;
    EncodedModel encoded = Encoder(placement, data_file).encode(model);
    if (encoded.model.size() <= kLargestMessage) return encoded;
  }
  fail(ErrorCode::Unsupported, "the model is over 2 GiB even without its weights; split it");
}

Message encode_self_contained(const ModelDefinition& model) {
  Message message = Encoder(Placement::AllInside, "").encode(model).model;
  if (message.size() > kLargestMessage) {
    fail(ErrorCode::Unsupported,
         "the model is over 2 GiB, the limit of one protobuf message; save it to a file, "
         "with external data");
  }
  return message;
}

std::string data_file_name(const std::filesystem::path& model_path) {
  return model_path.filename().string() + ".data";
}

void write_onnx(const ModelDefinition& model, const std::filesystem::path& path) {
  const auto write = [](const Message& message, AtomicFile& file) {
    message.write_to([&](std::string_view bytes) { file.write(bytes); });
    file.finish();
  };
  const EncodedModel encoded = encode_onnx(model, data_file_name(path));
  AtomicFile file(path);
  write(encoded.model, file);
  if (encoded.data.size() == 0) return file.commit();
  const std::filesystem::path data_path = path.parent_path() / data_file_name(path);
  AtomicFile data(data_path);
  write(encoded.data, data);
  std::error_code ignored;
  if (!std::filesystem::exists(data_path, ignored)) {
    data.commit();
    return file.commit();
  }

  // Two files cannot be replaced at once. So the new data first gets a second name, and a model
  // that refers to that stands in meanwhile. Whenever this stops, `path` is a whole model.
  std::filesystem::path second_name = data_path;
  second_name += fmt::format(".{:08x}", std::random_device()());
  AtomicFile stand_in(path);
  write(encode_onnx(model, second_name.filename().string()).model, stand_in);
  data.publish_also_as(second_name);
  try {
    stand_in.commit();
  } catch (const Error&) {
    std::filesystem::remove(second_name, ignored);
    throw;
  }
  data.commit();
  file.commit();
  std::filesystem::remove(second_name, ignored);
}

}  // namespace kerf
