#include "ops/classical/forest.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "base/fail.h"

namespace kerf::ops {
namespace {

using Branch = ForestDescription::Branch;
using Link = ForestDescription::Link;

/// The walks that descend in step.
constexpr size_t kLanes = 8;
constexpr size_t kMostFeatures = size_t{1} << 27;
constexpr uint64_t kNotANumber = std::bit_cast<uint64_t>(std::numeric_limits<double>::quiet_NaN());

/// The ways in which a value may compare with a threshold, as bits of Node::failures.
constexpr uint32_t kMissing = 1, kBelow = 2, kAbove = 4, kEqual = 8;

uint32_t failures_of(const Branch& branch) {
  const uint32_t missing = branch.missing_is_true ? 0 : kMissing;
  switch (branch.mode) {
    case BranchMode::AtMost: return missing | kAbove;
    case BranchMode::Less: return missing | kAbove | kEqual;
    case BranchMode::AtLeast: return missing | kBelow;
    case BranchMode::Greater: return missing | kBelow | kEqual;
    case BranchMode::Unequal: return kEqual;
    default: return missing | kBelow | kAbove;
  }
}

/// Calls `step` with each index, so that what it indexes can live in registers. GCC 12 ignores a
/// pragma to that effect in the walk.
template <size_t... Index, typename Step>
void unroll(std::index_sequence<Index...> /*indices*/, const Step& step) {
  (step(Index), ...);
}

/// Removes branches that no other leads to, until none is left or a cycle is.
void require_no_cycle(std::span<const Branch> branches) {
  std::vector<uint32_t> parents(branches.size());
  for (const Branch& branch : branches) {
    for (const Link child : branch.children) {
      if (!child.is_leaf) ++parents[child.index];
    }
  }
  std::vector<size_t> removed;
  for (size_t i = 0; i < branches.size(); ++i) {
    if (parents[i] == 0) removed.push_back(i);
  }
  for (size_t i = 0; i < removed.size(); ++i) {
    for (const Link child : branches[removed[i]].children) {
      if (!child.is_leaf && --parents[child.index] == 0) removed.push_back(child.index);
    }
  }
  if (removed.size() < branches.size()) {
    fail(ErrorCode::InvalidModel, "the branches of a tree form a cycle; export the model again");
  }
}

}  // namespace

void require_tree_index(std::string_view kind, int64_t index, size_t count) {
  if (index >= 0 && static_cast<size_t>(index) < count) return;
  fail(ErrorCode::InvalidModel,
       "a tree refers to {} {}, which is not between 0 and {}; export the model again", kind, index,
       static_cast<int64_t>(count) - 1);
}

Forest::Forest(ForestDescription description)
    : targets_(description.targets),
      trees_(description.roots.size()),
      aggregate_(description.aggregate),
      tests_(tests_of(description.branches)),
      leaves_(std::move(description.leaves)),
      votes_(std::move(description.votes)),
      members_(std::move(description.members)) {
  if (description.targets < 1 || trees_ == 0) {
    fail(ErrorCode::InvalidModel, "it needs a tree and a target; export the model again");
  }
  const size_t node_count = trees_ + 2 * description.branches.size();
  if (std::max({node_count, leaves_.size(), votes_.size(), members_.size()}) >
      std::numeric_limits<int32_t>::max()) {
    fail(ErrorCode::Unsupported, "a forest may have at most 2^31 nodes; fit fewer trees");
  }
  for (const auto& vote : votes_) require_tree_index("target", vote.target, targets_);

  nodes_.reserve(node_count);
  for (const Link root : description.roots) {
    nodes_.push_back(make_node(description, root, nodes_.size()));
  }
  for (const Branch& branch : description.branches) {
    require_tree_index("feature", branch.feature, kMostFeatures);
    features_ = std::max<size_t>(features_, branch.feature + 1);
    std::sort(members_.begin() + branch.set.begin, members_.begin() + branch.set.end);
    for (const Link child : branch.children) {
      nodes_.push_back(make_node(description, child, nodes_.size()));
    }
  }
  require_no_cycle(description.branches);
}

Forest::Tests Forest::tests_of(std::span<const Branch> branches) {
  const auto all_are = [&](BranchMode mode) {
    return std::ranges::all_of(branches, [&](const Branch& branch) {
      return branch.mode == mode && !std::isnan(branch.threshold);
    });
  };
  if (all_are(BranchMode::AtMost)) return Tests::AtMost;
  if (all_are(BranchMode::Less)) return Tests::Less;
  return std::ranges::count(branches, BranchMode::Member, &Branch::mode) == 0
             ? Tests::Comparisons
             : Tests::ComparisonsAndSets;
}

Forest::Node Forest::make_node(const ForestDescription& description, Link link,
                               size_t position) const {
  Node node{};
  if (link.is_leaf) {
    require_tree_index("leaf", link.index, leaves_.size());
    node.threshold = std::bit_cast<double>(kNotANumber | static_cast<uint64_t>(link.index));
    node.children = position;
    return node;
  }
  require_tree_index("branch", link.index, description.branches.size());
  const Branch& branch = description.branches[link.index];
  node.tests_membership = branch.mode == BranchMode::Member;
  node.threshold = node.tests_membership ? std::bit_cast<double>(branch.set) : branch.threshold;
  node.children = trees_ + 2 * link.index;
  node.feature = branch.feature;
  node.failures = failures_of(branch);
  return node;
}

template <Forest::Tests Kind>
uint32_t Forest::descend(const Node& node, const double* row) const {
  const double value = row[node.feature];
  if (Kind == Tests::AtMost) return node.children + uint32_t{value > node.threshold};
  if (Kind == Tests::Less) return node.children + uint32_t{value >= node.threshold};
  if (Kind == Tests::ComparisonsAndSets && node.tests_membership && !std::isnan(value)) {
    const auto set = std::bit_cast<Range>(node.threshold);
    return node.children +
           !std::binary_search(members_.begin() + set.begin, members_.begin() + set.end, value);
  }
  const int outcome = int{value <= node.threshold} + 2 * int{value >= node.threshold};
  return node.children + (node.failures >> outcome & 1);
}

inline void Forest::add_votes(const Node& leaf, double* scores) const {
  const Range range = leaves_[static_cast<uint32_t>(std::bit_cast<uint64_t>(leaf.threshold))];
  for (uint32_t i = range.begin; i < range.end; ++i) {
    const auto [target, weight] = votes_[i];
    switch (aggregate_) {
      case Aggregate::Minimum: scores[target] = std::fmin(scores[target], weight); break;
      case Aggregate::Maximum: scores[target] = std::fmax(scores[target], weight); break;
      default: scores[target] += weight;
    }
  }
}

/// Takes all rows through one tree before the next, while it is in the cache. With few rows, the
/// lanes span several trees. Either way a row gets its votes in the order of the trees.
template <Forest::Tests Kind>
[[gnu::flatten]] void Forest::walk(const double* features, size_t rows, size_t width,
                                   double* scores) const {
  std::array<uint32_t, kLanes> positions{};
  std::array<const double*, kLanes> inputs{};
  std::array<double*, kLanes> outputs{};
  inputs.fill(features);
  size_t row = 0;
  for (uint32_t tree = 0; tree < trees_;) {
    size_t lanes = 0;
    for (; lanes < kLanes && tree < trees_; ++lanes) {
      positions[lanes] = tree;
      inputs[lanes] = features + row * width;
      outputs[lanes] = scores + row * targets_;
      if (++row == rows) {
        row = 0;
        ++tree;
      }
    }
    for (uint32_t moved = 1; moved != 0;) {
      moved = 0;
      unroll(std::make_index_sequence<kLanes>(), [&](size_t lane) {
        const uint32_t next = descend<Kind>(nodes_[positions[lane]], inputs[lane]);
        moved |= next ^ positions[lane];
        positions[lane] = next;
      });
    }
    for (size_t lane = 0; lane < lanes; ++lane) add_votes(nodes_[positions[lane]], outputs[lane]);
  }
}

void Forest::score(const double* features, size_t rows, size_t width, double* scores) const {
  const std::span all(scores, rows * targets_);
  // fmin and fmax pass over NaN, so it stands for a target that has no vote yet.
  const bool selects = aggregate_ == Aggregate::Minimum || aggregate_ == Aggregate::Maximum;
  std::ranges::fill(all, selects ? std::numeric_limits<double>::quiet_NaN() : 0);
  // Each branch has its own way for a missing value, which a single comparison cannot tell.
  const bool is_simple = (tests_ == Tests::AtMost || tests_ == Tests::Less) &&
                         std::none_of(features, features + rows * width,
                                      [](double value) { return std::isnan(value); });
  if (tests_ == Tests::ComparisonsAndSets) {
    walk<Tests::ComparisonsAndSets>(features, rows, width, scores);
  } else if (!is_simple) {
    walk<Tests::Comparisons>(features, rows, width, scores);
  } else if (tests_ == Tests::AtMost) {
    walk<Tests::AtMost>(features, rows, width, scores);
  } else {
    walk<Tests::Less>(features, rows, width, scores);
  }
  for (double& score : all) {
    if (selects && std::isnan(score)) score = 0;
    if (aggregate_ == Aggregate::Average) score /= static_cast<double>(trees_);
  }
}

}  // namespace kerf::ops
