#include "format/graph_reader.h"

#include <algorithm>
#include <array>

#include "base/stop.h"
#include "format/onnx_fields.h"
#include "format/stored_weight.h"
#include "format/value_info.h"
#include "format/wire_reader.h"

namespace kerf {
namespace {

constexpr auto kFieldOfType = std::to_array<std::pair<AttributeType, AttributeField>>({
    {AttributeType::Float, AttributeField::Float},
    {AttributeType::Integer, AttributeField::Integer},
    {AttributeType::String, AttributeField::String},
    {AttributeType::Tensor, AttributeField::Tensor},
    {AttributeType::Graph, AttributeField::Graph},
    {AttributeType::Floats, AttributeField::Floats},
    {AttributeType::Integers, AttributeField::Integers},
    {AttributeType::Strings, AttributeField::Strings},
    {AttributeType::Tensors, AttributeField::Tensors},
    {AttributeType::SparseTensor, AttributeField::SparseTensor},
});

/// The type whose values the field holds, or Undefined.
AttributeType type_held_by(AttributeField field) {
  const auto* found =
      std::ranges::find_if(kFieldOfType, [&](const auto& pair) { return pair.second == field; });
  return found == kFieldOfType.end() ? AttributeType::Undefined : found->first;
}

/// What an attribute holds if its message has no value, as proto3 writers leave it.
void set_default(AttributeType type, Attribute& attribute) {
  switch (type) {
    case AttributeType::Float: attribute.value = 0.0F; break;
    case AttributeType::Integer: attribute.value = int64_t{0}; break;
    case AttributeType::String: attribute.value = std::string(); break;
    case AttributeType::Floats: attribute.value = std::vector<float>(); break;
    case AttributeType::Integers: attribute.value = std::vector<int64_t>(); break;
    case AttributeType::Strings: attribute.value = std::vector<std::string>(); break;
    case AttributeType::Tensors: attribute.value = std::vector<WeightPtr>(); break;
    default: attribute.value = OpaqueAttribute{.onnx_type = static_cast<int32_t>(type)};
  }
}

void append_floats(std::string_view bytes, std::vector<float>& values) {
  const size_t start = values.size();
  values.resize(start + bytes.size() / sizeof(float));
  std::ranges::copy(bytes, reinterpret_cast<char*>(values.data() + start));
}

void add_initializer(const std::shared_ptr<const StoredWeight>& weight, Graph& graph) {
  Value* value = graph.value(weight->record().name);
  if (value->initializer) {
    fail(ErrorCode::InvalidModel, "two initializers are named {}; export the model again",
         quote(value->name()));
  }
  value->initializer = weight;
}

/// The value that a ValueInfoProto is about. Its first declaration counts.
Value* declare(std::string_view message, Graph& graph) {
  Declaration declaration = read_value_info(message);
  Value* value = graph.value(declaration.info.name);
  if (!value->declaration) value->declaration = std::move(declaration);
  return value;
}

}  // namespace

Graph GraphReader::read_graph(std::string_view message) {
  Graph graph;
  std::vector<std::string_view> nodes;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<std::string_view> hints;
  for (WireReader reader(message); reader.next();) {
    switch (reader.field<GraphField>()) {
      case GraphField::Node: nodes.push_back(reader.bytes()); break;
      case GraphField::Name: graph.name = reader.text(graph.other_fields); break;
      case GraphField::Initializer:
        add_initializer(StoredWeight::read(file_.slice(reader.bytes()), external_), graph);
        break;
      case GraphField::SparseInitializer:
        add_initializer(StoredWeight::read_sparse(file_.slice(reader.bytes()), external_), graph);
        break;
      case GraphField::Input: inputs.push_back(reader.bytes()); break;
      case GraphField::Output: outputs.push_back(reader.bytes()); break;
      case GraphField::ValueInfo: hints.push_back(reader.bytes()); break;
      default: graph.other_fields += reader.skip();
    }
  }
  for (const std::string_view input : inputs) {
    Value* value = declare(input, graph);
    if (value->is_input()) {
      fail(ErrorCode::InvalidModel, "two inputs are named {}; rename one", quote(value->name()));
    }
    graph.add_input(value);
  }
  for (const std::string_view output : outputs) graph.add_output(declare(output, graph));
  for (const std::string_view hint : hints) {
    Declaration declaration = read_value_info(hint);
    Value* value = graph.value(declaration.info.name);
    if (value->declaration) {
      Message repeated;
      repeated.add_bytes(GraphField::ValueInfo, hint);
      graph.other_fields += repeated.to_string();
    } else {
      value->declaration = std::move(declaration);
    }
  }
  read_nodes(nodes, graph);
  return graph;
}

void GraphReader::read_nodes(std::span<const std::string_view> messages, Graph& graph) {
  extent_.add_nodes(messages.size());
  for (const std::string_view message : messages) {
    Stop::check();
    read_node(message, graph);
  }
  sort(graph);
  for (const Value& value : graph.values()) {
    if (value.is_needed() && !value.producer() && !value.is_input() && !value.initializer) {
      graph.add_capture(graph.find(value.name()));
    }
  }
}

void GraphReader::sort(Graph& graph) const {
  ReadingFaults* faults = external_.faults();
  if (!faults) return graph.sort();
  const auto order = [&] {
    std::vector<const Node*> nodes;
    for (const Node& node : graph.nodes()) nodes.push_back(&node);
    return nodes;
  };
  const std::vector<const Node*> listed = order();
  try {
    graph.sort();
  } catch (const Error& error) {
    faults->errors.emplace_back(error.what());
    faults->has_order = false;
  }
  if (order() != listed) {
    faults->warnings.push_back(
        fmt::format("the nodes of the graph {} are not sorted, which other tools demand; saving "
                    "with Kerf sorts them",
                    quote(graph.name)));
  }
}

void GraphReader::read_node(std::string_view message, Graph& graph) {
  Operation operation;
  std::string overload;
  std::vector<Value*> inputs;
  std::vector<Value*> outputs;
  const auto value_named = [&](std::string_view name) {
    return name.empty() ? nullptr : graph.value(std::string(name));
  };
  for (WireReader reader(message); reader.next();) {
    switch (reader.field<NodeField>()) {
      case NodeField::Input: inputs.push_back(value_named(reader.bytes())); break;
      case NodeField::Output: outputs.push_back(value_named(reader.bytes())); break;
      case NodeField::Name: operation.name = reader.text(operation.other_fields); break;
      case NodeField::OpType: operation.op_type = reader.text(operation.other_fields); break;
      case NodeField::Attribute: operation.attributes.add(read_attribute(reader.bytes())); break;
      case NodeField::Domain:
        operation.domain = canonical_domain(reader.text(operation.other_fields));
        break;
      case NodeField::Overload: overload = WireReader(reader).bytes(); [[fallthrough]];
      default: operation.other_fields += reader.skip();
    }
  }
  operation.opset = imported_version(opsets_, operation.domain);
  operation.function = find_function_({operation.domain, operation.op_type, overload});
  std::vector<Value*> captures;
  for (const Graph* subgraph : subgraphs_of(operation)) {
    for (const Value* capture : subgraph->captures())
      captures.push_back(graph.value(capture->name()));
  }
  graph.append(std::move(operation), inputs, outputs, captures);
}

Attribute GraphReader::read_attribute(std::string_view message) {
  Attribute attribute;
  auto type = AttributeType::Undefined;
  auto implied_type = AttributeType::Undefined;  // Very old files state none.
  std::string reference;
  for (WireReader reader(message); reader.next();) {
    const auto field = reader.field<AttributeField>();
    if (field == AttributeField::Name) {
      attribute.name = reader.bytes();
    } else if (field == AttributeField::Type) {
      type = static_cast<AttributeType>(reader.integer());
    } else if (type_held_by(field) != AttributeType::Undefined) {
      implied_type = type_held_by(field);
      reader.skip();
    } else {
      if (field == AttributeField::Reference) reference = WireReader(reader).bytes();
      attribute.other_fields += reader.skip();
    }
  }
  if (type == AttributeType::Undefined) type = implied_type;
  if (!reference.empty()) {
    attribute.value =
        OpaqueAttribute{.onnx_type = static_cast<int32_t>(type), .reference = reference};
  } else {
    set_default(type, attribute);
    read_attribute_value(message, static_cast<int32_t>(type), attribute);
  }
  return attribute;
}

void GraphReader::read_attribute_value(std::string_view message, int32_t type,
                                       Attribute& attribute) {
  auto& value = attribute.value;
  const auto tensor = [&](WireReader& reader) -> WeightPtr {
    return StoredWeight::read(file_.slice(reader.bytes()), external_);
  };
  for (WireReader reader(message); reader.next();) {
    const AttributeType held = type_held_by(reader.field<AttributeField>());
    switch (held == static_cast<AttributeType>(type) ? held : AttributeType::Undefined) {
      case AttributeType::Float: value = reader.real(); break;
      case AttributeType::Integer: value = reader.integer(); break;
      case AttributeType::String: value = std::string(reader.bytes()); break;
      case AttributeType::Tensor: value = tensor(reader); break;
      case AttributeType::Graph:
        extent_.descend();
        value = GraphPtr(std::make_shared<Graph>(read_graph(reader.bytes())));
        extent_.ascend();
        break;
      case AttributeType::Floats:
        append_floats(reader.fixed_width_piece(sizeof(float)), std::get<std::vector<float>>(value));
        break;
      case AttributeType::Integers:
        reader.append_integers(std::get<std::vector<int64_t>>(value));
        break;
      case AttributeType::Strings:
        std::get<std::vector<std::string>>(value).emplace_back(reader.bytes());
        break;
      case AttributeType::Tensors:
        std::get<std::vector<WeightPtr>>(value).push_back(tensor(reader));
        break;
      case AttributeType::SparseTensor:
        value = WeightPtr(StoredWeight::read_sparse(file_.slice(reader.bytes()), external_));
        break;
      case AttributeType::Undefined: reader.skip(); break;
    }
  }
}

}  // namespace kerf
