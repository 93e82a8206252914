#include "graph/model.h"

#include <algorithm>

#include "base/fail.h"

namespace kerf {

std::vector<Value*> ModelDefinition::required_inputs() const {
  std::vector<Value*> inputs = graph.inputs();
  std::erase_if(inputs, [](const Value* input) { return input->initializer != nullptr; });
  return inputs;
}

std::vector<Value*> ModelDefinition::accepted_inputs() const {
  return header.ir_version < 4 ? required_inputs() : graph.inputs();
}

std::string canonical_domain(std::string domain) {
  return domain == "ai.onnx" ? "" : std::move(domain);
}

int64_t imported_version(const std::vector<OpsetImport>& opsets, const std::string& domain) {
  int64_t version = 0;
  for (const OpsetImport& opset : opsets) {
    if (canonical_domain(opset.domain) == domain) version = std::max(version, opset.version);
  }
  return version;
}

void set_metadata(ModelHeader& header, const std::string& key, const std::string& value) {
  if (key.empty()) fail(ErrorCode::InvalidArgument, "a key of the metadata is empty; name it");
  if (std::ranges::count(header.metadata, key, &MetadataEntry::key) == 0)
    header.metadata.push_back({key, value});
  for (MetadataEntry& entry : header.metadata) {
    if (entry.key == key) entry = {key, value};
  }
}

TensorInfo declared_info(const Value& value) {
  if (!value.declaration) return value.facts.to_info(value.name());
  TensorInfo info = value.declaration->info;
  info.name = value.name();
  return info;
}

}  // namespace kerf
