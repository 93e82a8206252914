#include "ops/recurrent/recurrence.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "kernels/arithmetic.h"
#include "kernels/gemm.h"
#include "kernels/packing.h"
#include "ops/linear/packed_input.h"

namespace kerf::ops::recurrent {
namespace {

using kernels::Arithmetic;
using kernels::MatrixView;

/// A step of fewer multiply-adds takes too few microseconds to be shared among many threads.
constexpr size_t kLeastSharedStep = size_t{1} << 20;

/// Packs each direction's [gates * hidden, depth] weights as a product's right-hand matrix, or as
/// two of them, if `split` leaves columns for a second.
class PackedWeights {
 public:
  PackedWeights(Preparation& preparation, size_t input, size_t split)
      : PackedWeights(preparation, input, preparation.shape(input), split) {}

  const float* get(const Buffers& buffers) const { return input_.get(buffers); }
  size_t offset(size_t direction, size_t part = 0) const {
    return direction * both_ + part * first_;
  }

 private:
  PackedWeights(Preparation& preparation, size_t input, const Shape& shape, size_t split)
      : PackedWeights(preparation, input, shape[0], MatrixView::dense(shape[2], split, true),
                      MatrixView::dense(shape[2], shape[1] - split, true)) {}

  PackedWeights(Preparation& preparation, size_t input, size_t directions, const MatrixView& first,
                const MatrixView& second)
      : first_(kernels::packed_size(first)),
        both_(first_ + kernels::packed_size(second)),
        input_(preparation, input,
               fmt::format("recurrent {}x({}+{})x{}", directions, first.columns, second.columns,
                           first.run),
               directions * both_, [=](const void* source, float* packed) {
                 const auto* bytes = static_cast<const std::byte*>(source);
                 for (size_t direction = 0; direction < directions; ++direction) {
                   for (const MatrixView& part : {first, second}) {
                     if (part.columns * part.run > 0) kernels::pack(part, bytes, packed);
                     bytes += part.columns * part.run * sizeof(float);
                     packed += kernels::packed_size(part);
                   }
                 }
               }) {}

  size_t first_;
  size_t both_;
  PackedInput input_;
};

/// The kernel, for one set of shapes.
class Recurrence {
 public:
  Recurrence(const Settings& settings, Preparation& preparation)
      : settings_(settings),
        steps_(preparation.shape(X)[settings.batch_leads ? 1 : 0]),
        batch_(preparation.shape(X)[settings.batch_leads ? 0 : 1]),
        features_(preparation.shape(X)[2]),
        hidden_(preparation.shape(R)[2]),
        width_(settings.gates * hidden_),
        gate_width_(settings.cell == Cell::Gru ? 2 * hidden_ : width_),
        w_(preparation, W, width_),
        r_(preparation, R, gate_width_),
        overlaps_directions_(
            settings.directions == 2 && preparation.threads() > 1 &&
            (preparation.threads() == 2 || batch_ * width_ * hidden_ < kLeastSharedStep)),
        threads_(overlaps_directions_ ? 1 : preparation.threads()),
        projection_({steps_ * batch_, width_, features_}, threads_),
        gate_product_({batch_, gate_width_, hidden_}, threads_),
        candidate_product_({batch_, width_ - gate_width_, hidden_}, threads_) {
    scratch_[0] = reserve_scratch(preparation);
    scratch_[1] = overlaps_directions_ ? reserve_scratch(preparation) : scratch_[0];
  }

  void operator()(const Buffers& buffers) const {
    for (size_t item = 0; buffers.in(Lengths) && item < batch_; ++item) {
      if (length_of(buffers, item) > steps_) {
        fail(ErrorCode::InvalidInput, "the sequence length {} must be between 0 and {}",
             buffers.in<int32_t>(Lengths)[item], steps_);
      }
    }
    const float* const w = w_.get(buffers);
    const float* const r = r_.get(buffers);
    if (overlaps_directions_) {
      buffers.team().for_each(2, [&](size_t direction, size_t /*member*/) {
        Team alone;
        run_direction(buffers, alone, direction, w, r);
      });
      return;
    }
    for (int64_t direction = 0; direction < settings_.directions; ++direction) {
      run_direction(buffers, buffers.team(), direction, w, r);
    }
  }

 private:
  /// One direction's offsets into the scratch.
  struct Scratch {
    size_t projected;
    size_t gates;
    size_t hidden;
    size_t cell;
    size_t gemm;
  };

  /// One direction's weights and state. The matrices have a row for each item of the batch.
  struct Pass {
    const Buffers& buffers;
    Team& team;
    std::byte* gemm_scratch;
    const GateFunction* functions;
    const float* gate_weights;
    const float* candidate_weights;
    /// Null if omitted.
    const float* bias;
    const float* peepholes;
    float* gates;
    float* hidden;
    /// LSTM's second state. GRU has its reset hidden state here.
    float* cell;
    /// The current step, and its projected inputs.
    size_t step = 0;
    const float* projected = nullptr;
    size_t projected_stride;
  };

