#include "providers/xnnpack/plan.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/fail.h"
#include "base/memory.h"
#include "base/stop.h"
#include "kernels/strided_copy.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::xnnpack {
namespace {

bool has_nan(ElementType type, const void* elements, size_t begin, size_t end) {
  // A word's elements are tested at once: only a NaN's magnitude carries into the sign bit.
  const size_t size = element_size(type);
  const uint64_t signs = size == 4 ? 0x8000000080000000 : 0x8000800080008000;
  const uint64_t fractions = size == 4                      ? 0x007fffff007fffff
                             : type == ElementType::Float16 ? 0x03ff03ff03ff03ff
                                                            : 0x007f007f007f007f;
  const std::byte* bytes = static_cast<const std::byte*>(elements) + begin * size;
  const size_t length = (end - begin) * size;
  uint64_t rest = 0;
  std::memcpy(&rest, bytes + length / 8 * 8, length % 8);
  uint64_t carries = (rest & ~signs) + fractions;
  for (size_t i = 0; i < length / 8; ++i) {
    uint64_t word = 0;
    std::memcpy(&word, bytes + 8 * i, 8);
    carries |= (word & ~signs) + fractions;
  }
  return (carries & signs) != 0;
}

[[noreturn]] void fail_on_nan(std::string_view place) {
  fail(ErrorCode::Unsupported, "{} has a NaN, which XNNPACK would turn into a number", place);
}

void require_success(xnn_status status) {
  if (status == xnn_status_success) return;
  fail(status == xnn_status_out_of_memory ? ErrorCode::OutOfMemory : ErrorCode::Unsupported,
       "XNNPACK failed with the status {}", static_cast<int>(status));
}

Operand of_type(ElementType type) {
  Operand operand;
  operand.type = type;
  operand.coding.flip = type == ElementType::Int8 ? kernels::kSignBit : 0;
  return operand;
}

}  // namespace

void refuse_nan(const Tensor& weights) {
  if (is_floating(weights.type()) && has_nan(weights.type(), weights.data(), 0, weights.size()))
    fail_on_nan("a weight");
}

xnn_status define_value(const Api& api, xnn_subgraph_t subgraph, const Operand& operand,
                        uint32_t id, uint32_t flags, const void* elements) {
  std::vector<size_t> dims(operand.shape.begin(), operand.shape.end());
  if (dims.empty()) dims = {1};
  if (!operand.is_coded()) {
    return api.xnn_define_tensor_value(subgraph, xnn_datatype_fp32, dims.size(), dims.data(),
                                       elements, id, flags, &id);
  }
  const kernels::Coding& coding = operand.coding;
  return api.xnn_define_quantized_tensor_value(
      subgraph, coding.flip ? xnn_datatype_qint8 : xnn_datatype_quint8, coding.zero - coding.flip,
      coding.scale, dims.size(), dims.data(), elements, id, flags, &id);
}

Plan::~Plan() {
  for (const Step& step : steps_) api_.xnn_delete_runtime(step.runtime);
}

Operand Plan::add_buffer(Place place, const Operand& like, const Shape& shape, const Shape& order) {
  Operand operand = like.viewed(shape, order);
  operand.buffer = buffers_.size();
  operand.offset = 0;
  buffers_.push_back({place});
  buffers_.back().lifetime.bytes = byte_count(like.type, shape);
  return operand;
}

Operand Plan::add_input(ElementType type, const Shape& shape) {
  inputs_.push_back(add_buffer(Place::Input, of_type(type), shape, plain_order(shape.size())));
  return inputs_.back();
}

void Plan::add_output(const Operand& source) {
  outputs_.push_back(
      add_buffer(Place::Output, source, source.shape, plain_order(source.shape.size())));
  copy(source, outputs_.back());
}

Operand Plan::constant(const Tensor& tensor) {
  refuse_nan(tensor);
  const Operand operand = add_buffer(Place::Weight, of_type(tensor.type()), tensor.shape(),
                                     plain_order(tensor.shape().size()));
  buffers_.back().weight = tensor;
  buffers_.back().address = static_cast<std::byte*>(const_cast<void*>(tensor.data()));
  return operand;
}

