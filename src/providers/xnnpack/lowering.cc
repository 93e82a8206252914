#include "providers/xnnpack/lowering.h"

#include <algorithm>
#include <numeric>

#include "ops/bound_operator.h"
#include "passes/match.h"
#include "providers/cpu/linear_codes.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf::xnnpack {
namespace {

const uint8_t* as_codes(const std::byte* bytes) { return reinterpret_cast<const uint8_t*>(bytes); }
uint8_t* as_codes(std::byte* bytes) { return reinterpret_cast<uint8_t*>(bytes); }
const float* as_floats(const std::byte* bytes) { return reinterpret_cast<const float*>(bytes); }
float* as_floats(std::byte* bytes) { return reinterpret_cast<float*>(bytes); }

auto looking_up(const kernels::CodeTable& table) {
  return [table](const std::byte* in, std::byte* out, size_t count) {
    kernels::look_up({as_codes(in), count}, table, {as_codes(out), count}, {1, count});
  };
}

}  // namespace

Operand Lowering::get(const Value* value) {
  if (!has(value)) set(value, plan_.constant(widened(value->facts.constant->values())));
  return operands_[value];
}

Operand Lowering::arranged(const Value* value, const Shape& order) {
  set(value, plan_.dense(get(value), order));
  return get(value).transposed(order);
}

Operand Lowering::image(const Value* value) {
  const Shape shape = shape_of(value);
  return arranged(value, order_ending_in(1, shape.size()))
      .viewed({shape[0], shape.size() == 4 ? shape[2] : 1, shape.back(), shape[1]});
}

Operand Lowering::mapped(const Operand& operand, ElementType type, const kernels::Coding& coding,
                         Mapping map) {
  const Shape order = operand.order();
  const Operand source = plan_.dense(operand, order);
  Operand result;
  result.type = type;
  result.coding = coding;
  result = plan_.allocate(result, source.shape, order);
  plan_.add_loop(
      source, result, source.size(),
      [map = std::move(map), in_size = element_size(source.type), out_size = element_size(type)](
          const std::byte* in, std::byte* out, size_t begin, size_t end) {
        map(in + begin * in_size, out + begin * out_size, end - begin);
      });
  return result;
}

Operand Lowering::floats(const Operand& operand) {
  if (!operand.is_coded()) return operand;
  return mapped(operand, ElementType::Float32, {},
                [coding = operand.coding](const std::byte* in, std::byte* out, size_t count) {
                  kernels::dequantize({as_codes(in), count}, coding, {as_floats(out), count},
                                      {1, count});
                });
}

Operand Lowering::stored_as(ElementType type, const Operand& operand) {
  if (is_floating(type)) {
    const Operand source = floats(operand);
    if (source.type == type) return source;
    return mapped(source, type, {},
                  [from = source.type, type](const std::byte* in, std::byte* out, size_t count) {
                    convert_elements(from, in, type, out, count);
                  });
  }
  if (operand.type == type) return operand;
  kernels::CodeTable table;
  std::iota(table.begin(), table.end(), kernels::kSignBit);
  kernels::Coding coding = operand.coding;
  coding.flip ^= kernels::kSignBit;
  return mapped(operand, type, coding, looking_up(table));
}

Operand Lowering::quantized(const Operand& operand, kernels::Coding coding,
                            const kernels::Activation& function) {
  if (!operand.is_coded()) {
    // Only signed codes can meet weights that have a scale for each channel.
    coding.flip = kernels::kSignBit;
    return mapped(activated(operand, function), ElementType::Int8, coding,
                  [coding](const std::byte* in, std::byte* out, size_t count) {
                    kernels::quantize({as_floats(in), count}, coding, {as_codes(out), count},
                                      {1, count});
                  });
  }
  if (function.kind == kernels::Activation::Kind::None && coding.scale == operand.coding.scale &&
      coding.zero == operand.coding.zero)
    return operand;
  coding.flip = operand.coding.flip;
  constexpr size_t kCodes = 256;
  kernels::CodeTable table;
  std::array<float, kCodes> numbers;
  std::iota(table.begin(), table.end(), 0);
  kernels::dequantize({table.data(), kCodes}, operand.coding, {numbers.data(), kCodes},
                      {1, kCodes});
  kernels::activate(function, numbers.data(), numbers.data(), kCodes);
  kernels::quantize({numbers.data(), kCodes}, coding, {table.data(), kCodes}, {1, kCodes});
  return mapped(operand, operand.type, coding, looking_up(table));
}

