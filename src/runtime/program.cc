#include "runtime/program.h"

#include "base/stop.h"
#include "passes/subgraphs.h"
#include "runtime/execute.h"
#include "runtime/memory_budget.h"
#include "tensor/types.h"

namespace kerf {
namespace {

/// A plan takes some hundred bytes per node, and making one takes about a millisecond.
constexpr size_t kPlansPerSegment = 32;
constexpr size_t kFrugalPlansPerSegment = 2;
constexpr size_t kSubprogramsPerStep = 8;
/// A step with its node, its values and its part of a few plans, as measured.
constexpr size_t kBytesPerStep = 6 << 10;

size_t fixed_bytes(const Schedule& schedule) {
  size_t bytes = 0;
  for (const Segment& segment : schedule.segments()) bytes += segment.steps.size() * kBytesPerStep;
  for (Slot slot = 0; slot < schedule.slot_count(); ++slot)
    bytes += schedule.weight(slot) ? resident_bytes(*schedule.weight(slot)) : 0;
  return bytes;
}

/// Whether a dry run can plan the segment.
bool is_foreseeable(const Segment& segment, std::span<const Tensor> tensors) {
  for (size_t i = 0; i < segment.incoming.size() && !segment.is_data_dependent(); ++i) {
    if (segment.is_shaping[i] && is_stand_in(tensors[segment.incoming[i]])) return false;
  }
  return !segment.is_data_dependent();
}

}  // namespace

Program::Program(Graph graph, EngineOptions options)
    : options_(std::move(options)),
      schedule_(lower(std::move(graph), options_), options_.overlaps_branches) {
  for (const Segment& segment : schedule_.segments()) {
    plans_.emplace_back(options_.budget ? kFrugalPlansPerSegment : kPlansPerSegment);
    const Step& step = segment.steps.front();
    if (!subgraphs_of(step.op.node()).empty()) subprograms_.try_emplace(&step, kSubprogramsPerStep);
    if (!segment.is_data_dependent()) continue;
    for (const Slot slot : std::span(step.inputs).first(step.op.node().inputs().size())) {
      if (slot != kNoSlot && schedule_.weight(slot))
        whole_weights_[slot] =
            std::make_shared<HeldWeight>(schedule_.weight(slot), Layout(), true, nullptr);
    }
  }
  size_t bytes = fixed_bytes(schedule_);
  for (const auto& [slot, weight] : whole_weights_) bytes += weight->bytes();
  charge_ = options_.fixed_memory.charge(bytes);
}

std::vector<Tensor> Program::run(std::span<const Tensor> inputs, const RunContext& context) const {
  Stop::check();
  std::vector<Tensor> tensors(schedule_.slot_count());
  for (size_t i = 0; i < inputs.size(); ++i) tensors[schedule_.inputs()[i]] = inputs[i];
  const std::span<const Segment> segments = schedule_.segments();
  for (size_t i = 0; i < segments.size(); i += 1 + segments[i].companions) {
    const size_t count = 1 + segments[i].companions;
    if (count == 1 || context.need) {
      for (size_t j = 0; j < count; ++j) run_segment(i + j, tensors, context);
    } else {
      run_side_by_side(count, context,
                       [&](size_t j, const RunContext& own) { run_segment(i + j, tensors, own); });
    }
    for (const Segment& segment : segments.subspan(i, count)) {
      for (const Slot slot : segment.expiring) tensors[slot] = {};
    }
  }

  std::vector<Tensor> results;
  for (const Slot slot : schedule_.outputs())
    results.push_back(schedule_.weight(slot) ? schedule_.weight(slot)->values() : tensors[slot]);
  return results;
}

void Program::run_segment(size_t index, std::span<Tensor> tensors,
                          const RunContext& context) const {
  const Segment& segment = schedule_.segments()[index];
  if (context.need && !is_foreseeable(segment, tensors)) throw Undecided();
  if (segment.is_data_dependent()) return evaluate(segment.steps.front(), tensors, context);
  const auto make = [&] {
    return std::make_shared<Plan>(make_plan(schedule_, segment, tensors, options_));
  };
  const std::shared_ptr<const Plan> plan = plans_[index].get(plan_key(segment, tensors), make);
  if (context.need) {
    context.need->add(*plan, live_bytes(tensors, context));
    for (const Plan::Export& result : plan->exports)
      tensors[result.slot] =
          result.constant ? result.constant->values() : stand_in(result.type, result.shape);
    return;
  }
  if (options_.budget) {
    options_.budget->admit(*plan, live_bytes(tensors, context), context.arena);
  } else {
    HeldWeight::load_all(plan->held, context.team);
  }
  execute(*plan, tensors, context);
}

size_t Program::live_bytes(std::span<const Tensor> tensors, const RunContext& context) const {
  size_t bytes = context.outer_bytes;
  for (const Tensor& tensor : tensors) bytes += memory_of(tensor);
  for (const Slot slot : schedule_.inputs()) bytes -= memory_of(tensors[slot]);
  return bytes;
}

void Program::evaluate(const Step& step, std::span<Tensor> tensors,
                       const RunContext& context) const {
  std::vector<Tensor> inputs(step.op.node().inputs().size());
  std::vector<Facts> facts(inputs.size());
  std::vector<const Facts*> known(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Slot slot = step.inputs[i];
    if (slot == kNoSlot) continue;
    if (const WeightPtr& weight = schedule_.weight(slot)) {
      const std::shared_ptr<HeldWeight>& held = whole_weights_.at(slot);
      inputs[i] = Tensor::borrow(weight->type(), weight->shape(), held->data(), held);
    } else {
      inputs[i] = tensors[slot];
    }
    known[i] = &(facts[i] = Facts::of(inputs[i].type(), inputs[i].shape()));
  }
  // Without its subgraphs' facts a shape rule ends in a throw, which takes microseconds. Such an
  // operator checks the shapes as it runs.
  if (subprograms_.contains(&step)) {
    step.op.infer_types(known);
  } else {
    step.op.infer(known);
  }

  const auto run = [&](std::string_view attribute, std::vector<Tensor> arguments) {
    // The step's own entry in a profile covers its subgraphs.
    return run_subgraph(step, attribute, std::move(arguments), tensors,
                        {.team = context.team,
                         .arena = context.arena,
                         .outer_bytes = options_.budget ? live_bytes(tensors, context) : 0});
  };
  const std::vector<Tensor> outputs =
      perform(step, inputs, context, [&] { return step.op->evaluate_with(inputs, run); });
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    if (step.outputs[i] != kNoSlot) tensors[step.outputs[i]] = outputs.at(i);
  }
  // The sizes of its results were not known before.
  if (options_.budget) options_.budget->admit({}, live_bytes(tensors, context), context.arena);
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