  Scratch reserve_scratch(Preparation& preparation) const {
    const auto reserve_rows = [&](size_t rows, size_t columns) {
      return preparation.reserve_scratch(checked_multiply(rows, columns * sizeof(float)));
    };
    const size_t gemm_bytes = std::max({projection_.scratch_bytes(), gate_product_.scratch_bytes(),
                                        candidate_product_.scratch_bytes()});
    return {.projected = reserve_rows(steps_ * batch_, width_),
            .gates = reserve_rows(batch_, width_),
            .hidden = reserve_rows(batch_, hidden_),
            .cell = reserve_rows(batch_, hidden_),
            .gemm = preparation.reserve_scratch(threads_ * gemm_bytes)};
  }

  size_t length_of(const Buffers& buffers, size_t item) const {
    return buffers.in(Lengths) ? buffers.in<int32_t>(Lengths)[item] : steps_;
  }

  /// Where an item's row starts in a tensor of states that has `steps` steps.
  size_t state_offset(size_t item, size_t direction, size_t step = 0, size_t steps = 1) const {
    const size_t directions = settings_.directions;
    return hidden_ * (settings_.batch_leads ? (item * steps + step) * directions + direction
                                            : (step * directions + direction) * batch_ + item);
  }

  /// Null stands for zeros, or for an output that is not wanted.
  void copy_row(const float* from, size_t from_offset, float* to, size_t to_offset) const {
    if (to && from) std::copy_n(from + from_offset, hidden_, to + to_offset);
    if (to && !from) std::fill_n(to + to_offset, hidden_, 0.0F);
  }

  void run_direction(const Buffers& buffers, Team& team, size_t direction, const float* w,
                     const float* r) const {
    const auto part = [&](size_t input, size_t offset) {
      return buffers.in(input) ? buffers.in<float>(input) + offset : nullptr;
    };
    const Scratch& scratch = scratch_[direction];
    auto* const projected = buffers.scratch<float>(scratch.projected);
    projection_.run(team, buffers.in<float>(X), features_,
                    {.packed = w + w_.offset(direction),
                     .out = projected,
                     .out_stride = width_,
                     .epilogue = {.bias = part(Bias, 2 * direction * width_)}},
                    buffers.scratch(scratch.gemm));

    Pass pass{.buffers = buffers,
              .team = team,
              .gemm_scratch = buffers.scratch(scratch.gemm),
              .functions = &settings_.functions[direction * settings_.functions.size() / 2],
              .gate_weights = r + r_.offset(direction),
              .candidate_weights = r + r_.offset(direction, 1),
              .bias = part(Bias, (2 * direction + 1) * width_),
              .peepholes = part(Peepholes, 3 * direction * hidden_),
              .gates = buffers.scratch<float>(scratch.gates),
              .hidden = buffers.scratch<float>(scratch.hidden),
              .cell = buffers.scratch<float>(scratch.cell),
              .projected_stride = settings_.batch_leads ? steps_ * width_ : width_};
    for (size_t item = 0; item < batch_; ++item) {
      const size_t offset = state_offset(item, direction);
      copy_row(buffers.in<float>(InitialHidden), offset, pass.hidden, item * hidden_);
      copy_row(buffers.in<float>(InitialCell), offset, pass.cell, item * hidden_);
    }

    const bool is_reverse = settings_.direction == Direction::Reverse || direction == 1;
    for (size_t i = 0; i < steps_; ++i) {
      pass.step = is_reverse ? steps_ - 1 - i : i;
      pass.projected = projected + pass.step * (settings_.batch_leads ? 1 : batch_) * width_;
      advance(pass);
      for (size_t item = 0; item < batch_; ++item) {
        copy_row(pass.step < length_of(buffers, item) ? pass.hidden : nullptr, item * hidden_,
                 buffers.out<float>(AllHidden), state_offset(item, direction, pass.step, steps_));
      }
    }

    // The standard is silent on empty sequences. Their last states are zeros, as in ONNX Runtime.
    for (size_t item = 0; item < batch_; ++item) {
      const size_t offset = state_offset(item, direction);
      const bool has_run = length_of(buffers, item) > 0;
      copy_row(has_run ? pass.hidden : nullptr, item * hidden_, buffers.out<float>(LastHidden),
               offset);
      copy_row(has_run ? pass.cell : nullptr, item * hidden_, buffers.out<float>(LastCell), offset);
    }
  }

