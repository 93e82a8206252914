#include "ops/classical/forest_attributes.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "ops/classical/tables.h"
#include "tensor/convert.h"

namespace kerf::ops {
namespace {

using Link = ForestDescription::Link;

Shape read_column(const Attributes& attributes, std::string_view name, size_t length) {
  Shape column = attributes.integers(name);
  require_length(name, column.size(), length);
  return column;
}

Shape read_missing_flags(const Attributes& attributes, size_t length) {
  constexpr std::string_view kName = "nodes_missing_value_tracks_true";
  return attributes.integers(kName).empty() ? Shape(length)
                                            : read_column(attributes, kName, length);
}

BranchMode parse_mode(std::string_view name) {
  constexpr std::array<std::string_view, 6> kNames = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                      "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
  const auto position = std::ranges::find(kNames, name) - kNames.begin();
  if (position == std::ssize(kNames)) {
    fail(ErrorCode::InvalidModel,
         "a tree has a node of the unknown mode {}; export the model again", quote(name));
  }
  return static_cast<BranchMode>(position);
}

/// Finds nodes by their tree's id and their own.
class NodeDirectory {
 public:
  void add(int64_t tree, int64_t node, Link link) { entries_.push_back({{tree, node}, link}); }

  /// Ends the adding, and returns the node of each tree that was added first.
  std::vector<Link> finish() {
    const auto tree_of = [](const Entry& entry) { return entry.id.first; };
    if (!std::ranges::is_sorted(entries_, {}, tree_of))
      std::ranges::stable_sort(entries_, {}, tree_of);
    std::vector<Link> roots;
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (i == 0 || tree_of(entries_[i]) != tree_of(entries_[i - 1]))
        roots.push_back(entries_[i].link);
    }
    if (!std::ranges::is_sorted(entries_, {}, &Entry::id))
      std::ranges::sort(entries_, {}, &Entry::id);
    const auto twin = std::ranges::adjacent_find(entries_, {}, &Entry::id);
    if (twin != entries_.end()) {
      fail(ErrorCode::InvalidModel, "tree {} has node {} twice; export the model again",
           twin->id.first, twin->id.second);
    }
    return roots;
  }

  Link find(int64_t tree, int64_t node) {
    // Exporters number a tree's nodes from 0, and successive searches are mostly in one tree.
    const Id id(tree, node);
    size_t position = tree_start_ + static_cast<size_t>(node);
    if (position >= entries_.size() || entries_[position].id != id) {
      position = std::ranges::lower_bound(entries_, id, {}, &Entry::id) - entries_.begin();
      if (position == entries_.size() || entries_[position].id != id) {
        fail(ErrorCode::InvalidModel, "tree {} has no node {}; export the model again", tree, node);
      }
      tree_start_ = position - static_cast<size_t>(node);
    }
    return entries_[position].link;
  }

 private:
  using Id = std::pair<int64_t, int64_t>;
  struct Entry {
    Id id;
    Link link;
  };

  std::vector<Entry> entries_;
  size_t tree_start_ = 0;
};

/// Reads the votes, and groups them by leaf.
void read_votes(const Attributes& attributes, const std::string& prefix, NodeDirectory& directory,
                ForestDescription& forest) {
  const std::vector<double> weights =
      find_reals(attributes, {prefix + "_weights", prefix + "_weights_as_tensor"});
  const Shape trees = read_column(attributes, prefix + "_treeids", weights.size());
  const Shape nodes = read_column(attributes, prefix + "_nodeids", weights.size());
  const Shape targets = read_column(attributes, prefix + "_ids", weights.size());

  // Old converters gave weights to branches too, where no walk ends. A classifier's leaf lists
  // every class, mostly with a weight of 0, which changes no sum and would only fill the cache.
  const bool sums = forest.aggregate == Aggregate::Sum || forest.aggregate == Aggregate::Average;
  std::vector<Link> owners(weights.size());
  const auto counts = [&](size_t i) { return owners[i].is_leaf && !(sums && weights[i] == 0); };
  for (size_t i = 0; i < weights.size(); ++i) {
    // The Forest never sees the votes that are dropped, but a classifier reads their targets.
    require_tree_index("target", targets[i], forest.targets);
    owners[i] = directory.find(trees[i], nodes[i]);
    if (counts(i)) ++forest.leaves[owners[i].index].end;
  }
  uint32_t total = 0;
  for (auto& leaf : forest.leaves) {
    const uint32_t count = leaf.end;
    leaf = {.begin = total, .end = total};
    total += count;
  }
  forest.votes.resize(total);
  for (size_t i = 0; i < weights.size(); ++i) {
    if (!counts(i)) continue;
    forest.votes[forest.leaves[owners[i].index].end++] = {.target = targets[i],
                                                          .weight = weights[i]};
  }
}

}  // namespace

