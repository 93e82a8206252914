#include "report/diff/alignment.h"

#include <algorithm>

namespace kerf::matching {
namespace {

constexpr size_t kHalfBand = 128;

enum class Move : uint8_t { SkipA, SkipB, Pair };

/// Requires one kind.
int64_t likeness(const Keys& a, const Keys& b) {
  return 4 + (a.form == b.form ? 4 : 0) + (a.content == b.content ? 4 : 0) +
         (a.label == b.label ? 3 : 0) + (a.result_shapes == b.result_shapes ? 2 : 0);
}

/// The best last moves for the first i items of A, and from `first` items of B on.
struct Row {
  size_t first = 0;
  std::vector<Move> moves;
};

}  // namespace

std::vector<std::pair<size_t, size_t>> align(std::span<const Keys> a, std::span<const Keys> b) {
  if (a.empty() || b.empty()) return {};
  const auto diagonal = [&](size_t i) { return i * b.size() / a.size(); };

  // Beyond the band, a score stays as an earlier row left it, or 0. That is a lower bound.
  std::vector<int64_t> scores(b.size() + 1);
  std::vector<Row> rows(a.size() + 1);
  size_t previous_last = 0;
  for (size_t i = 1; i <= a.size(); ++i) {
    Row& row = rows[i];
    row.first = std::max(diagonal(i - 1), kHalfBand + 1) - kHalfBand;
    const size_t last = std::min(diagonal(i) + kHalfBand, b.size());
    std::fill(scores.begin() + previous_last + 1, scores.begin() + last + 1, scores[previous_last]);
    previous_last = last;
    row.moves.resize(last + 1 - row.first);

    int64_t above_left = scores[row.first - 1];
    for (size_t j = row.first; j <= last; ++j) {
      const int64_t above = scores[j];
      Move move = above >= scores[j - 1] ? Move::SkipA : Move::SkipB;
      scores[j] = std::max(above, scores[j - 1]);
      if (a[i - 1].kind == b[j - 1].kind) {
        const int64_t paired = above_left + likeness(a[i - 1], b[j - 1]);
        if (paired > scores[j]) move = Move::Pair;
        scores[j] = std::max(scores[j], paired);
      }
      row.moves[j - row.first] = move;
      above_left = above;
    }
  }

  std::vector<std::pair<size_t, size_t>> pairs;
  for (size_t i = a.size(), j = b.size(); i > 0 && j > 0;) {
    const Row& row = rows[i];
    const Move move = j < row.first                       ? Move::SkipA
                      : j >= row.first + row.moves.size() ? Move::SkipB
                                                          : row.moves[j - row.first];
    if (move == Move::Pair) pairs.emplace_back(i - 1, j - 1);
    if (move != Move::SkipB) --i;
    if (move != Move::SkipA) --j;
  }
  return pairs;
}

}  // namespace kerf::matching
