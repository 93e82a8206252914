#include "providers/cpu/code_rules.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <unordered_map>

#include "ops/bound_operator.h"
#include "ops/quantization/code_average.h"
#include "passes/match.h"
#include "providers/cpu/channel_order.h"
#include "providers/cpu/linear_codes.h"
#include "providers/cpu/lowered.h"

namespace kerf::cpu {
namespace {

/// The version from which MaxPool takes bytes.
constexpr int64_t kBytePoolingOpset = 12;

bool only_picks_elements(const Node& node, const Node& dequantizer) {
  // Only a positive scale keeps the order.
  if (node.is("MaxPool")) return node.outputs().size() == 1 && fixed_codes(&dequantizer);
  return match::picks_elements(node);
}

kernels::CodeTable unchanged_codes() {
  kernels::CodeTable table;
  std::iota(table.begin(), table.end(), 0);
  return table;
}

/// Computes a node's result for each code of the one tensor that it depends on.
class Tabulation {
 public:
  /// With `sees_through_tables`, the result of a table counts as a function of its input.
  explicit Tabulation(bool sees_through_tables) : sees_through_tables_(sees_through_tables) {}

  /// Null if the node is no element-wise function of one tensor of codes.
  WeightPtr results_of(const Node& node) {
    if (!is_tabulable(node) || ++nodes_ > kMostNodes) return nullptr;
    std::vector<Facts> facts(node.inputs().size());
    std::vector<const Facts*> inputs(facts.size());
    for (size_t i = 0; i < facts.size(); ++i) {
      if (!node.input(i)) continue;
      const WeightPtr values = values_of(node.input(i));
      if (!values) return nullptr;
      inputs[i] = &(facts[i] = Facts::of(values));
    }
    return Weight::of(BoundOperator(node).compute(inputs)[0]);
  }

  Value* source() const { return source_; }

 private:
  static constexpr size_t kMostNodes = 24;

  static bool is_tabulable(const Node& node) {
    if (ops::lookup_of(node.lowered.get()) || fixed_codes(&node)) return true;
    return node.outputs().size() == 1 && match::is_float32(node.output()) &&
           BoundOperator(node)->traits().elementwise;
  }

  WeightPtr values_of(Value* value) {
    if (value->facts.constant) return has_one_element(value) ? value->facts.constant : nullptr;
    if (const auto known = known_.find(value); known != known_.end()) return known->second;
    const Node* producer = value->producer();
    const bool is_looked_up = producer && ops::lookup_of(producer->lowered.get());
    if (!ops::is_byte_code(value->facts.type) || (sees_through_tables_ && is_looked_up)) {
      const WeightPtr results = producer ? results_of(*producer) : nullptr;
      return known_[value] = results;
    }
    if (std::exchange(source_, value)) return nullptr;
    const kernels::CodeTable codes = unchanged_codes();
    Tensor tensor(value->facts.type, {std::ssize(codes)});
    std::memcpy(tensor.mutable_data(), codes.data(), codes.size());
    return known_[value] = Weight::of(tensor);
  }

  bool sees_through_tables_;
  Value* source_ = nullptr;
  size_t nodes_ = 0;
  std::unordered_map<const Value*, WeightPtr> known_;
};

bool is_fixed_quantizer(const Node& node) {
  return node.is("QuantizeLinear") && fixed_codes(&node);
}

}  // namespace

bool move_codes(const Node& node, Patch& patch) {
  const Node* dequantizer = dequantizer_of(node.input(0));
  if (!dequantizer) return false;
  const std::vector<Value*> inputs = inputs_with(node, dequantizer->input(0));
  if (node.is("Shape")) return patch.replace_with(patch.add(node, inputs));
  if (!only_picks_elements(node, *dequantizer)) return false;
  Operation moved = node;
  if (node.is("MaxPool")) moved.opset = std::max(node.opset, kBytePoolingOpset);
  std::vector<Value*> results = patch.add_several(moved, inputs, node.outputs().size());
  for (Value*& result : results)
    result = patch.add(*dequantizer, inputs_with(*dequantizer, result));
  return patch.replace_with(results);
}

bool tabulate(const Node& node, Patch& patch) {
  if (!is_fixed_quantizer(node)) return false;
  for (const bool sees_through_tables : {false, true}) {
    Tabulation tabulation(sees_through_tables);
    const WeightPtr results = tabulation.results_of(node);
    Value* source = tabulation.source();
    if (!results || !source) continue;
    // A constant of one element may still add axes.
    const size_t rank = results->shape().size();
    const std::optional<Dims>& dims = source->facts.dims;
    if (dims ? !node.output()->facts.has_rank(dims->size()) : rank > 1) return false;

    ops::Lookup lookup{.type = results->type(), .table = {}};
    std::memcpy(lookup.table.data(), results->values().data(), lookup.table.size());
    if (lookup.type == source->facts.type && lookup.table == unchanged_codes())
      return patch.replace_with(source);
    return patch.replace_with(patch.add(lowered("Lookup", ops::lookup_operator(lookup)), {source}));
  }
  return false;
}

bool add_codes(const Node& node, Patch& patch) {
  if (!is_fixed_quantizer(node)) return false;
  kernels::Bounds bounds;
  Node* step = node.input(0)->producer();
  if (step && (step->is("Relu") || step->is("Clip"))) {
    const auto clamp = BoundOperator(*step)->as_activation(Operands(input_facts(*step)));
    if (!clamp) return false;
    bounds = {clamp->alpha, clamp->beta};
    patch.absorb(step);
    step = step->input(0)->producer();
  }
  if (!step || !step->is("Add")) return false;
  const Node* left = dequantizer_of(step->input(0));
  const Node* right = dequantizer_of(step->input(1));
  const auto left_codes = fixed_codes(left);
  const auto right_codes = fixed_codes(right);
  const auto result = fixed_codes(&node);
  if (!left_codes || !right_codes || !result || !left->output()->facts.dims ||
      left->output()->facts.dims != right->output()->facts.dims) {
    return false;
  }
  patch.absorb(step);
  const kernels::CodeSum sum{left_codes->coding, right_codes->coding, result->coding, bounds};
  return patch.replace_with(patch.add(lowered("QLinearAdd", ops::code_addition(sum, result->type)),
                                      {left->input(0), right->input(0)}));
}

bool average_codes(const Node& node, Patch& patch) {
  Node* pool = is_fixed_quantizer(node) ? node.input(0)->producer() : nullptr;
  if (!pool || !(pool->is("AveragePool") || pool->is("GlobalAveragePool"))) return false;
  const Node* dequantizer = dequantizer_of(pool->input(0));
  const auto input = fixed_codes(dequantizer);
  const auto result = fixed_codes(&node);
  if (!input || !result || !is_image(dequantizer->input(0))) return false;
  Value* codes = dequantizer->input(0);
  const size_t rank = codes->facts.dims.value().size();
  patch.absorb(pool);
  Value* means =
      patch.add(lowered("QLinearAveragePool", ops::code_average(*pool, input->coding, *result)),
                {to_last_form(patch, codes, rank)});
  return patch.replace_with(to_first_form(patch, means, rank));
}

bool join_codes(const Node& node, Patch& patch) {
  Node* concat = is_fixed_quantizer(node) ? match::producer(node.input(0), "Concat") : nullptr;
  if (!concat) return false;
  std::vector<Value*> parts;
  for (Value* part : concat->inputs()) parts.push_back(patch.add(node, inputs_with(node, part)));
  patch.absorb(concat);
  return patch.replace_with(patch.add(*concat, parts));
}

}  // namespace kerf::cpu