  /// Takes one step. Items whose sequences do not reach it keep their states.
  void advance(const Pass& pass) const {
    gate_product_.run(pass.team, pass.hidden, hidden_,
                      {.packed = pass.gate_weights,
                       .out = pass.gates,
                       .out_stride = width_,
                       .epilogue = {.bias = pass.bias,
                                    .residual = pass.projected,
                                    .residual_stride = pass.projected_stride}},
                      pass.gemm_scratch);
    switch (settings_.cell) {
      case Cell::Rnn: return for_items(pass, &Recurrence::update_rnn);
      case Cell::Lstm: return for_items(pass, &Recurrence::update_lstm);
      case Cell::Gru:
        for_items(pass, &Recurrence::open_gru_gates);
        candidate_product_.run(
            pass.team, settings_.resets_product ? pass.hidden : pass.cell, hidden_,
            {.packed = pass.candidate_weights,
             .out = pass.gates + gate_width_,
             .out_stride = width_,
             .epilogue = {.bias = pass.bias ? pass.bias + gate_width_ : nullptr}},
            pass.gemm_scratch);
        return for_items(pass, &Recurrence::update_gru);
    }
  }

  void for_items(const Pass& pass, void (Recurrence::*update)(const Pass&, size_t) const) const {
    pass.team.for_ranges(batch_, 4 * width_, [&](size_t begin, size_t end) {
      for (size_t item = begin; item < end; ++item) {
        if (pass.step < length_of(pass.buffers, item)) (this->*update)(pass, item);
      }
    });
  }

  /// Clips the sums of `count` adjacent gates, and applies a function to them in place.
  void activate(const GateFunction& function, float* gates, size_t count = 1) const {
    if (const std::optional<float> clip = settings_.clip) {
      kernels::activate({kernels::Activation::Kind::Clamp, -*clip, *clip}, gates, gates,
                        count * hidden_);
    }
    function(gates, gates, count * hidden_);
  }

  void combine(Arithmetic operation, const float* a, const float* b, float* out) const {
    kernels::combine(operation, {a}, {b}, out, hidden_);
  }

  /// out = a * b + c
  void multiply_add(const float* a, const float* b, const float* c, float* out) const {
    kernels::scale_and_shift(a, {b}, {c}, out, hidden_);
  }

  void update_rnn(const Pass& pass, size_t item) const {
    activate(pass.functions[0], pass.gates + item * width_);
    copy_row(pass.gates, item * width_, pass.hidden, item * hidden_);
  }

  void update_lstm(const Pass& pass, size_t item) const {
    float* const input = pass.gates + item * width_;
    float* const output = input + hidden_;
    float* const forget = output + hidden_;
    float* const candidate = forget + hidden_;
    float* const cell = pass.cell + item * hidden_;
    if (pass.peepholes) {
      multiply_add(pass.peepholes, cell, input, input);
      multiply_add(pass.peepholes + 2 * hidden_, cell, forget, forget);
      activate(pass.functions[0], input);
      activate(pass.functions[0], forget);
    } else {
      activate(pass.functions[0], input, 3);
    }
    if (settings_.couples_gates) {
      const float one = 1;
      kernels::combine(Arithmetic::Subtract, {&one, true}, {input}, forget, hidden_);
    }
    activate(pass.functions[1], candidate);
    combine(Arithmetic::Multiply, input, candidate, candidate);
    multiply_add(cell, forget, candidate, cell);
    if (pass.peepholes) {
      multiply_add(pass.peepholes + hidden_, cell, output, output);
      activate(pass.functions[0], output);
    }
    pass.functions[2](cell, candidate, hidden_);
    combine(Arithmetic::Multiply, output, candidate, pass.hidden + item * hidden_);
  }

  void open_gru_gates(const Pass& pass, size_t item) const {
    float* const gates = pass.gates + item * width_;
    activate(pass.functions[0], gates, 2);
    if (settings_.resets_product) return;
    combine(Arithmetic::Multiply, gates + hidden_, pass.hidden + item * hidden_,
            pass.cell + item * hidden_);
  }

  void update_gru(const Pass& pass, size_t item) const {
    float* const update = pass.gates + item * width_;
    float* const reset = update + hidden_;
    float* const candidate = reset + hidden_;
    float* const hidden = pass.hidden + item * hidden_;
    const float* const projected = pass.projected + item * pass.projected_stride + gate_width_;
    if (settings_.resets_product) {
      multiply_add(candidate, reset, projected, candidate);
    } else {
      combine(Arithmetic::Add, candidate, projected, candidate);
    }
    activate(pass.functions[1], candidate);
    combine(Arithmetic::Subtract, hidden, candidate, hidden);
    multiply_add(hidden, update, candidate, hidden);
  }

  Settings settings_;
  size_t steps_;
  size_t batch_;
  size_t features_;
  size_t hidden_;
  /// The columns of all gates, and of those that need not wait for another: all but GRU's last.
  size_t width_;
  size_t gate_width_;
  PackedWeights w_;
  PackedWeights r_;
  /// Whether each direction has one thread, so that none waits for another at every step.
  bool overlaps_directions_;
  /// Those of one direction.
  size_t threads_;
  kernels::Gemm projection_;
  kernels::Gemm gate_product_;
  kernels::Gemm candidate_product_;
  std::array<Scratch, 2> scratch_ = {};
};

}  // namespace

Kernel make_kernel(const Settings& settings, Preparation& preparation) {
  return Recurrence(settings, preparation);
}

}  // namespace kerf::ops::recurrent