ForestDescription read_indexed_forest(const Attributes& attributes) {
  const int64_t aggregate = attributes.integer("aggregate_function", 1);
  if (aggregate < 0 || aggregate > static_cast<int64_t>(Aggregate::Maximum)) {
    fail(ErrorCode::InvalidModel, "aggregate_function is {}, but must be 0 to 3", aggregate);
  }
  ForestDescription forest{.targets = attributes.required<int64_t>("n_targets"),
                           .aggregate = static_cast<Aggregate>(aggregate),
                           .members = find_reals(attributes, {"membership_values"})};
  for (const int64_t root : attributes.integers("tree_roots")) forest.roots.push_back({root});

  const Shape modes = to_vector<int64_t>(required_list(attributes, {"nodes_modes"}));
  const size_t count = modes.size();
  const std::vector<double> splits = find_reals(attributes, {"nodes_splits"});
  require_length("nodes_splits", splits.size(), count);
  const Shape features = read_column(attributes, "nodes_featureids", count);
  const Shape true_ids = read_column(attributes, "nodes_truenodeids", count);
  const Shape true_leaves = read_column(attributes, "nodes_trueleafs", count);
  const Shape false_ids = read_column(attributes, "nodes_falsenodeids", count);
  const Shape false_leaves = read_column(attributes, "nodes_falseleafs", count);
  const Shape missing = read_missing_flags(attributes, count);
  uint32_t member = 0;
  for (size_t i = 0; i < count; ++i) {
    if (modes[i] < 0 || modes[i] > static_cast<int64_t>(BranchMode::Member)) {
      fail(ErrorCode::InvalidModel,
           "a tree has a node of the unknown mode {}; export the model again", modes[i]);
    }
    auto& branch = forest.branches.emplace_back();
    branch = {
        .feature = features[i],
        .mode = static_cast<BranchMode>(modes[i]),
        .missing_is_true = missing[i] != 0,
        .threshold = splits[i],
        .children = {{{true_ids[i], true_leaves[i] != 0}, {false_ids[i], false_leaves[i] != 0}}}};
    if (branch.mode != BranchMode::Member) continue;
    if (member >= forest.members.size()) {
      fail(ErrorCode::InvalidModel, "membership_values has too few sets; export the model again");
    }
    branch.set.begin = member;
    while (member < forest.members.size() && !std::isnan(forest.members[member])) ++member;
    branch.set.end = member++;
  }

  const std::vector<double> weights = find_reals(attributes, {"leaf_weights"});
  const Shape targets = read_column(attributes, "leaf_targetids", weights.size());
  for (uint32_t i = 0; i < weights.size(); ++i) {
    forest.leaves.push_back({.begin = i, .end = i + 1});
    forest.votes.push_back({.target = targets[i], .weight = weights[i]});
  }
  return forest;
}

ForestDescription read_labelled_forest(const Attributes& attributes, const std::string& prefix,
                                       int64_t targets) {
  ForestDescription forest{.targets = targets,
                           .aggregate = attributes.choice<Aggregate>(
                               "aggregate_function", {{"SUM", Aggregate::Sum},
                                                      {"AVERAGE", Aggregate::Average},
                                                      {"MIN", Aggregate::Minimum},
                                                      {"MAX", Aggregate::Maximum}})};
  const auto modes = attributes.required<std::vector<std::string>>("nodes_modes");
  const size_t count = modes.size();
  const std::vector<double> values =
      find_reals(attributes, {"nodes_values", "nodes_values_as_tensor"});
  require_length("nodes_values", values.size(), count);
  const Shape trees = read_column(attributes, "nodes_treeids", count);
  const Shape nodes = read_column(attributes, "nodes_nodeids", count);
  const Shape features = read_column(attributes, "nodes_featureids", count);
  const Shape true_ids = read_column(attributes, "nodes_truenodeids", count);
  const Shape false_ids = read_column(attributes, "nodes_falsenodeids", count);
  const Shape missing = read_missing_flags(attributes, count);

  NodeDirectory directory;
  int64_t branches = 0;
  int64_t leaves = 0;
  for (size_t i = 0; i < count; ++i) {
    const bool is_leaf = modes[i] == "LEAF";
    directory.add(trees[i], nodes[i],
                  {.index = is_leaf ? leaves++ : branches++, .is_leaf = is_leaf});
  }
  forest.roots = directory.finish();
  forest.leaves.resize(leaves);
  forest.branches.reserve(branches);
  for (size_t i = 0; i < count; ++i) {
    if (modes[i] == "LEAF") continue;
    forest.branches.push_back({.feature = features[i],
                               .mode = parse_mode(modes[i]),
                               .missing_is_true = missing[i] != 0,
                               .threshold = values[i],
                               .children = {directory.find(trees[i], true_ids[i]),
                                            directory.find(trees[i], false_ids[i])}});
  }
  read_votes(attributes, prefix, directory, forest);
  return forest;
}

}  // namespace kerf::ops
