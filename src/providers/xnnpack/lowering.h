#pragma once

#include <map>
#include <optional>

#include "kernels/activation.h"
#include "providers/xnnpack/plan.h"

namespace kerf::xnnpack {

/// What a node is to write, with what it takes over from its readers.
struct Target {
  const Value* value;
  Shape order;
  /// How XNNPACK sees that memory.
  Shape dims;
  kernels::Bounds bounds = {};
  /// Present if nothing but a QuantizeLinear reads it.
  std::optional<kernels::Coding> coding = {};
};

/// Knows where each value of a piece lies, while its nodes become steps.
///
/// Nothing is moved or converted before a step needs that. So a Transpose, a Split or a
/// DequantizeLinear only changes how memory is seen, and a float32 value may be held as codes.
class Lowering {
 public:
  explicit Lowering(Plan& plan) : plan_(plan) {}

  Plan& plan() const { return plan_; }
  const Api& api() const { return plan_.api(); }

  bool has(const Value* value) const { return operands_.contains(value); }
  Operand get(const Value* value);
  void set(const Value* value, const Operand& operand) { operands_[value] = operand; }

  /// The value, dense in this order, and with its axes listed so. Later readers share the copy.
  Operand arranged(const Value* value, const Shape& order);
  /// The same for an image of one or two dimensions, as [batch, height, width, channels].
  Operand image(const Value* value);

  // These keep the operand's order.
  Operand floats(const Operand& operand);
  /// The same numbers: codes as codes of this type, or any as floats of this type.
  Operand stored_as(ElementType type, const Operand& operand);
  /// The codes of the numbers, or of a function of them. Codes keep their type.
  Operand quantized(const Operand& operand, kernels::Coding coding,
                    const kernels::Activation& function = {});
  Operand activated(const Operand& operand, const kernels::Activation& function);

  /// Computes the target from codes, and sets its value. False if XNNPACK cannot do that.
  bool try_on_codes(std::vector<Operand> inputs, const Target& target, Definition define);
  bool try_on_floats(std::vector<Operand> inputs, const Target& target, Definition define);
  /// Tries both, and throws Unsupported if neither works.
  void compute(const std::vector<Operand>& inputs, const Target& target, Definition define);

 private:
  using Mapping = std::function<void(const std::byte* in, std::byte* out, size_t count)>;

  Operand mapped(const Operand& operand, ElementType type, const kernels::Coding& coding,
                 Mapping map);
  bool try_as(const Operand& like, std::vector<Operand> operands, const Target& target,
              Definition define);

  Plan& plan_;
  std::map<const Value*, Operand> operands_;
};

/// Narrow floats count, since a piece computes them as float32.
bool is_float(const Value* value);
Tensor widened(const Tensor& tensor);
Shape shape_of(const Value* value);
std::optional<kernels::Activation> activation_of(const Node& node);
/// That of the QuantizeLinear which is the value's only reader, if there is one.
std::optional<kernels::Coding> wanted_coding(const Value* value);

/// As much as its last window needs. XNNPACK derives the size of a result from that. Throws
/// Unsupported if the geometry does not fit 32 bits.
int64_t padding_after(const kernels::WindowAxis& axis);

/// A target of floats, which XNNPACK sees with its axes in this order.
Target plain_target(const Value* value, const Shape& order);
/// The same with the clamp and the quantizer that follow the value.
Target fused_target(const Value* value, const Shape& order);

/// Sets the target to one of XNNPACK's functions of two operands, with broadcasting.
using Binary = decltype(&xnn_define_add2);
void combine(Lowering& lowering, Binary binary, const Operand& left, const Operand& right,
             const Value* result, bool fuses);

/// How to judge and to lower some operators.
struct Rule {
  /// Separated by spaces.
  std::string_view op_types;
  /// Returns null if the node will do, and is null if all will. The operands have known ranks.
  const char* (*objection)(const Node& node);
  /// Sets the node's outputs, or else the values that it fuses them into.
  void (*lower)(const Node& node, Lowering& lowering);
};

std::span<const Rule> layer_rules();
std::span<const Rule> window_rules();
std::span<const Rule> elementwise_rules();
std::span<const Rule> movement_rules();

/// Whether the node is one of those that turn the sums of a ConvInteger into floats, and so is
/// lowered with that.
bool finishes_integer_layer(const Node& node);

}  // namespace kerf::xnnpack
