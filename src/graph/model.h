#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace kerf {

struct OpsetImport {
  /// As the file spells it: "ai.onnx" is another name for "".
  std::string domain;
  int64_t version = 0;
  OtherFields other_fields = {};
};

struct MetadataEntry {
  std::string key;
  std::string value;
  OtherFields other_fields = {};
};

/// A model-local function: an operator that the model defines by a graph.
struct Function {
  std::string domain;
  std::string name;
  std::vector<OpsetImport> opsets;
  Attributes defaults;
  GraphPtr body;
  OtherFields other_fields;
};

/// All of a model but its main graph.
struct ModelHeader {
  int64_t ir_version = 0;
  std::vector<OpsetImport> opsets;
  std::string producer_name;
  std::string producer_version;
  std::string domain;
  int64_t model_version = 0;
  std::string doc_string;
  std::vector<MetadataEntry> metadata;
  std::vector<std::shared_ptr<const Function>> functions;
  OtherFields other_fields;
  /// The file that it was read from, if any. It is not saved.
  std::filesystem::path source;
  /// Whether saving puts the large weights into a data file. If absent, each stays where it was.
  std::optional<bool> has_external_data;
  /// Whether it was decrypted, so that only an explicit save may put its weights on a disk.
  bool is_confidential = false;
};

/// The contents of an ONNX file. The public kerf::Model is a handle to one.
struct ModelDefinition {
  ModelHeader header;
  Graph graph;

  /// The inputs that a caller must give: those without a stored default.
  std::vector<Value*> required_inputs() const;
  /// The inputs that a caller may give. Up to IR version 3, an initializer was listed as an input
  /// without being one.
  std::vector<Value*> accepted_inputs() const;
};

using ModelPtr = std::shared_ptr<const ModelDefinition>;

/// "" for either spelling of the default domain.
std::string canonical_domain(std::string domain);

/// The version imported for a canonical domain, or 0.
int64_t imported_version(const std::vector<OpsetImport>& opsets, const std::string& domain);

/// Replaces the value of a key, or adds the entry.
void set_metadata(ModelHeader& header, const std::string& key, const std::string& value);

/// What the file declares about a value, or failing that what is known of it.
TensorInfo declared_info(const Value& value);

}  // namespace kerf
