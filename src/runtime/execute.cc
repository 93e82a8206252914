#include "runtime/execute.h"

#include <chrono>

namespace kerf {
namespace {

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
    perform(call, context, [&] {
      call.kernel(Buffers(inputs_, outputs_, arena_ + call.scratch_offset, context.team));
    });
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

void perform(const Plan::Call& call, const RunContext& context, FunctionRef<void()> work) {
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

}  // namespace kerf
