#include "format/onnx_reader.h"

#include <set>

#include "format/entry.h"
#include "format/foreign_files.h"
#include "format/graph_reader.h"
#include "format/onnx_fields.h"
#include "format/wire_reader.h"

namespace kerf {
namespace {

OpsetImport read_opset(std::string_view message) {
  OpsetImport opset;
  for (WireReader reader(message); reader.next();) {
    switch (reader.field<OpsetField>()) {
      case OpsetField::Domain: opset.domain = reader.text(opset.other_fields); break;
      case OpsetField::Version: opset.version = reader.integer(opset.other_fields); break;
      default: opset.other_fields += reader.skip();
    }
  }
  return opset;
}

Function read_function(std::string_view message, const Bytes& file, ExternalData& external,
                       ExtentGuard& extent, const FunctionFinder& find_function) {
  Function function;
  Graph body;
  std::vector<std::string_view> nodes;
  std::vector<std::string_view> defaults;
  for (WireReader reader(message); reader.next();) {
    switch (reader.field<FunctionField>()) {
      case FunctionField::Name: function.name = reader.text(function.other_fields); break;
      case FunctionField::Domain: function.domain = reader.text(function.other_fields); break;
      case FunctionField::Input: body.add_input(body.value(std::string(reader.bytes()))); break;
      case FunctionField::Output: body.add_output(body.value(std::string(reader.bytes()))); break;
      case FunctionField::Node: nodes.push_back(reader.bytes()); break;
      case FunctionField::OpsetImport: function.opsets.push_back(read_opset(reader.bytes())); break;
      case FunctionField::DefaultAttribute: defaults.push_back(reader.bytes()); break;
      default: function.other_fields += reader.skip();
    }
  }
  GraphReader graph_reader(file, external, extent, function.opsets, find_function);
  for (const std::string_view attribute : defaults) {
    function.defaults.add(graph_reader.read_attribute(attribute));
  }
  graph_reader.read_nodes(nodes, body);
  function.body = std::make_shared<Graph>(std::move(body));
  return function;
}

/// A model's functions. Each is read when it is first called, and so before its callers.
class FunctionTable {
 public:
  FunctionTable(const Bytes& file, ExternalData& external, ExtentGuard& extent)
      : file_(file), external_(external), extent_(extent) {}

  void add(std::string_view message) {
    FunctionKey key;
    for (WireReader reader(message); reader.next();) {
      switch (reader.field<FunctionField>()) {
        case FunctionField::Domain: key[0] = canonical_domain(std::string(reader.bytes())); break;
        case FunctionField::Name: key[1] = reader.bytes(); break;
        case FunctionField::Overload: key[2] = reader.bytes(); break;
        default: reader.skip();
      }
    }
    indices_.emplace(key, messages_.size());
    messages_.push_back(message);
    functions_.emplace_back();
  }

  FunctionFinder finder() {
    return [this](const FunctionKey& key) {
      return indices_.contains(key) ? get(indices_.at(key), key[1]) : nullptr;
    };
  }

  std::vector<std::shared_ptr<const Function>> all() {
    for (size_t index = 0; index < messages_.size(); ++index) get(index, "");
    return functions_;
  }

 private:
  std::shared_ptr<const Function> get(size_t index, const std::string& name) {
    if (functions_[index]) return functions_[index];
    if (!begun_.insert(index).second) {
      fail(ErrorCode::InvalidModel, "the function {} calls itself; export the model again",
           quote(name));
    }
    extent_.descend();
    functions_[index] = std::make_shared<Function>(
        read_function(messages_[index], file_, external_, extent_, finder()));
    extent_.ascend();
    extent_.check_expansion(*functions_[index]);
    return functions_[index];
  }

  const Bytes& file_;
  ExternalData& external_;
  ExtentGuard& extent_;
  std::map<FunctionKey, size_t> indices_;
  std::vector<std::string_view> messages_;
  std::vector<std::shared_ptr<const Function>> functions_;
  std::set<size_t> begun_;
};

void require_defined(const Graph& graph, ReadingFaults* faults) {
  for (const Value* value : graph.captures()) {
    const std::string message = fmt::format(
        "{} needs the tensor {}, which is no input, weight or result of a node; export the model "
        "again",
        value->uses().empty() ? "the list of outputs" : value->uses().front().node->describe(),
        quote(value->name()));
    if (!faults) throw Error(ErrorCode::InvalidModel, message);
    faults->errors.push_back(message);
  }
}

ModelDefinition parse_model(const Bytes& file, ExternalData& external) {
  ModelDefinition model;
  ModelHeader& header = model.header;
  std::vector<std::string_view> graphs;
  ExtentGuard extent;
  FunctionTable functions(file, external, extent);
  for (WireReader reader(file.view()); reader.next();) {
    OtherFields& other = header.other_fields;
    switch (reader.field<ModelField>()) {
      case ModelField::IrVersion: header.ir_version = reader.integer(other); break;
      case ModelField::ProducerName: header.producer_name = reader.text(other); break;
      case ModelField::ProducerVersion: header.producer_version = reader.text(other); break;
      case ModelField::Domain: header.domain = reader.text(other); break;
      case ModelField::ModelVersion: header.model_version = reader.integer(other); break;
      case ModelField::DocString: header.doc_string = reader.text(other); break;
      case ModelField::Graph: graphs.push_back(reader.bytes()); break;
      case ModelField::OpsetImport: header.opsets.push_back(read_opset(reader.bytes())); break;
      case ModelField::Metadata: header.metadata.push_back(read_entry(reader.bytes())); break;
      case ModelField::Function: functions.add(reader.bytes()); break;
      default: other += reader.skip();
    }
  }
  if (graphs.size() > 1) {
    fail(ErrorCode::InvalidModel, "it has {} graphs, as if files had been joined; export it again",
         graphs.size());
  }
  // A file that was cut between two fields still parses.
  if (graphs.empty() || header.opsets.empty()) {
    fail(ErrorCode::InvalidModel,
         "it has no {}, so it is truncated or is no ONNX model; download or export it again",
         graphs.empty() ? "graph" : "opset");
  }
  header.functions = functions.all();
  model.graph = GraphReader(file, external, extent, header.opsets, functions.finder())
                    .read_graph(graphs.front());
  extent.check_expansion(model.graph);
  require_defined(model.graph, external.faults());
  return model;
}

ModelDefinition read_model(const Bytes& file, ExternalData external) {
  try {
    ModelDefinition model = parse_model(file, external);
    // The system maps a few pages around each one touched, which adds up over many weights.
    file.release_pages();
    return model;
  } catch (const Error&) {
    if (const auto explanation = explain_foreign_file(file.view())) {
      fail(ErrorCode::InvalidModel, "{}", *explanation);
    }
    throw;
  }
}

}  // namespace

ModelDefinition read_onnx(const std::filesystem::path& path, ReadingFaults* faults,
                          const FileSource& source) {
  const Bytes file = source.open(path);
  ModelDefinition model =
      with_context([&] { return "cannot read " + quote(path.string()); },
                   [&] { return read_model(file, ExternalData(path, faults, source)); });
  model.header.source = std::filesystem::absolute(path);
  model.header.is_confidential = source.is_confidential;
  return model;
}

ModelDefinition read_onnx(const Bytes& contents) {
  return with_context([] { return "cannot read the model"; },
                      [&] { return read_model(contents, ExternalData()); });
}

}  // namespace kerf
