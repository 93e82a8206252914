#pragma once

#include <span>
#include <vector>

#include "runtime/engine_options.h"
#include "runtime/schedule.h"
#include "weights/held_weight.h"

namespace kerf {

struct CallDetails;

/// Where a tensor's first element is during a run.
struct Address {
  enum class Space { Nowhere, Arena, Tensor, Weight };

  Space space = Space::Nowhere;
  /// The slot of a tensor, or the index of one of the plan's weights.
  size_t index = 0;
  size_t offset = 0;
};

/// A segment made ready for one set of shapes: all that is left is to call the kernels.
struct Plan {
  struct Call {
    const Step* step;
    Kernel kernel;
    std::vector<Address> inputs = {};
    std::vector<Address> outputs = {};
    size_t scratch_offset = 0;
    /// Calls of one wave share no memory that either writes.
    size_t wave = 0;
    /// How many of the next calls run at the same time as this one.
    size_t companions = 0;
    /// For profiles.
    Shape shape = {};
    double flops = 0;
    double bytes = 0;
    /// The memory of its first result, and of its weights as it holds them.
    size_t result_bytes = 0;
    size_t weight_bytes = 0;
    std::shared_ptr<const CallDetails> details = nullptr;
    /// Under AddressSanitizer, the offsets and sizes of the arena's blocks that it may touch.
    std::vector<std::pair<size_t, size_t>> blocks = {};
  };

  /// A tensor that leaves the segment, and is allocated for each run.
  struct Export {
    Slot slot;
    ElementType type;
    Shape shape;
    /// Its elements, if planning has already found them.
    WeightPtr constant;
  };

  std::vector<Call> calls;
  std::vector<Export> exports;
  /// Those that Addresses name.
  std::vector<WeightHandle> weights;
  /// All that the calls read, each once, from the smallest to the largest.
  HeldWeights held;
  /// The most that one call's weights take while they are being loaded.
  size_t window_bytes = 0;
  size_t arena_bytes = 0;
  size_t export_bytes = 0;
};

/// Plans a segment. `tensors` has a tensor in each of its incoming slots.
Plan make_plan(const Schedule& schedule, const Segment& segment, std::span<const Tensor> tensors,
               const EngineOptions& options);

/// Runs of a segment can share a plan if and only if this is equal for them.
std::string plan_key(const Segment& segment, std::span<const Tensor> tensors);

}  // namespace kerf
