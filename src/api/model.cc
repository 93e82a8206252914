#include "kerf/model.h"

#include "api/guard.h"
#include "base/text.h"
#include "format/onnx_reader.h"
#include "integrity/trusted_files.h"
#include "pipeline/pipeline_file.h"
#include "report/summary.h"

namespace kerf {

Model Model::load(const std::filesystem::path& path) { return load(path, Trust()); }

Model Model::load(const std::filesystem::path& path, const Trust& trust) {
  return guarded([&] {
    const TrustedFiles files = trusted_files(path, trust);
    if (files.main != path && has_manifest_name(files.main)) {
      fail(ErrorCode::InvalidInput,
           "{} is a pipeline; name one model, or join them with `kerf merge`",
           quote(path.string()));
    }
    return Model(
        std::make_shared<const ModelDefinition>(read_onnx(files.main, nullptr, files.source)));
  });
}

Model Model::from_bytes(std::string bytes) {
  return guarded([&] {
    return Model(std::make_shared<const ModelDefinition>(read_onnx(Bytes(std::move(bytes)))));
  });
}

Model Model::from_descriptor(int descriptor, uint64_t offset, uint64_t length) {
  return guarded([&] {
    const Bytes file = Bytes::map_file(descriptor);
    if (offset > file.size() || length > file.size() - offset) {
      fail(ErrorCode::InvalidArgument,
           "{} bytes at the offset {} do not lie within a file of {} bytes; check both numbers",
           length, offset, file.size());
    }
    const Bytes part = file.slice(file.view().substr(offset, length > 0 ? length : file.size()));
    return Model(std::make_shared<const ModelDefinition>(read_onnx(part)));
  });
}

ModelInfo Model::info() const { return info_of(*definition_); }

std::vector<TensorInfo> Model::inputs() const {
  return PipelineDefinition::of(definition_).input_infos();
}

std::vector<TensorInfo> Model::outputs() const {
  return PipelineDefinition::of(definition_).output_infos();
}

std::vector<NodeInfo> Model::nodes() const {
  std::vector<NodeInfo> nodes;
  for (const Node& node : definition_->graph.nodes()) nodes.push_back(info_of(node));
  return nodes;
}

std::vector<TensorInfo> Model::initializers() const {
  std::vector<TensorInfo> infos;
  for (const Value& value : definition_->graph.values()) {
    if (!value.initializer) continue;
    infos.push_back(
        Facts::of(value.initializer->type(), value.initializer->shape()).to_info(value.name()));
  }
  return infos;
}

Tensor Model::initializer(const std::string& name) const {
  const Value* value = definition_->graph.find(name);
  if (value && value->initializer) return guarded([&] { return value->initializer->values(); });
  std::vector<std::string> names;
  for (const TensorInfo& info : initializers()) names.push_back(info.name);
  fail(ErrorCode::InvalidArgument, "the model has no initializer {}{}", quote(name),
       suggest(name, names));
}

}  // namespace kerf
