#include "runtime/program.h"

#include <algorithm>
#include <chrono>

#include "base/memory.h"
#include "tensor/types.h"

namespace kerf {
namespace {

/// A plan takes some hundred bytes per node, and making one takes about a millisecond.
constexpr size_t kPlansPerSegment = 32;

/// Runs a step's work, names its node in any error, and times it if the run is profiled.
template <typename Work>
void perform(const Plan::Call& call, const RunContext& context, const Work& work) {
  const Node& node = call.step->op.node();
  const auto start =
      context.profile ? std::chrono::steady_clock::now() : std::chrono::steady_clock::time_point();
  with_context([&] { return node.describe(); }, work);
  if (!context.profile) return;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  context.profile->push_back({.nodes = node.original_labels(),
                              .op_type = node.op_type,
                              .provider = std::string(call.step->provider),
                              .shape = call.shape,
                              .seconds = elapsed.count(),
                              .flops = call.flops,
                              .bytes = call.bytes});
}

void execute(const Plan& plan, std::vector<Tensor>& tensors, const RunContext& context) {
  std::byte* const arena = context.arena.reserve(plan.arena_bytes);
  for (const Plan::Export& result : plan.exports) {
    tensors[result.slot] =
        result.constant ? result.constant->values().clone() : Tensor(result.type, result.shape);
  }
  const auto locate = [&](const Address& address) -> const void* {
    switch (address.space) {
      case Address::Space::Nowhere: break;
      case Address::Space::Arena: return arena + address.offset;
      case Address::Space::Tensor:
        return static_cast<const std::byte*>(tensors[address.index].data()) + address.offset;
      case Address::Space::Weight: return plan.weights[address.index].data();
    }
    return nullptr;
  };
  std::vector<const void*> inputs;
  std::vector<void*> outputs;
  for (const Plan::Call& call : plan.calls) {
    inputs.clear();
    outputs.clear();
    for (const Address& address : call.inputs) inputs.push_back(locate(address));
    for (const Address& address : call.outputs)
      outputs.push_back(const_cast<void*>(locate(address)));
    perform(call, context, [&] {
      call.kernel(Buffers(inputs, outputs, arena + call.scratch_offset, context.team));
    });
  }
  // Kernels move only views of strings. What leaves a segment must own its characters.
  for (const Plan::Export& result : plan.exports) {
    if (result.type == ElementType::String) tensors[result.slot] = tensors[result.slot].clone();
  }
}

}  // namespace

std::byte* Arena::reserve(size_t bytes) {
  if (!memory_ || bytes > capacity_) {
    memory_.reset();
    memory_ = allocate_pages(bytes);
    capacity_ = bytes;
  }
  return memory_.get();
}

Program::Program(LoweredGraph lowered, std::shared_ptr<WeightStore> weights, size_t threads)
    : schedule_(std::move(lowered)), weights_(std::move(weights)), threads_(threads) {
  while (plans_.size() < schedule_.segments().size()) plans_.emplace_back(kPlansPerSegment);
}

std::vector<Tensor> Program::run(std::span<const Tensor> inputs, const RunContext& context) const {
  std::vector<Tensor> tensors(schedule_.slot_count());
  for (size_t i = 0; i < inputs.size(); ++i) {
    tensors[schedule_.inputs()[i]] =
        has_elements(inputs[i].type())
            ? Tensor::borrow(inputs[i].type(), inputs[i].shape(), inputs[i].data())
            : inputs[i];
  }
  auto plans = plans_.begin();
  for (const Segment& segment : schedule_.segments()) {
    if (segment.is_data_dependent()) {
      evaluate(segment.steps.front(), tensors, context);
    } else {
      const auto make = [&] {
        return std::make_shared<Plan>(make_plan(schedule_, segment, tensors, *weights_, threads_));
      };
      execute(*plans->get(plan_key(segment, tensors), make), tensors, context);
    }
    for (const Slot slot : segment.expiring) tensors[slot] = {};
    ++plans;
  }

  std::vector<Tensor> results;
  for (const Slot slot : schedule_.outputs()) {
    const Tensor result = schedule_.weight(slot) ? schedule_.weight(slot)->values() : tensors[slot];
    const bool is_repeat = std::ranges::count(results, result.data(), &Tensor::data) > 0;
    results.push_back(
        result.is_writable() && !schedule_.weight(slot) && !is_repeat ? result : result.clone());
  }
  return results;
}

void Program::evaluate(const Step& step, std::vector<Tensor>& tensors,
                       const RunContext& context) const {
  perform({.step = &step, .kernel = nullptr}, context, [&] {
    std::vector<Tensor> inputs(step.inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Slot slot = step.inputs[i];
      if (slot != kNoSlot)
        inputs[i] = schedule_.weight(slot) ? schedule_.weight(slot)->values() : tensors[slot];
    }
    std::vector<Facts> facts(inputs.size());
    std::vector<const Facts*> known;
    for (size_t i = 0; i < step.op.node().inputs().size(); ++i) {
      facts[i] = Facts::of(inputs[i].type(), inputs[i].shape());
      known.push_back(step.inputs[i] == kNoSlot ? nullptr : &facts[i]);
    }
    step.op.infer(known);
    std::vector<Tensor> outputs = step.op->evaluate(inputs);
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      if (step.outputs[i] != kNoSlot) tensors[step.outputs[i]] = std::move(outputs.at(i));
    }
  });
}

}  // namespace kerf
