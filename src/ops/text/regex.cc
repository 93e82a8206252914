#include "ops/text/regex.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/unicode.h"

namespace kerf::ops {
namespace {

constexpr int kMostNesting = 200;
constexpr int kMostRepeats = 1000;
constexpr size_t kMostInstructions = 100'000;

/// Named sets, as the two ends of each range.
constexpr std::u32string_view kWord = U"09AZ__az";
constexpr auto kPosixSets = std::to_array<std::pair<std::u32string_view, std::u32string_view>>({
    {U"alnum:]", U"09AZaz"},
    {U"alpha:]", U"AZaz"},
    {U"ascii:]", {U"\0\x7F", 2}},
    {U"blank:]", U"\t\t  "},
    {U"cntrl:]", {U"\0\x1F\x7F\x7F", 4}},
    {U"digit:]", U"09"},
    {U"graph:]", U"!~"},
    {U"lower:]", U"az"},
    {U"print:]", U" ~"},
    {U"punct:]", U"!/:@[`{~"},
    {U"space:]", U"\t\r  "},
    {U"upper:]", U"AZ"},
    {U"word:]", kWord},
    {U"xdigit:]", U"09AFaf"},
});

bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }
bool is_letter(char32_t c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
bool is_word(char32_t c) { return is_digit(c) || is_letter(c) || c == '_'; }

}  // namespace

class Regex::Parser {
 public:
  Parser(std::string_view pattern, std::vector<CharacterSet>& sets)
      : pattern_(pattern), sets_(sets) {}

  Program parse() {
    const std::optional<std::u32string> points = decode_utf8(pattern_);
    if (!points) reject("is not UTF-8");
    rest_ = *points;
    Program program = parse_alternatives(0);
    if (!rest_.empty()) reject("has a ) too many");
    return program;
  }

 private:
  struct Flags {
    bool ignores_case = false;
    bool dot_takes_newline = false;
    bool anchors_lines = false;
  };
  /// `most` is negative if there is no limit.
  struct Repeats {
    int least;
    int most;
  };

  [[noreturn]] void reject(std::string_view fault) const {
    fail(ErrorCode::InvalidModel, "the pattern {} {}; write it in RE2's syntax", quote(pattern_),
         fault);
  }
  [[noreturn]] void decline(std::string_view feature) const {
    fail(ErrorCode::Unsupported, "the pattern {} has {}, which Kerf does not support; rewrite it",
         quote(pattern_), feature);
  }

