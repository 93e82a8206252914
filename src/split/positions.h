#pragma once

#include <span>
#include <vector>

#include "split/strategies.h"

namespace kerf::splitting {

/// What crosses a place between two neighbours in the order of the nodes.
struct Crossing {
  int tensors = 0;
  /// Of those whose sizes are known.
  double bytes = 0;
  int of_unknown_size = 0;
  /// Those that could not be declared, and so forbid a cut.
  int obstacles = 0;

  /// Smaller is better.
  double cost() const;
};

/// The places where the order of a problem's nodes can be cut. Position i lies before node i.
class Positions {
 public:
  explicit Positions(const CutProblem& problem);

  const Crossing& crossing(size_t position) const { return crossings_[position]; }
  /// In order, those between two nodes that have no obstacle.
  const std::vector<size_t>& possible() const { return possible_; }
  /// Those of them near which no other is narrower.
  std::vector<size_t> narrow() const;

  /// For each position, how much lies before it, from 0 to 1.
  std::vector<double> progress(Balance balance) const;

  /// Throws if there are too few possible positions for so many stages.
  void require_room_for(size_t parts) const;

  /// Where stages end that have about these shares of the whole, each at the narrowest point
  /// nearby. There must be room for them.
  std::vector<size_t> even_ends(std::span<const double> shares, Balance balance) const;

  /// The stages that end at these positions, of which the last follows the last node.
  Cut cut_ending_at(std::span<const size_t> ends) const;

 private:
  const CutProblem& problem_;
  std::vector<Crossing> crossings_;
  std::vector<size_t> possible_;
};

}  // namespace kerf::splitting
