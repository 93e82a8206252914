#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <variant>
#include <vector>

#include "base/thread_pool.h"
#include "kernels/activation.h"
#include "kernels/arithmetic.h"
#include "kernels/functions.h"
#include "tensor/strided_walk.h"

namespace kerf::kernels {

/// Element-wise steps on float32 tensors. The last gives the result.
struct Formula {
  static constexpr size_t kMostInputs = 7;
  static constexpr size_t kMostSteps = 24;

  /// a * b + c, perhaps rounded only once.
  struct MultiplyAdd {};

  /// An input, or the result of an earlier step.
  struct Term {
    size_t index = 0;
    bool is_step = false;
  };

  struct Step {
    std::variant<Arithmetic, MultiplyAdd, Activation, Function> operation;
    /// As many as the operation takes.
    std::vector<Term> terms;
  };

  static Term input(size_t index) { return {.index = index}; }
  static Term step(size_t index) { return {.index = index, .is_step = true}; }

  std::vector<Step> steps;
};

/// Computes a formula in one pass over memory: all its steps work on one tile, which stays in the
/// first-level cache, before they go on to the next.
class FormulaLoop {
 public:
  /// Strides count elements, one for each axis of `shape`. An input's are 0 where it repeats.
  FormulaLoop(Formula formula, const Shape& shape, std::span<const Shape> input_strides,
              const Shape& output_strides);

  /// `out` may be an input that has its strides.
  void run(Team& team, std::span<const float* const> inputs, float* out) const;

 private:
  /// Over the inputs, and last the output.
  using Walk = StridedWalk<Formula::kMostInputs + 1>;

  void separate_columns();
  void assign_temporaries();
  void compute_tile(std::span<const Operand> inputs, const Tile& out) const;

  Formula formula_;
  /// Over the starts of the rows.
  Walk rows_;
  size_t columns_ = 1;
  /// Each tensor's stride along a row: 1, or 0 if it repeats.
  Walk::Offsets column_steps_ = {};
  /// For each step, the temporary tile that holds its result.
  std::vector<size_t> temporaries_;
  size_t tile_size_ = 0;
};

}  // namespace kerf::kernels
