#include "runtime/plan.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/sanitizer.h"
#include "runtime/call_details.h"
#include "runtime/memory_budget.h"
#include "runtime/placement.h"
#include "runtime/waves.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf {
namespace {

class Planner {
 public:
  Planner(const Schedule& schedule, const Segment& segment, const EngineOptions& options)
      : schedule_(schedule), segment_(segment), options_(options), weights_(options.weights) {}

  Plan make(std::span<const Tensor> tensors) && {
    for (size_t i = 0; i < segment_.incoming.size(); ++i) {
      const Tensor& tensor = tensors[segment_.incoming[i]];
      if (!has_elements(tensor.type())) {
        fail(ErrorCode::InvalidInput, "a {} is given where a tensor is needed",
             to_string(tensor.type()));
      }
      facts_[segment_.incoming[i]] = segment_.is_shaping[i]
                                         ? Facts::of(Weight::of(tensor.clone()))
                                         : Facts::of(tensor.type(), tensor.shape());
    }
    for (const Step& step : segment_.steps) infer_step(step);

    const Placement placement(segment_, steps_, facts_);
    Waves waves = options_.overlaps_branches ? earliest_waves(steps_, facts_, placement)
                                             : single_file(steps_.size(), placement);
    lifetimes_ = std::move(waves.lifetimes);
    for (size_t index = 0; index < steps_.size(); ++index) {
      if (!placement.is_view(index)) add_call(index, waves.numbers[index], placement);
    }
    resolve_arena_addresses(placement.blocks().size());
    gather_weights();
    if (Trace::current())
      describe_calls(plan_.calls, schedule_, steps_, facts_, placement, lifetimes_);
    if (options_.overlaps_branches) group_calls(plan_.calls, options_.threads);

    for (const Slot slot : segment_.outgoing) {
      const Facts& facts = facts_.at(slot);
      plan_.exports.push_back({slot, facts.type, facts.shape().value(), facts.constant});
      plan_.export_bytes =
          checked_add(plan_.export_bytes, byte_count(facts.type, plan_.exports.back().shape));
    }
    return std::move(plan_);
  }

 private:
  /// Finds the step's outputs' shapes, and keeps it for the run unless their values follow too.
  void infer_step(const Step& step) {
    for (const Slot slot : step.inputs) {
      if (slot != kNoSlot && !facts_.contains(slot))
        facts_[slot] = Facts::of(schedule_.weight(slot));
    }
    const std::vector<const Facts*> inputs = facts_of(step, facts_);
    std::vector<Facts> outputs = step.op.infer(inputs);
    if (!std::ranges::all_of(outputs,
                             [](const Facts& output) { return output.constant != nullptr; })) {
      if (step.runs_in_planning) {
        const std::vector<Tensor> values = step.op.compute(inputs);
        for (size_t i = 0; i < outputs.size(); ++i) {
          if (step.outputs[i] != kNoSlot) outputs[i] = Facts::of(Weight::of(values[i]));
        }
      } else {
        steps_.push_back(&step);
        results_.push_back(step.op.results(outputs));
        for (Facts& output : outputs)
          output = {.type = output.type, .dims = std::move(output.dims)};
      }
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (step.outputs[i] != kNoSlot) facts_[step.outputs[i]] = std::move(outputs[i]);
    }
  }

  void add_call(size_t index, size_t wave, const Placement& placement) {
    const Step& step = *steps_[index];
    const std::vector<const Facts*> inputs = facts_of(step, facts_);
    std::vector<size_t> row_strides(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i]) continue;
      const WeightPtr& constant = inputs[i]->constant;
      if (!constant) {
        row_strides[i] = placement.place(step.inputs[i]).row_stride;
      } else {
        row_strides[i] =
            constant->shape().empty() ? 1 : static_cast<size_t>(constant->shape().back());
      }
    }
    std::vector<Result>& results = results_[index];
    for (size_t i = 0; i < results.size(); ++i) {
      if (step.outputs[i] != kNoSlot)
        results[i].row_stride = placement.place(step.outputs[i]).row_stride;
    }

