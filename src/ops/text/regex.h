#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace kerf::ops {

/// A regular expression in RE2's syntax. Matching follows all alternatives at once, so it takes
/// time linear in the text, and never recurses.
class Regex {
 public:
  /// Throws if the pattern is malformed, or needs Unicode's tables: \p, and (?i) beyond ASCII.
  explicit Regex(std::string_view pattern);

  /// Whether all of `text` matches. What is not UTF-8 never does.
  bool matches(std::string_view text) const;

 private:
  class Parser;

  /// Sorted and disjoint ranges of code points, both ends included.
  using CharacterSet = std::vector<std::pair<char32_t, char32_t>>;

  enum class Step : uint8_t {
    Consume,  ///< Takes a character of the set whose number is the argument.
    Jump,     ///< Goes on at the distance that is the argument.
    Fork,     ///< Goes on both there and at the next instruction.
    TextStart,
    TextEnd,
    LineStart,
    LineEnd,
    WordEdge,
    NoWordEdge,
  };

  struct Instruction {
    Step step;
    int32_t argument = 0;
  };

  /// Distances are relative, so a piece can be copied anywhere. Running off the end is a match.
  using Program = std::vector<Instruction>;

  /// Whether a step that consumes nothing lets a match go on at `position`.
  static bool passes(Step step, std::u32string_view text, size_t position);

  std::vector<CharacterSet> sets_;
  Program program_;
};

}  // namespace kerf::ops
