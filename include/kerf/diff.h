#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kerf/pipeline.h"

namespace kerf {

/// One thing that A and B have differently. A side that lacks it has no text.
struct Difference {
  enum class Aspect {
    Attribute,  ///< Of a node, or a function's default.
    Source,     ///< What a node's input, or a graph's output, reads.
    Type,       ///< The type or the shape of a node's result, or of an input or output.
    Subgraph,   ///< An input or an output of a node's subgraph, or of a function.
    Function,   ///< Which function a node calls, or whether the model has it.
    Name,       ///< Of an input or an output.
    Position,   ///< Of an input or an output among the others.
    Stage,      ///< That a node is in, if both sides are pipelines.
    Opset,
    Header,  ///< The IR version, the producer, the description and the like.
    Metadata,
  };

  Aspect aspect = Aspect::Attribute;
  /// Such as "strides", "input 1" or a key of the metadata.
  std::string subject;
  std::optional<std::string> a;
  std::optional<std::string> b;
};

/// A node on one side.
struct NodePlace {
  /// Its name, or failing that its first output's.
  std::string name;
  /// As in WeightInfo.
  std::string scope;
  size_t stage = 0;
  std::vector<std::string> inputs;
  /// With their inferred shapes.
  std::vector<TensorInfo> results;
};

/// A node that is removed if it has no `b`, added if it has no `a`, and else changed.
struct NodeDiff {
  /// With its domain in front, unless that is the default one.
  std::string op_type;
  std::optional<NodePlace> a;
  std::optional<NodePlace> b;
  std::vector<Difference> changes;
};

/// How far the elements of two weights are apart.
struct WeightDistance {
  size_t changed_elements = 0;
  /// These three are infinite if an element has become NaN or infinite, or has ceased to be.
  double largest = 0;
  double mean = 0;
  /// `largest` as a fraction of the largest finite magnitude in A.
  double relative = 0;
  /// Absent if a side has only zeros.
  std::optional<double> cosine_similarity;
};

/// A weight that is removed, added or changed, as for NodeDiff.
struct WeightDiff {
  std::optional<WeightInfo> a;
  std::optional<WeightInfo> b;
  /// Absent unless the shapes agree, apart from axes of size 1, and the types can be compared.
  std::optional<WeightDistance> distance;
  /// The elements of each side as text, such as "[1, -1]", if there are only a few.
  std::optional<std::string> elements_a = {};
  std::optional<std::string> elements_b = {};
};

/// An input or an output of the model that is removed, added or changed, as for NodeDiff.
struct PortDiff {
  std::optional<TensorInfo> a;
  std::optional<TensorInfo> b;
  std::vector<Difference> changes;
};

/// What `kerf diff` shows. It lists only what differs. A Constant node counts as a weight.
struct DiffReport {
  /// The size of one of the two.
  struct Side {
    /// These include subgraphs and functions.
    size_t nodes = 0;
    size_t weights = 0;
    double parameters = 0;
    double weight_bytes = 0;
    /// For a pipeline, the names of each stage's nodes; empty for one model.
    std::vector<std::vector<std::string>> stages;
  };
  /// A name in A, and the other one in B.
  using Renaming = std::pair<std::string, std::string>;

  Side a;
  Side b;
  /// Of the header, the opsets, the metadata and the functions.
  std::vector<Difference> model;
  std::vector<PortDiff> inputs;
  std::vector<PortDiff> outputs;
  /// In B's order, with each removed node after the one that it followed in A.
  std::vector<NodeDiff> nodes;
  std::vector<WeightDiff> weights;
  std::vector<Renaming> renamed_nodes;
  std::vector<Renaming> renamed_tensors;

  /// Whether only names, stages, the values of weights, versions and metadata differ.
  bool same_structure = true;
  bool same_weights = true;
  /// Whether every list above is empty.
  bool identical = true;
};

/// Finds what differs between two models, without running them. Nodes are matched by their
/// structure and their weights, so names need not agree. A pipeline counts as one graph.
KERF_API DiffReport diff(const Pipeline& a, const Pipeline& b);

/// Such as "attribute".
KERF_API std::string_view to_string(Difference::Aspect aspect);

/// As `kerf diff` prints it, without and with --json. A list of the text has at most `most_rows`.
KERF_API std::string to_text(const DiffReport& report, size_t most_rows = SIZE_MAX);
KERF_API std::string to_json(const DiffReport& report);

}  // namespace kerf
