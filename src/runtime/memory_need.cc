#include "runtime/memory_need.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/text.h"
#include "tensor/types.h"

namespace kerf {
namespace {

alignas(kAlignment) constexpr std::byte kNoElements{};

}  // namespace

Tensor stand_in(ElementType type, Shape shape) {
  return Tensor::borrow(type, std::move(shape), &kNoElements);
}

bool is_stand_in(const Tensor& tensor) { return tensor.data() == &kNoElements; }

size_t memory_of(const Tensor& tensor) {
  if (!is_container(tensor.type())) return has_elements(tensor.type()) ? tensor.byte_size() : 0;
  size_t bytes = 0;
  for (const Tensor& item : tensor.items()) bytes += memory_of(item);
  return bytes;
}

void MemoryNeed::add(const Plan& plan, size_t live_bytes) {
  arena_bytes_ = std::max(arena_bytes_, plan.arena_bytes);
  tensor_bytes_ = std::max(tensor_bytes_, checked_add(live_bytes, plan.export_bytes));
  window_bytes_ = std::max(window_bytes_, plan.window_bytes);
  for (const std::shared_ptr<HeldWeight>& weight : plan.held) {
    if (held_.weights.insert(weight).second) held_.weight_bytes += weight->bytes();
  }
  held_.arena_bytes = std::max(held_.arena_bytes, plan.arena_bytes);
  held_.tensor_bytes = std::max(held_.tensor_bytes, live_bytes + plan.export_bytes);
  peak_bytes_ = std::max(peak_bytes_, held_.weight_bytes + held_.arena_bytes + held_.tensor_bytes);
  for (const Plan::Call& call : plan.calls) {
    const Node& node = call.step->op.node();
    consider(call.result_bytes, [&] {
      const auto result = std::ranges::find_if(node.outputs(), std::identity());
      return fmt::format("the tensor {} from {}", quote((*result)->name()), node.describe());
    });
    consider(call.weight_bytes, [&] { return "the weights of " + node.describe(); });
  }
}

void MemoryNeed::drop_weights_and_arena() { held_ = {}; }

void MemoryNeed::consider(size_t bytes, FunctionRef<std::string()> describe) {
  if (bytes <= culprit_bytes_) return;
  culprit_bytes_ = bytes;
  culprit_ = fmt::format("{}, at {}", describe(), format_size(bytes));
}

}  // namespace kerf
