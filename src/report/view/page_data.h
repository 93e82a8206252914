#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"

/// What a page says about a model. viewer/src/data.ts describes the same from the page's side.
/// Tensors, nodes and graphs refer to each other by their indices. Names are raw bytes here.
namespace kerf::viewing {

/// A label and its value.
using Property = std::pair<std::string, std::string>;

/// How a thing of model B relates to model A.
struct Delta {
  enum class Change { Added, Removed, Changed };

  Change change = Change::Changed;
  /// A subject, and what A and B have there.
  std::vector<std::array<std::string, 3>> differences = {};
};

struct PageTensor {
  std::string name;
  /// As in WeightInfo.
  std::string scope;
  std::string type;
  std::optional<std::vector<std::string>> shape;
  /// At the sample sizes.
  std::optional<std::vector<std::string>> sized_shape;
  std::optional<double> bytes;
  /// The elements of a scalar or of a shape.
  std::string value;
  /// Only its statistics go into the page.
  WeightPtr weight;
  std::vector<Property> statistics;
  bool has_non_finite = false;
  /// Whether `kerf split --at` takes it.
  bool is_cut_place = false;
  bool can_cross = true;
  std::optional<Delta> delta;
};

struct PageInput {
  /// The operator's name for it, such as "W".
  std::string role;
  size_t tensor;
};

struct PageNode {
  /// In the model that the page describes. All calls of a function have the same ones in them.
  const Node* source = nullptr;
  /// The modules that it comes from, outermost first.
  std::vector<std::string> scope;
  /// Without the omitted ones.
  std::vector<PageInput> inputs;
  std::vector<size_t> outputs;
  std::vector<size_t> captures;
  /// In a comparison, what it read from nodes that are removed.
  std::vector<size_t> former_inputs;
  std::vector<Property> attributes;
  /// Its subgraphs, or its function's body.
  std::vector<size_t> bodies;
  double flops = 0;
  double attribute_bytes = 0;
  std::optional<double> seconds;
  /// How many nodes ran as one layer with it, itself included.
  size_t fused_nodes = 1;
  /// Whether a cut puts it in one stage. The others are repeated wherever they are needed.
  bool is_placed = false;
  std::optional<Delta> delta;
};

struct PageGraph {
  std::string name;
  std::vector<size_t> nodes = {};
  std::vector<size_t> inputs = {};
  std::vector<size_t> outputs = {};
};

struct PageFault {
  std::string message;
  bool is_error = false;
  std::vector<size_t> nodes = {};
};

/// It points into the model, which must outlive it.
struct PageData {
  std::string title;
  std::vector<Property> properties;
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
  /// One graph, or a pipeline's. A tensor that passes between them has one index.
  std::vector<size_t> stages;
  std::vector<PageGraph> graphs;
  std::vector<PageNode> nodes;
  std::vector<PageTensor> tensors;
  std::vector<PageFault> faults;
  /// What to give `kerf split`, if the model can be split.
  std::optional<std::filesystem::path> split_path;
  /// In a comparison, what differs beside nodes and tensors.
  std::optional<Delta> delta;
  /// Graphs that nodes point into, and that the model does not hold.
  std::vector<GraphPtr> kept_graphs;
};

}  // namespace kerf::viewing
