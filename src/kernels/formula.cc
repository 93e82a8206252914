#include "kernels/formula.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace kerf::kernels {
namespace {

constexpr size_t kOutput = Formula::kMostInputs;
constexpr size_t kFloatsPerLine = kAlignment / sizeof(float);
/// The floats in a tile, and in all temporary ones together. Both leave room in a first-level cache
/// of 32 KiB for the inputs and the output.
constexpr size_t kLargestTile = 2048;
constexpr size_t kTemporaryFloats = 5120;

std::array<Shape, kOutput + 1> all_strides(std::span<const Shape> inputs, const Shape& output) {
  std::array<Shape, kOutput + 1> strides;
  strides.fill(Shape(output.size()));
  std::ranges::copy(inputs, strides.begin());
  strides[kOutput] = output;
  return strides;
}

/// Applies one step to a tile.
struct StepRunner {
  const std::array<Operand, 3>& terms;
  const Tile& out;
  /// A dense tile that holds nothing.
  float* spare;

  void operator()(Arithmetic operation) const { combine(operation, terms[0], terms[1], out); }
  void operator()(Formula::MultiplyAdd /*operation*/) const {
    multiply_add(terms[0], terms[1], terms[2], out);
  }
  void operator()(const Activation& activation) const {
    map([&](const float* in, float* to, size_t count) { activate(activation, in, to, count); });
  }
  void operator()(const Function& function) const {
    map([&](const float* in, float* to, size_t count) { evaluate(function, in, to, count); });
  }

  /// Applies a function of runs. Short rows are gathered into one run, which fills its vectors.
  template <typename Run>
  void map(const Run& run) const {
    constexpr size_t kLeastLongRow = 128;
    const Operand& in = terms[0];
    const bool reads_run = !in.repeats && (out.rows == 1 || in.row_stride == out.columns);
    const bool writes_run = out.rows == 1 || out.row_stride == out.columns;
    if (!(reads_run && writes_run) && !in.repeats && out.columns >= kLeastLongRow) {
      for (size_t row = 0; row < out.rows; ++row)
        run(in.data + row * in.row_stride, out.data + row * out.row_stride, out.columns);
      return;
    }
    const Tile gathered{spare, out.columns, out.rows, out.columns};
    if (!reads_run) copy(in, gathered);
    run(reads_run ? in.data : spare, writes_run ? out.data : spare, out.rows * out.columns);
    if (!writes_run) copy(gathered.operand(), out);
  }
};

}  // namespace

FormulaLoop::FormulaLoop(Formula formula, const Shape& shape, std::span<const Shape> input_strides,
                         const Shape& output_strides)
    : formula_(std::move(formula)), rows_(shape, all_strides(input_strides, output_strides)) {
  separate_columns();
  assign_temporaries();
}

void FormulaLoop::separate_columns() {
  std::span<const Walk::Axis> axes = rows_.axes();
  column_steps_.fill(1);
  // Otherwise the rows have one element each, and lie apart.
  if (std::ranges::max(axes[0].strides) <= 1) {
    columns_ = static_cast<size_t>(axes[0].size);
    column_steps_ = axes[0].strides;
    axes = axes.subspan(1);
  }
  Shape sizes;
  std::array<Shape, kOutput + 1> strides;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    sizes.push_back(axis->size);
    for (size_t i = 0; i < strides.size(); ++i) strides[i].push_back(axis->strides[i]);
  }
  rows_ = Walk(sizes, strides);
}

void FormulaLoop::assign_temporaries() {
  const std::vector<Formula::Step>& steps = formula_.steps;
  std::vector<size_t> last_use(steps.size());
  for (size_t index = 0; index < steps.size(); ++index) {
    for (const Formula::Term& term : steps[index].terms) {
      if (term.is_step) last_use[term.index] = index;
    }
  }
  // No step writes where it reads: a partial vector's load would wait for the store before it.
  std::vector<size_t> needed_until = {steps.size()};  // The first is the spare.
  for (size_t index = 0; index + 1 < steps.size(); ++index) {
    auto free = std::ranges::find_if(needed_until, [&](size_t last) { return last < index; });
    if (free == needed_until.end()) free = needed_until.insert(free, 0);
    *free = last_use[index];
    temporaries_.push_back(static_cast<size_t>(free - needed_until.begin()));
  }
  tile_size_ = std::min(kLargestTile,
                        kTemporaryFloats / needed_until.size() / kFloatsPerLine * kFloatsPerLine);
}

void FormulaLoop::run(Team& team, std::span<const float* const> inputs, float* out) const {
  // A tile is a piece of one long row, or several short ones.
  const size_t pieces = ceil_divide(columns_, tile_size_);
  const size_t tile_rows = std::max<size_t>(tile_size_ / columns_, 1);
  const Walk::Offsets& row_strides = rows_.steps();
  const auto compute = [&](const Walk::Offsets& offsets, size_t row, size_t rows, size_t column) {
    const auto offset = [&](size_t tensor) {
      return offsets[tensor] + row * row_strides[tensor] + column * column_steps_[tensor];
    };
    std::array<Operand, Formula::kMostInputs> operands;
    for (size_t i = 0; i < inputs.size(); ++i)
      operands[i] = {inputs[i] + offset(i), column_steps_[i] == 0, size_t(row_strides[i])};
    compute_tile(operands, {out + offset(kOutput), size_t(row_strides[kOutput]), rows,
                            std::min(tile_size_, columns_ - column)});
  };
  const size_t cost = std::clamp(columns_, kFloatsPerLine, tile_size_) * formula_.steps.size();
  team.for_ranges(rows_.size() * pieces, cost, [&](size_t begin, size_t end) {
    const auto visit = [&](size_t first_row, const Walk::Offsets& offsets, size_t rows) {
      for (size_t row = 0; row < rows; row += tile_rows) {
        const size_t start = (first_row + row) * pieces;
        for (size_t piece = std::max(begin, start); piece < std::min(end, start + pieces); ++piece)
          compute(offsets, row, std::min(tile_rows, rows - row), (piece - start) * tile_size_);
      }
    };
    rows_.for_runs(begin / pieces, ceil_divide(end, pieces), visit);
  });
}

void FormulaLoop::compute_tile(std::span<const Operand> inputs, const Tile& out) const {
  alignas(kAlignment) std::array<float, kTemporaryFloats> floats;
  const auto result_of = [&](size_t step) {
    if (step == temporaries_.size()) return out;
    return Tile{floats.data() + temporaries_[step] * tile_size_, out.columns, out.rows,
                out.columns};
  };
  for (size_t index = 0; index < formula_.steps.size(); ++index) {
    const Formula::Step& step = formula_.steps[index];
    std::array<Operand, 3> terms;
    for (size_t i = 0; i < step.terms.size(); ++i) {
      const Formula::Term& term = step.terms[i];
      terms[i] = term.is_step ? result_of(term.index).operand() : inputs[term.index];
    }
    std::visit(StepRunner{terms, result_of(index), floats.data()}, step.operation);
  }
}

}  // namespace kerf::kernels