    Preparation preparation(inputs, row_strides, results, weights_, options_.threads,
                            options_.precision);
    Plan::Call call{.step = &step, .kernel = step.op.prepare(preparation), .wave = wave};
    if (!call.kernel) return;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i] || preparation.is_taken(i)) {
        call.inputs.emplace_back();
      } else if (inputs[i]->constant) {
        call.inputs.push_back(
            weight_address(inputs[i]->constant, step.op->traits().unaligned.contains(i)));
      } else {
        call.inputs.push_back(address(step.inputs[i], placement));
      }
    }
    for (const Slot slot : step.outputs)
      call.outputs.push_back(slot == kNoSlot ? Address() : address(slot, placement));
    measure(preparation, call);
    lifetimes_.push_back({preparation.scratch_bytes(), wave, wave});
    plan_.calls.push_back(std::move(call));
    claims_.push_back(weights_.take_claims());
  }

  void gather_weights() {
    for (size_t i = 0; i < plan_.calls.size(); ++i) {
      Plan::Call& call = plan_.calls[i];
      size_t loading_bytes = 0;
      for (const std::shared_ptr<HeldWeight>& weight : claims_[i]) {
        call.weight_bytes += weight->bytes();
        loading_bytes = std::max(loading_bytes, weight->loading_bytes());
        plan_.held.push_back(weight);
      }
      plan_.window_bytes = std::max(plan_.window_bytes, call.weight_bytes + loading_bytes);
      if (!options_.budget || claims_[i].empty()) continue;
      const auto next = std::find_if_not(claims_.begin() + static_cast<ptrdiff_t>(i) + 1,
                                         claims_.end(), std::mem_fn(&HeldWeights::empty));
      call.kernel = options_.budget->streaming(std::move(call.kernel), claims_[i],
                                               next == claims_.end() ? HeldWeights() : *next);
    }
    std::ranges::sort(plan_.held, {},
                      [](const auto& weight) { return std::pair(weight->bytes(), weight.get()); });
    plan_.held.erase(std::ranges::unique(plan_.held).begin(), plan_.held.end());
  }

  static void measure(const Preparation& preparation, Plan::Call& call) {
    call.shape = preparation.output().shape;
    if (preparation.has_output(0))
      call.result_bytes = byte_count(preparation.output().type, call.shape);
    call.flops = call.step->op->flops_per_output(preparation) *
                 static_cast<double>(element_count(call.shape));
    for (const Result& result : preparation.outputs())
      call.bytes += static_cast<double>(byte_count(result.type, result.shape));
    // An operator that only moves data reads no more than it writes, however large its table.
    const double written = call.bytes;
    for (size_t i = 0; i < preparation.size(); ++i) {
      if (!preparation.has(i)) continue;
      const auto bytes = static_cast<double>(byte_count(preparation.type(i), preparation.shape(i)));
      call.bytes += call.flops == 0 ? std::min(bytes, written) : bytes;
    }
  }

  Address weight_address(const WeightPtr& weight, bool may_be_unaligned) {
    plan_.weights.push_back(may_be_unaligned ? weights_.unaligned(weight) : weights_.plain(weight));
    return {.space = Address::Space::Weight, .index = plan_.weights.size() - 1};
  }

  /// An address in the arena has its block as its index, until the arena is laid out.
  static Address address(Slot slot, const Placement& placement) {
    const Placement::Place& place = placement.place(slot);
    const Slot tensor = placement.blocks()[place.block].tensor;
    if (tensor == kNoSlot) return {Address::Space::Arena, place.block, place.offset};
    return {Address::Space::Tensor, tensor, place.offset};
  }

  void resolve_arena_addresses(size_t first_scratch) {
    const ArenaLayout layout = plan_arena(lifetimes_);
    plan_.arena_bytes = layout.bytes;
    for (size_t i = 0; i < plan_.calls.size(); ++i) {
      Plan::Call& call = plan_.calls[i];
      const auto offset_of = [&](size_t block) {
        if (sanitizer::kChecksAddresses)
          call.blocks.emplace_back(layout.offsets[block], lifetimes_[block].bytes);
        return layout.offsets[block];
      };
      call.scratch_offset = offset_of(first_scratch + i);
      for (auto* addresses : {&call.inputs, &call.outputs}) {
        for (Address& address : *addresses) {
          if (address.space == Address::Space::Arena) address.offset += offset_of(address.index);
        }
      }
    }
  }

  const Schedule& schedule_;
  const Segment& segment_;
  const EngineOptions& options_;
  WeightStore weights_;
  /// For each call.
  std::vector<HeldWeights> claims_;
  SlotFacts facts_;
  /// The steps that remain for the run, and their results.
  std::vector<const Step*> steps_;
  std::vector<std::vector<Result>> results_;
  /// The placement's blocks, and then each call's scratch.
  std::vector<Lifetime> lifetimes_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Schedule& schedule, const Segment& segment, std::span<const Tensor> tensors,
               const EngineOptions& options) {
  const TraceSpan span("plan");
  try {
    return Planner(schedule, segment, options).make(tensors);
  } catch (const Error& error) {
    // The model passed inference when it was opened, so a misfit now comes from these inputs.
    if (error.code() != ErrorCode::InvalidModel) throw;
    throw Error(ErrorCode::InvalidInput, error.what()).within("the inputs do not suit the model");
  }
}

std::string plan_key(const Segment& segment, std::span<const Tensor> tensors) {
  std::string key;
  const auto append = [&](int64_t number) {
    key.append(reinterpret_cast<const char*>(&number), sizeof(number));
  };
  for (size_t i = 0; i < segment.incoming.size(); ++i) {
    const Tensor& tensor = tensors[segment.incoming[i]];
    append(static_cast<int64_t>(tensor.type()));
    append(std::ssize(tensor.shape()));
    for (const int64_t size : tensor.shape()) append(size);
    if (!segment.is_shaping[i] || tensor.byte_size() == 0) continue;
    if (tensor.type() != ElementType::String) {
      key.append(static_cast<const char*>(tensor.data()), tensor.byte_size());
      continue;
    }
    for (const std::string_view text : tensor.values<std::string_view>()) {
      append(std::ssize(text));
      key += text;
    }
  }
  return key;
}

}  // namespace kerf
