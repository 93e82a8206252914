#include "passes/divide_weights.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "base/bytes.h"
#include "ops/movement/transpose.h"
#include "passes/match.h"
#include "passes/rewrite.h"

namespace kerf {
namespace {

/// Large enough for a product's full speed. It does not follow from the budget, or the smallest
/// budget would depend on the one that was tried.
constexpr size_t kMostPartBytes = size_t{4} << 20;
/// Parts are whole panels where they can be.
constexpr int64_t kPanelRows = 64;
/// The version in which Slice takes attributes, and the one in which Gemm takes any rank.
constexpr int64_t kSliceOpset = 9;
constexpr int64_t kGemmOpset = 29;

struct Part {
  int64_t begin;
  int64_t end;
  Value* weights;
};

/// Cuts a constant along its first axis. Empty if it is small enough, or cannot be cut in place.
std::vector<Part> parts_of(const Value* value, Patch& patch) {
  const WeightPtr& weight = value ? value->facts.constant : nullptr;
  const Bytes* elements = weight ? weight->raw_elements() : nullptr;
  if (!elements || elements->size() <= kMostPartBytes || weight->shape().size() < 2 ||
      weight->shape()[0] < 2)
    return {};
  const int64_t rows = weight->shape()[0];
  const size_t row_bytes = elements->size() / static_cast<size_t>(rows);
  const auto fitting = static_cast<int64_t>(std::max<size_t>(kMostPartBytes / row_bytes, 1));
  const int64_t unit = fitting >= kPanelRows ? kPanelRows : 1;
  const int64_t step = round_up(ceil_divide(rows, ceil_divide(rows, fitting / unit * unit)), unit);
  std::vector<Part> parts;
  for (int64_t begin = 0; begin < rows; begin += step) {
    const int64_t end = std::min(begin + step, rows);
    Shape shape = weight->shape();
    shape[0] = end - begin;
    const std::string_view bytes = elements->view().substr(
        static_cast<size_t>(begin) * row_bytes, static_cast<size_t>(end - begin) * row_bytes);
    parts.push_back(
        {begin, end, patch.constant(Weight::of(weight->type(), shape, elements->slice(bytes)))});
  }
  return parts;
}

/// The part's range of the last axis.
Value* slice(Patch& patch, Value* value, const Part& part) {
  const Attributes range = {
      {"starts", Shape{part.begin}}, {"ends", Shape{part.end}}, {"axes", Shape{-1}}};
  return patch.add({.op_type = "Slice", .attributes = range, .opset = kSliceOpset}, {value});
}

/// For weights whose first axis is the result's `axis`: each part gives a part of the result.
bool join_results(Patch& patch, const std::vector<Part>& parts, const Operation& layer, Value* data,
                  Value* bias, int64_t axis) {
  std::vector<Value*> results;
  for (const Part& part : parts)
    results.push_back(
        patch.add(layer, {data, part.weights, bias ? slice(patch, bias, part) : nullptr}));
  return patch.replace_with(patch.add(
      {.op_type = "Concat", .attributes = {{"axis", axis}}, .opset = kGemmOpset}, results));
}

/// For weights whose first axis is summed over: each part adds to the result.
bool add_results(Patch& patch, const std::vector<Part>& parts, const Node& layer) {
  Value* sum = nullptr;
  for (const Part& part : parts) {
    std::vector<Value*> inputs = {slice(patch, layer.input(0), part), part.weights};
    if (!sum && layer.input(2)) inputs.push_back(layer.input(2));
    Value* term = patch.add(layer, inputs);
    sum = sum ? patch.add({.op_type = "Add"}, {term, sum}) : term;
  }
  return patch.replace_with(sum);
}

/// Whether the size of the value's last axis is known to be this.
bool ends_with(const Value* value, int64_t size) {
  return value->facts.dims && !value->facts.dims->empty() && value->facts.dims->back() == size;
}

bool divide_layer(const Node& node, Patch& patch) {
  if (!(node.is("MatMul") || node.is("Gemm") || node.is("Conv")) ||
      node.attributes.flag("transA") || node.attributes.integer("group", 1) != 1) {
    return false;
  }
  const Value* weights = node.input(1);
  const Node* transpose = node.is("MatMul") ? match::producer(weights, "Transpose") : nullptr;
  if (transpose && weights->facts.has_rank(2) &&
      ops::permutation_of(transpose->attributes, 2) == Shape{1, 0})
    weights = transpose->input(0);
  if (!node.is("Conv") && !weights->facts.has_rank(2)) return false;
  const std::vector<Part> parts = parts_of(weights, patch);
  if (parts.empty()) return false;

  Value* const data = node.input(0);
  Value* const bias = node.input(2);
  if (weights != node.input(1)) {
    const Operation gemm{
        .op_type = "Gemm", .attributes = {{"transB", int64_t{1}}}, .opset = kGemmOpset};
    return join_results(patch, parts, gemm, data, nullptr, -1);
  }
  if (!node.is("Conv") && !node.attributes.flag("transB"))
    return ends_with(data, parts.back().end) && add_results(patch, parts, node);
  return (!bias || ends_with(bias, parts.back().end)) &&
         join_results(patch, parts, node, data, bias, node.is("Conv") ? 1 : -1);
}

}  // namespace

void divide_weights(Graph& graph) {
  constexpr std::array kRules = {divide_layer};
  rewrite(graph, kRules);
}

}  // namespace kerf
