#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace kerf::quantizer {

/// Inserts nodes into a graph, before `position`, and names their results after `stem`.
struct NodeWriter {
  /// Returns the node's result, which is `output` if that is given.
  Value* add(const Operation& operation, const std::vector<Value*>& inputs,
             Value* output = nullptr) const;
  Value* add(const char* op_type, const std::vector<Value*>& inputs, Value* output = nullptr) const;
  Value* cast(Value* input, ElementType type, Value* output = nullptr) const;
  Value* constant(WeightPtr weight, const char* role) const;
  Value* fresh(const std::string& role) const;

  Graph& graph;
  int64_t opset = 0;
  Graph::Position position = graph.end();
  std::string stem = {};
};

}  // namespace kerf::quantizer
