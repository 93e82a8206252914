#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace kerf::ops {

/// How a branch tests a feature. Numbered as in TreeEnsemble.
enum class BranchMode : uint8_t { AtMost, Less, AtLeast, Greater, Equal, Unequal, Member };

/// How the trees' votes for one target combine. Numbered as in TreeEnsemble.
enum class Aggregate : uint8_t { Average, Sum, Minimum, Maximum };

/// Decision trees as a model gives them. Nothing in it is trusted but the Ranges.
struct ForestDescription {
  struct Range {
    uint32_t begin = 0;
    uint32_t end = 0;
  };
  /// A position among the branches or the leaves.
  struct Link {
    int64_t index = 0;
    bool is_leaf = false;
  };
  struct Branch {
    int64_t feature = 0;
    BranchMode mode = BranchMode::AtMost;
    bool missing_is_true = false;
    double threshold = 0;
    /// For the mode Member, its part of `members`.
    Range set = {};
    /// Where to go if the test holds, and if not.
    std::array<Link, 2> children = {};
  };
  struct Vote {
    int64_t target = 0;
    double weight = 0;
  };

  int64_t targets = 0;
  Aggregate aggregate = Aggregate::Sum;
  std::vector<Link> roots = {};
  std::vector<Branch> branches = {};
  /// Each leaf's part of `votes`.
  std::vector<Range> leaves = {};
  std::vector<Vote> votes = {};
  std::vector<double> members = {};
};

/// Throws unless a tree's index of this `kind`, such as "leaf", is one of `count`.
void require_tree_index(std::string_view kind, int64_t index, size_t count);

/// Decision trees in one array of 16-byte nodes, which several walks descend in step and without
/// a jump that depends on the data, so that their cache misses overlap.
class Forest {
 public:
  /// Throws if an index is out of range, or if the branches form a cycle.
  explicit Forest(ForestDescription description);

  size_t targets() const { return targets_; }
  /// The least width of a row.
  size_t features() const { return features_; }

  /// Writes targets() scores for each of `rows` rows of `width` features.
  void score(const double* features, size_t rows, size_t width, double* scores) const;

 private:
  using Range = ForestDescription::Range;

  /// What a walk must be ready for. Converters give all branches one mode, and a step that makes
  /// only that comparison takes less than half the instructions.
  enum class Tests { AtMost, Less, Comparisons, ComparisonsAndSets };

  struct Node {
    /// A leaf has a NaN here, which fails no test, with its index in the low bits. A test of
    /// membership keeps the Range of its set in these bits.
    double threshold;
    /// The child for a test that holds. The other follows it. A leaf is its own child.
    uint32_t children;
    uint32_t feature : 27;
    /// One bit for each way in which a value may compare, set if the test then fails.
    uint32_t failures : 4;
    uint32_t tests_membership : 1;
  };

  static Tests tests_of(std::span<const ForestDescription::Branch> branches);
  Node make_node(const ForestDescription& description, ForestDescription::Link link,
                 size_t position) const;
  template <Tests Kind>
  uint32_t descend(const Node& node, const double* row) const;
  template <Tests Kind>
  void walk(const double* features, size_t rows, size_t width, double* scores) const;
  void add_votes(const Node& leaf, double* scores) const;

  size_t targets_;
  size_t features_ = 1;
  size_t trees_;
  Aggregate aggregate_;
  Tests tests_;
  /// The roots, and then the two children of each branch.
  std::vector<Node> nodes_;
  std::vector<Range> leaves_;
  std::vector<ForestDescription::Vote> votes_;
  /// Sorted within each set.
  std::vector<double> members_;
};

}  // namespace kerf::ops
