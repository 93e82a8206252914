#include "runtime/program.h"

#include <algorithm>
#include <chrono>

#include "base/memory.h"
#include "passes/expand.h"
#include "passes/simplify.h"
#include "passes/subgraphs.h"
#include "tensor/types.h"

namespace kerf {
namespace {

/// A plan takes some hundred bytes per node, and making one takes about a millisecond.
constexpr size_t kPlansPerSegment = 32;
constexpr size_t kSubprogramsPerStep = 8;

LoweredGraph lower(Graph graph, const EngineOptions& options) {
  expand_composites(graph);
  if (options.simplifies) simplify(graph);
  return partition_and_lower(std::move(graph), options.providers);
}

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

Program::Program(Graph graph, EngineOptions options)
    : options_(std::move(options)), schedule_(lower(std::move(graph), options_)) {
  for (const Segment& segment : schedule_.segments()) {
    plans_.emplace_back(kPlansPerSegment);
    const Step& step = segment.steps.front();
    if (!subgraphs_of(step.op.node()).empty()) subprograms_.try_emplace(&step, kSubprogramsPerStep);
  }
}

std::vector<Tensor> Program::run(std::span<const Tensor> inputs, const RunContext& context) const {
  std::vector<Tensor> tensors(schedule_.slot_count());
  for (size_t i = 0; i < inputs.size(); ++i) tensors[schedule_.inputs()[i]] = inputs[i];
  auto plans = plans_.begin();
  for (const Segment& segment : schedule_.segments()) {
    if (segment.is_data_dependent()) {
      evaluate(segment.steps.front(), tensors, context);
    } else {
      const auto make = [&] {
        return std::make_shared<Plan>(
            make_plan(schedule_, segment, tensors, *options_.weights, options_.threads));
      };
      execute(*plans->get(plan_key(segment, tensors), make), tensors, context);
    }
    for (const Slot slot : segment.expiring) tensors[slot] = {};
    ++plans;
  }

  std::vector<Tensor> results;
  for (const Slot slot : schedule_.outputs())
    results.push_back(schedule_.weight(slot) ? schedule_.weight(slot)->values() : tensors[slot]);
  return results;
}

void Program::evaluate(const Step& step, std::vector<Tensor>& tensors,
                       const RunContext& context) const {
  std::vector<Tensor> inputs(step.op.node().inputs().size());
  std::vector<Facts> facts(inputs.size());
  std::vector<const Facts*> known(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Slot slot = step.inputs[i];
    if (slot == kNoSlot) continue;
    inputs[i] = schedule_.weight(slot) ? schedule_.weight(slot)->values() : tensors[slot];
    known[i] = &(facts[i] = Facts::of(inputs[i].type(), inputs[i].shape()));
  }
  step.op.infer(known);

  std::vector<Tensor> outputs;
  const auto run = [&](std::string_view attribute, std::vector<Tensor> arguments) {
    // The step's own entry in a profile covers its subgraphs.
    return run_subgraph(step, attribute, std::move(arguments), tensors,
                        {context.team, context.arena});
  };
  perform({.step = &step, .kernel = nullptr}, context,
          [&] { outputs = step.op->evaluate_with(inputs, run); });
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    if (step.outputs[i] != kNoSlot) tensors[step.outputs[i]] = std::move(outputs.at(i));
  }
}

std::vector<Tensor> Program::run_subgraph(const Step& step, std::string_view attribute,
                                          std::vector<Tensor> inputs,
                                          std::span<const Tensor> tensors,
                                          const RunContext& context) const {
  const Node& node = step.op.node();
  const CaptureRange captures = captures_of(node, attribute);
  for (const Slot slot : std::span(step.inputs).subspan(captures.first, captures.count))
    inputs.push_back(tensors[slot]);
  std::string key(attribute);
  for (const Tensor& input : inputs)
    key += {static_cast<char>(input.type()), static_cast<char>(input.shape().size())};

  const auto compile = [&] {
    Graph graph = standalone_subgraph(node, attribute, {});
    for (size_t i = 0; i < inputs.size(); ++i) {
      Facts& facts = graph.inputs()[i]->facts;
      if (facts.type == ElementType::Undefined) facts.type = inputs[i].type();
      if (!facts.dims && has_elements(facts.type))
        facts.dims = unknown_dims(inputs[i].shape().size());
    }
    return std::make_shared<Program>(std::move(graph), options_);
  };
  // Nothing lives in the arena between two segments, so a subgraph has all of it.
  return subprograms_.at(&step).get(key, compile)->run(inputs, context);
}

}  // namespace kerf
