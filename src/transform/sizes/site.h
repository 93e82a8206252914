#pragma once

#include <map>
#include <tuple>

#include "graph/graph.h"
#include "kerf/convert.h"
#include "transform/sizes/axis_factors.h"

namespace kerf::sizes {

/// What the walk through a whole model has learnt and done so far.
struct Findings {
  MergedAxes merged;
  /// The latest new size of a changing axis, by its tensor's rank, its position and its old size.
  std::map<std::tuple<size_t, size_t, int64_t>, Dim> new_sizes;
  std::vector<NodeNote> rewritten;
  std::vector<NodeNote> doubtful;
};

/// New entries for a list of sizes, by position. Each is the product of its factors.
using Entries = std::map<size_t, Dims>;

/// A place in a walk through a graph with new input sizes, beside the same graph with the old ones.
/// Rules look at the node here, and rewrite it.
class Site {
 public:
  Site(Graph& graph, Findings& findings) : graph_(graph), findings_(findings) {}

  /// `before` is the node's counterpart, with its outputs inferred.
  void move_to(Graph::Position position, const Node& before);
  /// Learns the sizes of a value that is inferred on both sides.
  void see(const Value& before, Value& after);
  /// Removes what the rewrites have left unused.
  void finish();

  Graph::Position position() const { return position_; }
  /// Changing an input invalidates the reference.
  Node& node() const { return *position_; }
  const Node& before() const { return *before_; }
  Findings& findings() const { return findings_; }
  /// Both sizes of each axis. Empty unless both ranks are known and equal.
  Extents axes_of(size_t input) const;
  /// Both values of each entry of a list of sizes. Empty if they are not traced.
  Extents entries_of(size_t input) const;

  /// Adds and infers a node before this one.
  Value* add(Operation operation, const std::vector<Value*>& inputs);
  Value* constant(Tensor tensor);
  Value* integers(const Shape& numbers);
  /// A traced list with some entries replaced. Open sizes are read from earlier tensors in each
  /// run.
  Value* with_entries(Value* list, const Entries& entries);

  void set_input(size_t input, Value* value);
  /// Replaces entries of an input, and reports it.
  void rewrite(size_t input, const Entries& entries);
  void note_rewritten(std::string text);
  void note_doubtful(std::string text);
  /// Throws, since something that `text` names cannot follow the new sizes.
  [[noreturn]] void refuse(const std::string& text) const;

 private:
  Value* size_as_tensor(const Dim& size);
  Value* gather(Value* list, size_t position);

  Graph& graph_;
  Findings& findings_;
  Graph::Position position_;
  const Node* before_ = nullptr;
  /// For each open size by its spelling, the first tensor that has it, and on which axis.
  std::map<std::string, std::pair<Value*, size_t>> sources_;
  std::vector<Value*> replaced_;
};

/// Such as "the constant 'grid' (float32[1, 3, 80, 80, 2])".
std::string describe(const Value& value);
/// Such as "from 80 to 40".
std::string describe(const Extent& axis);

/// What ends every refusal.
inline constexpr std::string_view kRemedy =
    "export the model again with these sizes, or with dynamic axes";

}  // namespace kerf::sizes