Operand Plan::allocate(const Operand& like, const Shape& shape, const Shape& order) {
  return add_buffer(Place::Arena, like, shape, order);
}

bool Plan::is_computed(const Operand& operand) const { return place_of(operand) == Place::Arena; }

Operand Plan::dense(const Operand& operand, const Shape& order) {
  const Place place = place_of(operand);
  if ((place == Place::Arena || place == Place::PaddedWeight) && operand.is_dense_in(order))
    return operand;
  const bool is_weight = place == Place::Weight || place == Place::PaddedWeight;
  const Operand result =
      add_buffer(is_weight ? Place::PaddedWeight : Place::Arena, operand, operand.shape, order);
  if (is_weight) {
    Buffer& buffer = buffers_.back();
    buffer.weight =
        Tensor(ElementType::UInt8, {static_cast<int64_t>(buffer.lifetime.bytes + XNN_EXTRA_BYTES)});
    buffer.address = static_cast<std::byte*>(buffer.weight.mutable_data());
  }
  copy(operand, result);
  return result;
}

size_t Plan::parts_for(const Operand& target, size_t items) const {
  // As Team::for_ranges() has it.
  constexpr size_t kLeastElements = 16384;
  constexpr size_t kPartsPerThread = 4;
  const size_t most = api_.pool() ? std::min(items, api_.threads() * kPartsPerThread) : 1;
  return std::clamp<size_t>(target.size() / kLeastElements, 1, most);
}

void Plan::copy(const Operand& source, const Operand& target) {
  const Shape order = target.with_rank(target.shape.size() + 1).order();
  const Operand from = source.with_rank(order.size()).transposed(order);
  const Operand to = target.with_rank(order.size()).transposed(order);
  // The parts are runs of the outermost axis that is long enough, or else of the longest.
  const auto wanted = static_cast<int64_t>(parts_for(to, SIZE_MAX));
  size_t axis = 0;
  for (size_t i = 1; i < order.size() && to.shape[axis] < wanted; ++i)
    axis = to.shape[i] > to.shape[axis] ? i : axis;
  const int64_t length = ceil_divide(to.shape[axis], wanted);
  const size_t size = element_size(to.type);
  std::vector<kernels::StridedCopy> parts;
  for (int64_t start = 0; start < to.shape[axis]; start += length) {
    const Operand part = to.part(axis, start, std::min(length, to.shape[axis] - start));
    parts.emplace_back(part.shape, from.strides, to.strides, size);
  }
  const size_t in_step = length * from.strides[axis] * size;
  const size_t out_step = length * to.strides[axis] * size;
  add_loop(from, to, parts.size(),
           [=](const std::byte* in, std::byte* out, size_t begin, size_t end) {
             Team alone;
             for (size_t i = begin; i < end; ++i)
               parts[i].run(alone, in + i * in_step, out + i * out_step);
           });
}

void Plan::add_loop(const Operand& source, const Operand& target, size_t items, Loop loop) {
  add_step({.operands = {source, target},
            .loop = std::move(loop),
            .items = items,
            .parts = parts_for(target, items)});
}

bool Plan::try_node(const std::vector<Operand>& operands, Definition define) {
  xnn_subgraph_t subgraph = nullptr;
  require_success(api_.xnn_create_subgraph(operands.size(), 0, &subgraph));
  const std::unique_ptr<xnn_subgraph, decltype(api_.xnn_delete_subgraph)> owned(
      subgraph, api_.xnn_delete_subgraph);
  xnn_status status = xnn_status_success;
  for (uint32_t id = 0; id < operands.size() && status == xnn_status_success; ++id) {
    status = define_value(
        api_, subgraph, operands[id], id,
        id + 1 < operands.size() ? XNN_VALUE_FLAG_EXTERNAL_INPUT : XNN_VALUE_FLAG_EXTERNAL_OUTPUT);
  }
  Step step{.operands = operands};
  if (status == xnn_status_success) status = define(subgraph);
  if (status == xnn_status_success)
    status = api_.xnn_create_runtime_v2(subgraph, api_.pool(), 0, &step.runtime);
  if (status == xnn_status_out_of_memory) require_success(status);
  if (status == xnn_status_success) add_step(std::move(step));
  return status == xnn_status_success;
}

