#include "base/fail.h"
#include "ops/registry.h"
#include "tensor/convert.h"
#include "tensor/narrow_floats.h"
#include "tensor/strings.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// Undefined for CastLike, which has no such attribute.
ElementType stated_type(const Node& node) {
  const std::optional<int64_t> number = node.attributes.find<int64_t>("to");
  const auto type = static_cast<ElementType>(number.value_or(0));
  if (number && (static_cast<int64_t>(type) != *number || !has_elements(type))) {
    fail(ErrorCode::InvalidModel, "its attribute 'to' is {}, which is no element type of ONNX",
         *number);
  }
  return type;
}

/// Whether it reads or makes strings, or may do so since a type is unknown before the run.
bool may_touch_strings(const Node& node) {
  return stated_type(node) == ElementType::String ||
         std::ranges::any_of(node.inputs(), [](const Value* input) {
           return input->facts.type == ElementType::String ||
                  input->facts.type == ElementType::Undefined;
         });
}

/// Cast, and CastLike, which takes the type from its second input.
class Cast final : public Operator {
 public:
  explicit Cast(const Node& node)
      : Operator({.elementwise = node.is("Cast"), .data_dependent = may_touch_strings(node)}),
        to_(stated_type(node)),
        narrowing_{.saturates = node.attributes.flag("saturate", true),
                   .rounding = node.attributes.choice<Narrowing::Rounding>(
                       "round_mode", {{"up", Narrowing::Rounding::Up},
                                      {"down", Narrowing::Rounding::Down},
                                      {"nearest", Narrowing::Rounding::Nearest}})} {}

  void infer(Inference& inference) const override {
    Facts& output = inference.output();
    const ElementType to = output.type = target(inference);
    output.dims = inference[0].dims;
    if (to == ElementType::Int64 || to == ElementType::Int32)
      output.contents = inference[0].contents;
  }

  bool is_view(const Operands& inputs) const override { return inputs.type(0) == target(inputs); }

  Kernel prepare(Preparation& preparation) const override {
    const ElementType from = preparation.type(0);
    const ElementType to = target(preparation);
    if (from == to) return copy_kernel(preparation);
    if (!is_convertible(from)) fail_on_type(from);
    if (!is_convertible(to)) fail_on_type(to);
    return
        [from, to, narrowing = narrowing_, count = preparation.count(0)](const Buffers& buffers) {
          buffers.team().for_ranges(count, 4, [&](size_t begin, size_t end) {
            convert_elements(from, buffers.in(0) + begin * element_size(from), to,
                             buffers.out() + begin * element_size(to), end - begin, narrowing);
          });
        };
  }

  std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const override {
    const Tensor& input = inputs[0];
    const ElementType to = inputs.size() > 1 ? inputs[1].type() : to_;
    if (input.type() == to) return {input.clone()};
    if (to == ElementType::String) return {format_numbers(input)};
    if (input.type() == ElementType::String) return {parse_numbers(input, to, narrowing_)};
    Tensor result(to, input.shape());
    convert_elements(input.type(), input.data(), to, result.mutable_data(), input.size(),
                     narrowing_);
    return {result};
  }

 private:
  ElementType target(const Operands& inputs) const { return inputs.has(1) ? inputs.type(1) : to_; }

  ElementType to_;
  Narrowing narrowing_;
};

class BitCast final : public Operator {
 public:
  explicit BitCast(const Node& node) : Operator({.elementwise = true}), to_(stated_type(node)) {}

  void infer(Inference& inference) const override {
    inference.output().type = to_;
    inference.output().dims = inference[0].dims;
    const ElementType from = inference.type(0);
    if (from != ElementType::Undefined && bit_width(from) != bit_width(to_)) {
      fail(ErrorCode::InvalidModel, "{} and {} differ in width; use Cast to convert values",
           to_string(from), to_string(to_));
    }
  }

  bool is_view(const Operands& /*inputs*/) const override { return to_ != ElementType::Bool; }

  Kernel prepare(Preparation& preparation) const override {
    if (to_ != ElementType::Bool) return copy_kernel(preparation);
    // Kernels rely on a bool being 0 or 1.
    return [count = preparation.count(0)](const Buffers& buffers) {
      convert_elements(ElementType::UInt8, buffers.in(0), ElementType::Bool, buffers.out(), count);
    };
  }

 private:
  ElementType to_;
};

}  // namespace

void register_cast(Registry& registry) {
  registry.add<Cast>("Cast");
  registry.add<Cast>("CastLike");
  registry.add<BitCast>("BitCast");
}

}  // namespace kerf::ops