Operand Lowering::activated(const Operand& operand, const kernels::Activation& function) {
  if (function.kind == kernels::Activation::Kind::None) return operand;
  return mapped(floats(operand), ElementType::Float32, {},
                [function](const std::byte* in, std::byte* out, size_t count) {
                  kernels::activate(function, as_floats(in), as_floats(out), count);
                });
}

bool Lowering::try_as(const Operand& like, std::vector<Operand> operands, const Target& target,
                      Definition define) {
  const Operand result = plan_.allocate(like, shape_of(target.value), target.order);
  operands.push_back(result.viewed(target.dims));
  if (!plan_.try_node(operands, define)) return false;
  set(target.value, result);
  return true;
}

bool Lowering::try_on_codes(std::vector<Operand> inputs, const Target& target, Definition define) {
  if (!target.coding || !inputs.front().is_coded() || !inputs.back().is_coded()) return false;
  inputs.back() = stored_as(inputs.front().type, inputs.back());
  Operand like = inputs.front();
  like.coding.scale = target.coding->scale;
  like.coding.zero = target.coding->zero;
  return try_as(like, std::move(inputs), target, define);
}

bool Lowering::try_on_floats(std::vector<Operand> inputs, const Target& target, Definition define) {
  for (Operand& input : inputs) input = floats(input);
  return try_as(Operand(), std::move(inputs), target, define);
}

void Lowering::compute(const std::vector<Operand>& inputs, const Target& target,
                       Definition define) {
  if (!try_on_codes(inputs, target, define) && !try_on_floats(inputs, target, define))
    fail(ErrorCode::Unsupported, "XNNPACK refuses these sizes or settings");
}

bool is_float(const Value* value) {
  return value->facts.type == ElementType::Float32 || is_narrow_float(value->facts.type);
}

Tensor widened(const Tensor& tensor) {
  return is_narrow_float(tensor.type()) ? convert(tensor, ElementType::Float32) : tensor;
}

Shape shape_of(const Value* value) { return value->facts.shape().value(); }

std::optional<kernels::Activation> activation_of(const Node& node) {
  const std::vector<const Facts*> inputs = input_facts(node);
  return BoundOperator(node)->as_activation(Operands(inputs));
}

std::optional<kernels::Coding> wanted_coding(const Value* value) {
  const std::optional<ops::CodeResult> codes = cpu::fixed_codes(match::only_reader(value));
  return codes ? std::optional(codes->coding) : std::nullopt;
}

int64_t padding_after(const kernels::WindowAxis& axis) {
  if (std::max({axis.covered(axis.output), axis.stride, axis.dilation, axis.pad_begin}) > INT32_MAX)
    fail(ErrorCode::Unsupported, "its window is beyond XNNPACK's 32-bit sizes");
  return std::max<int64_t>(axis.covered(axis.output) - axis.pad_begin - axis.input, 0);
}

Target plain_target(const Value* value, const Shape& order) {
  return {.value = value, .order = order, .dims = in_order(shape_of(value), order)};
}

Target fused_target(const Value* value, const Shape& order) {
  Target target = plain_target(value, order);
  const Node* reader = match::only_reader(value);
  const std::optional<kernels::Activation> clamp = reader ? activation_of(*reader) : std::nullopt;
  if (clamp && clamp->kind == kernels::Activation::Kind::Clamp && clamp->alpha < clamp->beta) {
    target.value = reader->output();
    target.bounds = {clamp->alpha, clamp->beta};
  }
  target.coding = wanted_coding(target.value);
  return target;
}

}  // namespace kerf::xnnpack
