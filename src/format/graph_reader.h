#pragma once

#include <array>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "format/external_data.h"
#include "graph/extent.h"
#include "graph/model.h"

namespace kerf {

/// A function's domain, name and overload.
using FunctionKey = std::array<std::string, 3>;
/// Returns null if the model has no such function.
using FunctionFinder = std::function<std::shared_ptr<const Function>(const FunctionKey&)>;

/// Reads graphs, their nodes and their attributes from messages that lie within `file`.
class GraphReader {
 public:
  GraphReader(const Bytes& file, ExternalData& external, ExtentGuard& extent,
              const std::vector<OpsetImport>& opsets, FunctionFinder find_function)
      : file_(file),
        external_(external),
        extent_(extent),
        opsets_(opsets),
        find_function_(std::move(find_function)) {}

  /// Reads a GraphProto, and sorts it. Tensors that it reads but does not define are its captures.
  Graph read_graph(std::string_view message);

  /// Adds NodeProtos to a graph that has its inputs and outputs, with the same effect.
  void read_nodes(std::span<const std::string_view> messages, Graph& graph);

  Attribute read_attribute(std::string_view message);

 private:
  void sort(Graph& graph) const;
  void read_node(std::string_view message, Graph& graph);
  void read_attribute_value(std::string_view message, int32_t type, Attribute& attribute);

  const Bytes& file_;
  ExternalData& external_;
  ExtentGuard& extent_;
  const std::vector<OpsetImport>& opsets_;
  FunctionFinder find_function_;
};

}  // namespace kerf