  bool take(std::u32string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  char32_t next() {
    if (rest_.empty()) reject("ends too early");
    const char32_t c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  void append(Program& program, const Program& piece) const {
    if (program.size() + piece.size() > kMostInstructions) decline("so many steps");
    program.insert(program.end(), piece.begin(), piece.end());
  }

  static int32_t length(const Program& program) { return static_cast<int32_t>(program.size()); }

  Program parse_alternatives(int depth) {
    if (depth > kMostNesting) decline("such deep nesting");
    Program program;
    std::vector<int32_t> exits;
    Program branch = parse_sequence(depth);
    for (; take(U"|"); branch = parse_sequence(depth)) {
      program.push_back({Step::Fork, length(branch) + 2});
      append(program, branch);
      exits.push_back(length(program));
      program.push_back({Step::Jump});
    }
    append(program, branch);
    for (const int32_t exit : exits) program[exit].argument = length(program) - exit;
    return program;
  }

  Program parse_sequence(int depth) {
    Program program;
    while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
      if (parse_repeats()) reject("repeats nothing");
      const std::optional<Program> atom = parse_atom(depth);
      if (!atom) continue;
      const std::optional<Repeats> repeats = parse_repeats();
      if (repeats) take(U"?");  // Laziness does not change whether all of a text matches.
      append_repeated(program, *atom, repeats.value_or(Repeats{1, 1}));
    }
    return program;
  }

  void append_repeated(Program& program, const Program& atom, Repeats repeats) const {
    for (int i = 0; i < repeats.least; ++i) append(program, atom);
    if (repeats.most < 0) {
      if (repeats.least == 0) {
        program.push_back({Step::Fork, length(atom) + 2});
        append(program, atom);
      }
      program.push_back({Step::Fork, -length(atom)});
    }
    for (int left = repeats.most - repeats.least; left > 0; --left) {
      program.push_back({Step::Fork, left * (length(atom) + 1)});
      append(program, atom);
    }
  }

  std::optional<int> parse_count() {
    if (rest_.empty() || !is_digit(rest_[0])) return {};
    int count = 0;
    while (!rest_.empty() && is_digit(rest_[0])) {
      count = std::min(count * 10 + static_cast<int>(next() - '0'), kMostRepeats + 1);
    }
    return count;
  }

  std::optional<Repeats> parse_repeats() {
    if (take(U"*")) return Repeats{0, -1};
    if (take(U"+")) return Repeats{1, -1};
    if (take(U"?")) return Repeats{0, 1};
    const std::u32string_view start = rest_;
    if (const std::optional<int> least = take(U"{") ? parse_count() : std::nullopt) {
      const int most = take(U",") ? parse_count().value_or(-1) : *least;
      if (take(U"}")) {
        if (std::max(*least, most) > kMostRepeats || (most >= 0 && most < *least)) {
          reject("has counts that descend, or exceed 1000");
        }
        return Repeats{*least, most};
      }
    }
    rest_ = start;  // Any other brace stands for itself.
    return {};
  }

  /// Nothing for a group that only sets flags.
  std::optional<Program> parse_atom(int depth) {
    if (take(U"(")) return parse_group(depth);
    if (take(U"^")) return Program{{flags_.anchors_lines ? Step::LineStart : Step::TextStart}};
    if (take(U"$")) return Program{{flags_.anchors_lines ? Step::LineEnd : Step::TextEnd}};
    if (take(U"\\A")) return Program{{Step::TextStart}};
    if (take(U"\\z")) return Program{{Step::TextEnd}};
    if (take(U"\\b")) return Program{{Step::WordEdge}};
    if (take(U"\\B")) return Program{{Step::NoWordEdge}};
    CharacterSet set;
    if (take(U".")) {
      add_named(set, flags_.dot_takes_newline ? U"" : U"\n\n", true);
    } else if (take(U"[")) {
      set = parse_brackets();
    } else if (!parse_shorthand(set)) {
      const char32_t c = parse_character();
      add_range(set, c, c);
    }
    sets_.push_back(merged(std::move(set)));
    return Program{{Step::Consume, static_cast<int32_t>(sets_.size() - 1)}};
  }

  std::optional<Program> parse_group(int depth) {
    const Flags outer = flags_;
    if (take(U"?P<") || take(U"?<")) {
      do {
        if (!is_word(next())) reject("looks behind, or names a group badly");
      } while (!take(U">"));
    } else if (take(U"?")) {
      for (bool value = true; !take(U":");) {
        switch (next()) {
          case ')': return {};
          case '-': value = false; break;
          case 'i': flags_.ignores_case = value; break;
          case 's': flags_.dot_takes_newline = value; break;
          case 'm': flags_.anchors_lines = value; break;
          case 'U': break;  // Swaps laziness and greed.
          default: reject("looks ahead, or has an unknown flag");
        }
      }
    }
    Program program = parse_alternatives(depth + 1);
    if (!take(U")")) reject("lacks a )");
    flags_ = outer;
    return program;
  }

  CharacterSet parse_brackets() {
    const bool is_negated = take(U"^");
    CharacterSet set;
    do {
      if (parse_posix_set(set) || parse_shorthand(set)) continue;
      const char32_t low = parse_character();
      const char32_t high = !rest_.starts_with(U"-]") && take(U"-") ? parse_character() : low;
      if (high < low) reject("has a range that descends");
      add_range(set, low, high);
    } while (!take(U"]"));
    return is_negated ? complement(set) : set;
  }

  bool parse_posix_set(CharacterSet& set) {
    if (!rest_.starts_with(U"[:") || rest_.find(U":]", 2) == std::u32string_view::npos)
      return false;
    rest_.remove_prefix(2);
    const bool is_negated = take(U"^");
    for (const auto& [name, ends] : kPosixSets) {
      if (!take(name)) continue;
      add_named(set, ends, is_negated);
      return true;
    }
    reject("names an unknown class of characters");
  }

  /// \d, \s, \w and their opposites.
  bool parse_shorthand(CharacterSet& set) {
    if (rest_.size() < 2 || rest_[0] != '\\') return false;
    const char32_t name = rest_[1] | 0x20;
    if (name != 'd' && name != 's' && name != 'w') return false;
    add_named(set, name == 'd' ? U"09" : name == 's' ? U"\t\n\f\r  " : kWord, name != rest_[1]);
    rest_.remove_prefix(2);
    return true;
  }

  char32_t parse_character() {
    if (!take(U"\\")) return next();
    const char32_t c = next();
    const size_t control = std::u32string_view(U"afnrtv").find(c);
    if (control != std::u32string_view::npos) return U"\a\f\n\r\t\v"[control];
    if (c == 'x') return parse_hexadecimal();
    if (c >= 0x80) reject("escapes a character beyond ASCII");
    if (is_letter(c) || is_digit(c)) decline(fmt::format("the escape \\{}", static_cast<char>(c)));
    return c;
  }

  char32_t parse_hexadecimal() {
    const bool has_braces = take(U"{");
    char32_t point = 0;
    for (size_t count = 0; has_braces ? count == 0 || !take(U"}") : count < 2; ++count) {
      const char32_t c = next();
      const size_t digit =
          std::u32string_view(U"0123456789abcdef").find(is_letter(c) ? c | 0x20 : c);
      point = point * 16 + digit;
      if (digit >= 16 || point > kLastCodePoint) reject("has a bad \\x escape");
    }
    return point;
  }

  void add_range(CharacterSet& set, char32_t low, char32_t high) const {
    set.emplace_back(low, high);
    if (!flags_.ignores_case) return;
    if (high >= 0x80) decline("(?i) with characters beyond ASCII");
    for (char32_t c = low; c <= high; ++c) {
      if (is_letter(c)) set.emplace_back(c ^ 0x20, c ^ 0x20);
      // The Kelvin sign and the long s fold to ASCII letters.
      if (c == 'k' || c == 'K') set.emplace_back(0x212A, 0x212A);
      if (c == 's' || c == 'S') set.emplace_back(0x17F, 0x17F);
    }
  }

  void add_named(CharacterSet& set, std::u32string_view ends, bool is_negated) const {
    CharacterSet named;
    for (size_t i = 0; i < ends.size(); i += 2) add_range(named, ends[i], ends[i + 1]);
    if (is_negated) named = complement(named);
    set.insert(set.end(), named.begin(), named.end());
  }

  static CharacterSet merged(CharacterSet set) {
    std::ranges::sort(set);
    CharacterSet result;
    for (const auto& [low, high] : set) {
      if (result.empty() || low > result.back().second) result.emplace_back(low, high);
      result.back().second = std::max(result.back().second, high);
    }
    return result;
  }

  static CharacterSet complement(const CharacterSet& set) {
    CharacterSet result;
    char32_t start = 0;
    for (const auto& [low, high] : merged(set)) {
      if (low > start) result.emplace_back(start, low - 1);
      start = high + 1;
    }
    if (start <= kLastCodePoint) result.emplace_back(start, kLastCodePoint);
    return result;
  }

  std::string_view pattern_;
  std::vector<CharacterSet>& sets_;
  std::u32string_view rest_;
  Flags flags_;
};

Regex::Regex(std::string_view pattern) : program_(Parser(pattern, sets_).parse()) {}

bool Regex::passes(Step step, std::u32string_view text, size_t position) {
  const char32_t before = position == 0 ? '\n' : text[position - 1];
  const char32_t after = position == text.size() ? '\n' : text[position];
  switch (step) {
    case Step::Fork: return true;
    case Step::TextStart: return position == 0;
    case Step::TextEnd: return position == text.size();
    case Step::LineStart: return before == '\n';
    case Step::LineEnd: return after == '\n';
    case Step::WordEdge: return is_word(before) != is_word(after);
    case Step::NoWordEdge: return is_word(before) == is_word(after);
    default: return false;
  }
}

bool Regex::matches(std::string_view text) const {
  const std::optional<std::u32string> points = decode_utf8(text);
  if (!points) return false;
  // The instructions to visit at this position and the next, and where each was last visited.
  std::vector<size_t> current = {0};
  std::vector<size_t> following;
  std::vector<size_t> visited_at(program_.size() + 1, std::u32string::npos);
  for (size_t position = 0; !current.empty(); ++position, current.swap(following)) {
    while (!current.empty()) {
      const size_t at = current.back();
      current.pop_back();
      if (visited_at[at] == position) continue;
      visited_at[at] = position;
      if (at == program_.size()) continue;
      const auto [step, argument] = program_[at];
      if (step == Step::Jump || step == Step::Fork) current.push_back(at + argument);
      if (passes(step, *points, position)) current.push_back(at + 1);
      if (step != Step::Consume || position == points->size()) continue;
      const char32_t c = (*points)[position];
      const auto range =
          std::ranges::lower_bound(sets_[argument], c, {}, &CharacterSet::value_type::second);
      if (range != sets_[argument].end() && range->first <= c) following.push_back(at + 1);
    }
  }
  return visited_at.back() == points->size();
}

}  // namespace kerf::ops
