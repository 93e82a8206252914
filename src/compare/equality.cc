#include "compare/equality.h"

#include <algorithm>
#include <bit>

#include "compare/weight_blocks.h"

namespace kerf {
namespace {

bool is_same(int64_t a, int64_t b) { return a == b; }
bool is_same(float a, float b) { return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b); }
bool is_same(const std::string& a, const std::string& b) { return a == b; }
bool is_same(const GraphPtr& a, const GraphPtr& b) { return a == b || same_graph(*a, *b); }

bool is_same(const WeightPtr& a, const WeightPtr& b) {
  return a == b || (a && b && same_elements(*a, *b));
}

bool is_same(const OpaqueAttribute& a, const OpaqueAttribute& b) {
  return a.onnx_type == b.onnx_type && a.reference == b.reference;
}

template <typename Item>
bool is_same(const std::vector<Item>& a, const std::vector<Item>& b) {
  return std::ranges::equal(a, b, [](const Item& x, const Item& y) { return is_same(x, y); });
}

bool same_attribute(const Attribute& a, const Attribute& b) {
  return a.name == b.name && a.other_fields == b.other_fields && same_value(a.value, b.value);
}

bool same_tensors(std::span<Value* const> a, std::span<Value* const> b) {
  return std::ranges::equal(a, b, [](const Value* x, const Value* y) {
    return x && y ? x->name() == y->name() && is_same(x->initializer, y->initializer) : x == y;
  });
}

}  // namespace

bool same_elements(const Weight& a, const Weight& b) {
  if (a.type() != b.type() || a.shape() != b.shape()) return false;
  return a.identity() == b.identity() || all_blocks(a, b, [](const Tensor& x, const Tensor& y) {
           return count_changed(x, y) == 0;
         });
}

bool same_value(const AttributeContents& a, const AttributeContents& b) {
  return a.index() == b.index() &&
         std::visit([&]<typename T>(const T& value) { return is_same(value, std::get<T>(b)); }, a);
}

bool same_operation(const Operation& a, const Operation& b) {
  return a.op_type == b.op_type && a.domain == b.domain && a.opset == b.opset &&
         std::ranges::equal(a.attributes, b.attributes, same_attribute);
}

bool same_graph(const Graph& a, const Graph& b) {
  return same_tensors(a.inputs(), b.inputs()) && same_tensors(a.outputs(), b.outputs()) &&
         std::ranges::equal(a.nodes(), b.nodes(), [](const Node& x, const Node& y) {
           return same_operation(x, y) && same_tensors(x.operands(), y.operands()) &&
                  same_tensors(x.outputs(), y.outputs());
         });
}

}  // namespace kerf
