#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "format/external_data.h"
#include "graph/model.h"

namespace kerf {

/// Reads graphs, their nodes and their attributes from messages that lie within `file`.
class GraphReader {
 public:
  GraphReader(const Bytes& file, ExternalData& external, const std::vector<OpsetImport>& opsets)
      : file_(file), external_(external), opsets_(opsets) {}

  /// Reads a GraphProto, and sorts it. Tensors that it reads but does not define are its captures.
  Graph read_graph(std::string_view message);

  /// Adds NodeProtos to a graph that has its inputs and outputs, with the same effect.
  void read_nodes(std::span<const std::string_view> messages, Graph& graph);

  Attribute read_attribute(std::string_view message);

 private:
  void read_node(std::string_view message, Graph& graph);
  void read_attribute_value(std::string_view message, int32_t type, Attribute& attribute);

  const Bytes& file_;
  ExternalData& external_;
  const std::vector<OpsetImport>& opsets_;
  int depth_ = 0;
};

}  // namespace kerf