void Plan::add_step(Step step) {
  const Place target = place_of(step.operands.back());
  if (target == Place::PaddedWeight) {
    const Stop::Adopted unstoppable(nullptr);
    return step.loop(address_of(step.operands[0]), address_of(step.operands[1]), 0, step.items);
  }
  const bool receives = target == Place::Output;
  const bool sends = !receives && place_of(step.operands.front()) == Place::Input;
  const size_t time = receives ? INT32_MAX : sends ? 0 : steps_.size() + 1;
  for (const Operand& operand : step.operands) {
    Lifetime& lifetime = buffers_[operand.buffer].lifetime;
    lifetime.first = std::min(lifetime.first, time);
    lifetime.last = std::max(lifetime.last, time);
  }
  (receives ? receives_ : sends ? sends_ : steps_).push_back(std::move(step));
}

void Plan::finish() {
  std::vector<Lifetime> lifetimes;
  std::vector<Buffer*> placed;
  for (Buffer& buffer : buffers_) {
    if (buffer.lifetime.first == SIZE_MAX) {
      buffer.weight = {};
    } else if (buffer.place == Place::Arena) {
      buffer.lifetime.last = std::min(buffer.lifetime.last, steps_.size() + 1);
      lifetimes.push_back(buffer.lifetime);
      placed.push_back(&buffer);
    }
  }
  const ArenaLayout layout = plan_arena(lifetimes);
  arena_ = allocate_pages(layout.bytes + XNN_EXTRA_BYTES);
  for (size_t i = 0; i < placed.size(); ++i) placed[i]->address = arena_.get() + layout.offsets[i];
  for (const Step& step : steps_) {
    if (!step.runtime) continue;
    std::vector<xnn_external_value> values(step.operands.size());
    for (uint32_t id = 0; id < values.size(); ++id)
      values[id] = {id, address_of(step.operands[id])};
    require_success(api_.xnn_setup_runtime(step.runtime, values.size(), values.data()));
  }
}

std::byte* Plan::address_of(const Operand& operand) const {
  return buffers_[operand.buffer].address + operand.offset * element_size(operand.type);
}

void Plan::run(const std::list<Step>& steps) const {
  for (const Step& step : steps) {
    Stop::check();
    if (step.runtime) {
      require_success(api_.xnn_invoke_runtime(step.runtime));
      continue;
    }
    api_.for_each(step.parts, [&](size_t part) {
      step.loop(address_of(step.operands[0]), address_of(step.operands[1]),
                step.items * part / step.parts, step.items * (part + 1) / step.parts);
    });
  }
}

void Plan::send(std::span<const void* const> inputs, Team& /*team*/) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Operand& input = inputs_[i];
    buffers_[input.buffer].address = static_cast<std::byte*>(const_cast<void*>(inputs[i]));
    if (input.is_coded()) continue;
    const size_t count = input.size();
    const size_t parts = parts_for(input, count);
    std::atomic<bool> found = false;
    api_.for_each(parts, [&](size_t part) {
      if (has_nan(input.type, inputs[i], count * part / parts, count * (part + 1) / parts))
        found = true;
    });
    if (!found) continue;
    api_.rest();
    fail_on_nan("an input");
  }
  run(sends_);
}

void Plan::compute(Team& /*team*/) { run(steps_); }

void Plan::receive(std::span<void* const> outputs, Team& /*team*/) {
  for (size_t i = 0; i < outputs.size(); ++i)
    buffers_[outputs_[i].buffer].address = static_cast<std::byte*>(outputs[i]);
  run(receives_);
  api_.rest();
}

}  // namespace kerf::xnnpack
