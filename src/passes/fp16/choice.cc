#include "passes/fp16/choice.h"

#include <algorithm>
#include <ranges>

#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::fp16 {
namespace {

/// What a float tensor is made from. A result has the last of its inputs' origins.
enum class Origin {
  SmallConstants,
  /// Sizes, positions and other integers, of which float16 holds only those up to 2048.
  Integers,
  Data,
};

/// Their types are set by attributes, or decide how other tensors are rounded.
constexpr std::string_view kFloat32Operators =
    "Bernoulli BitCast Constant DequantizeLinear EyeLike Multinomial QuantizeLinear "
    "RandomNormalLike RandomUniformLike Range";

bool has_halvable_types(const Node& node) {
  const auto is_tensor = [](const Value* value) {
    return !value || has_elements(value->facts.type);
  };
  if (!node.domain.empty() || match::is_among(node, kFloat32Operators) ||
      !subgraphs_of(node).empty() || takes_either_precision(node) ||
      !std::ranges::all_of(node.inputs(), is_tensor) ||
      !std::ranges::all_of(node.outputs(), is_tensor)) {
    return false;
  }
  return is_float32(node.output()) ? can_halve_output(node, 0) : can_halve_input(node, 0);
}

bool applies_weights(const Flow& flow, const Node& node) {
  const WeightPtr second = stored_floats(flow.input(node, 1));
  return node.is("Conv") || node.is("ConvTranspose") || node.is("Gemm") ||
         (node.is("MatMul") && second && second->shape().size() == 2);
}

class Origins {
 public:
  explicit Origins(const Flow& flow) : flow_(flow) {
    for (const Node* node : flow.nodes()) by_node_[node] = trace(*node);
  }

  Origin of(const Node* node) const { return by_node_.at(node); }

 private:
  Origin of(const Value* value) const {
    if (const WeightPtr weight = stored_floats(value))
      return weight->size() > kMostPlainElements ? Origin::Data : Origin::SmallConstants;
    return value->producer() ? of(value->producer()) : Origin::Data;
  }

  Origin trace(const Node& node) const {
    if (node.is("Range")) return Origin::Integers;
    if (!has_halvable_types(node) || applies_weights(flow_, node)) return Origin::Data;
    if (node.is("Cast") || node.is("CastLike")) {
      const Value* input = flow_.input(node, 0);
      if (!input || is_float32(input)) return input ? of(input) : Origin::Data;
      if (input->facts.constant) return Origin::SmallConstants;
      return is_floating(input->facts.type) ? Origin::Data : Origin::Integers;
    }
    Origin origin = Origin::SmallConstants;
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      if (can_halve_input(node, i)) origin = std::max(origin, of(flow_.input(node, i)));
    }
    return origin;
  }

  const Flow& flow_;
  std::unordered_map<const Node*, Origin> by_node_;
};

template <typename Test>
bool any_reader(const Flow& flow, const Node& node, const Test& test) {
  return std::ranges::any_of(node.outputs(), [&](const Value* output) {
    return is_float32(output) && std::ranges::any_of(flow.readers(output), test);
  });
}

bool is_like_a_shape(const Value* value) {
  const std::optional<Shape> shape = value ? value->facts.shape() : std::nullopt;
  return shape && shape->size() <= 1 && element_count(*shape) <= kMostTracedElements;
}

/// Whether all its inputs come from float32 nodes or are small constants, and it would give
/// float32 readers, or none, their results.
bool is_alone(const Flow& flow, const Node& node, const NodeSet& halved) {
  bool follows_node = false;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (!can_halve_input(node, i)) continue;
    const Value* input = flow.input(node, i);
    if (const WeightPtr weight = stored_floats(input)) {
      if (weight->size() > kMostPlainElements) return false;
    } else if (halved.contains(input->producer())) {
      return false;
    } else {
      follows_node = follows_node || input->producer();
    }
  }
  const auto is_halved = [&](const Reader& reader) { return halved.contains(reader.node); };
  return (follows_node || !is_float32(node.output())) && !any_reader(flow, node, is_halved);
}

}  // namespace

NodeSet halvable_nodes(const Flow& flow) {
  const Origins origins(flow);
  NodeSet halvable;
  NodeSet exact;
  const auto needs_exact = [&](const Reader& reader) {
    const Node& node = *reader.node;
    if (node.is("Cast") && node.output() && is_integer(node.output()->facts.type)) return true;
    return exact.contains(&node) || node.is("Range") ||
           (node.domain.empty() && reader.input > 0 && !can_halve_input(node, reader.input));
  };
  for (const Node* node : flow.nodes() | std::views::reverse) {
    if (!has_halvable_types(*node)) continue;
    const Origin origin = origins.of(node);
    const bool may_be_size = origin != Origin::Data || is_like_a_shape(node->output());
    if (may_be_size && any_reader(flow, *node, needs_exact)) {
      exact.insert(node);
    } else if (origin != Origin::Integers) {
      halvable.insert(node);
    }
  }
  return halvable;
}

NodeSet without_needless_casts(const Flow& flow, NodeSet halved, const NodeSet& kept) {
  for (const Node* node : flow.nodes()) {
    if (halved.contains(node) && is_alone(flow, *node, halved)) halved.erase(node);
  }
  const auto takes_half = [&](const Reader& reader) {
    return halved.contains(reader.node) && can_halve_input(*reader.node, reader.input);
  };
  const auto takes_float32 = [&](const Reader& reader) {
    return !takes_half(reader) && !reader.node->is("Shape") && !reader.node->is("Size");
  };
  const Origins origins(flow);
  for (const Node* node : flow.nodes() | std::views::reverse) {
    const bool converts = node->is("Cast") && is_float32(node->output());
    if (converts && !kept.contains(node) && any_reader(flow, *node, takes_half) &&
        !node->output()->is_output()) {
      halved.insert(node);
    }
    if ((converts || origins.of(node) == Origin::SmallConstants) &&
        (any_reader(flow, *node, takes_float32) || (converts && node->output()->is_output()))) {
      halved.erase(node);
    }
  }
  return halved;
}

}  // namespace kerf::fp16
