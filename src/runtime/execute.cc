#include "runtime/execute.h"

#include <chrono>
#include <optional>

#include "base/sanitizer.h"
#include "base/stop.h"
#include "runtime/call_details.h"

namespace kerf {
namespace {

/// Does a step's work, and names its node in any error. Returns when that was, if anyone asks.
std::optional<Trace::Interval> timed(const Step& step, const RunContext& context,
                                     FunctionRef<void()> work) {
  Stop::check();
  const bool is_timed = context.profile || Trace::current();
  const auto start = is_timed ? Trace::Clock::now() : Trace::Clock::time_point();
  with_context([&] { return step.op.node().describe(); }, work);
  if (!is_timed) return std::nullopt;
  return Trace::Interval{start, Trace::Clock::now()};
}

void record(const Plan::Call& call, const CallDetails* details, Trace::Interval interval,
            const RunContext& context) {
  if (Trace* trace = Trace::current(); trace && details) {
    static const auto live = std::make_shared<const TraceLabel>(TraceLabel{"Memory", "tensors"});
    trace->add_span(details->label, interval);
    if (details->live_bytes > 0) trace->add_count(live, interval.start, details->live_bytes);
    trace->sample_memory();
  }
  if (!context.profile) return;
  const Node& node = call.step->op.node();
  context.profile->push_back(
      {.nodes = node.original_labels(),
       .op_type = node.op_type,
       .provider = std::string(call.step->provider),
       .shape = call.shape,
       .seconds = std::chrono::duration<double>(interval.end - interval.start).count(),
       .flops = call.flops,
       .bytes = call.bytes,
       .live_bytes = details ? details->live_bytes : 0,
       .live_tensors = details ? details->live_tensors : std::vector<LiveTensor>()});
}

std::vector<Shape> shapes_of(std::span<const Tensor> tensors) {
  std::vector<Shape> shapes;
  for (const Tensor& tensor : tensors) {
    if (tensor.type() != ElementType::Undefined) shapes.push_back(tensor.shape());
  }
  return shapes;
}

/// Calls kernels on one thread, with the addresses that they have in one run.
class Caller {
 public:
  Caller(const Plan& plan, std::span<const Tensor> tensors, std::byte* arena)
      : plan_(plan), tensors_(tensors), arena_(arena) {}

  void operator()(const Plan::Call& call, const RunContext& context) {
    inputs_.clear();
    outputs_.clear();
    for (const Address& address : call.inputs) inputs_.push_back(locate(address));
    for (const Address& address : call.outputs)
      outputs_.push_back(const_cast<void*>(locate(address)));
    const std::optional<Trace::Interval> interval = timed(*call.step, context, [&] {
      call.kernel(Buffers(inputs_, outputs_, arena_ + call.scratch_offset, context.team));
    });
    if (interval) record(call, call.details.get(), *interval, context);
  }

 private:
  const void* locate(const Address& address) const {
    switch (address.space) {
      case Address::Space::Nowhere: break;
      case Address::Space::Arena: return arena_ + address.offset;
      case Address::Space::Tensor:
        return static_cast<const std::byte*>(tensors_[address.index].data()) + address.offset;
      case Address::Space::Weight: return plan_.weights[address.index].data();
    }
    return nullptr;
  }

  const Plan& plan_;
  std::span<const Tensor> tensors_;
  std::byte* arena_;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
};

/// Lets AddressSanitizer catch a kernel that strays from its own tensors into their neighbours.
void confine_to(std::span<const Plan::Call> calls, const Plan& plan, const std::byte* arena) {
  if (!sanitizer::kChecksAddresses) return;
  sanitizer::forbid(arena, plan.arena_bytes);
  for (const Plan::Call& call : calls) {
    for (const auto& [offset, bytes] : call.blocks) sanitizer::permit(arena + offset, bytes);
  }
}

}  // namespace

void execute(const Plan& plan, std::span<Tensor> tensors, const RunContext& context) {
  std::byte* const arena = context.arena.reserve(plan.arena_bytes);
  ResultPool& pool = context.arena.results();
  pool.provide_for(plan.export_bytes);
  for (const Plan::Export& result : plan.exports) {
    tensors[result.slot] =
        result.constant ? result.constant->values().clone() : pool.make(result.type, result.shape);
  }

  Caller caller(plan, tensors, arena);
  for (size_t i = 0; i < plan.calls.size(); i += 1 + plan.calls[i].companions) {
    confine_to(std::span(plan.calls).subspan(i, 1 + plan.calls[i].companions), plan, arena);
    if (plan.calls[i].companions == 0) {
      caller(plan.calls[i], context);
      continue;
    }
    run_side_by_side(1 + plan.calls[i].companions, context, [&](size_t j, const RunContext& own) {
      Caller(plan, tensors, arena)(plan.calls[i + j], own);
    });
  }

  // Kernels move only views of strings. What leaves a segment must own its characters.
  for (const Plan::Export& result : plan.exports) {
    if (result.type == ElementType::String) tensors[result.slot] = tensors[result.slot].clone();
  }
}

std::vector<Tensor> perform(const Step& step, std::span<const Tensor> inputs,
                            const RunContext& context, FunctionRef<std::vector<Tensor>()> work) {
  std::vector<Tensor> outputs;
  const std::optional<Trace::Interval> interval = timed(step, context, [&] { outputs = work(); });
  if (!interval) return outputs;
  const CallDetails details{.label = std::make_shared<const TraceLabel>(
                                label_of(step, shapes_of(inputs), shapes_of(outputs)))};
  const Plan::Call call{
      .step = &step, .kernel = nullptr, .shape = outputs.empty() ? Shape() : outputs[0].shape()};
  record(call, &details, *interval, context);
  return outputs;
}

}  // namespace kerf
