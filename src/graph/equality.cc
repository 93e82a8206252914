#include "graph/equality.h"

#include <algorithm>
#include <cstring>

namespace kerf {
namespace {

template <typename T>
bool same_value(const T& a, const T& b) {
  return a == b;
}

bool same_value(const OpaqueAttribute& a, const OpaqueAttribute& b) {
  return a.onnx_type == b.onnx_type && a.reference == b.reference;
}

bool same_value(const WeightPtr& a, const WeightPtr& b) {
  return a == b || (a && b && same_elements(*a, *b));
}

bool same_value(const GraphPtr& a, const GraphPtr& b) { return a == b || same_graph(*a, *b); }

bool same_value(const std::vector<WeightPtr>& a, const std::vector<WeightPtr>& b) {
  return std::ranges::equal(
      a, b, [](const WeightPtr& x, const WeightPtr& y) { return same_value(x, y); });
}

bool same_attribute(const Attribute& a, const Attribute& b) {
  return a.name == b.name && a.other_fields == b.other_fields &&
         a.value.index() == b.value.index() &&
         std::visit(
             [&]<typename T>(const T& value) { return same_value(value, std::get<T>(b.value)); },
             a.value);
}

bool same_tensors(std::span<Value* const> a, std::span<Value* const> b) {
  return std::ranges::equal(a, b, [](const Value* x, const Value* y) {
    return x && y ? x->name() == y->name() && same_value(x->initializer, y->initializer) : x == y;
  });
}

}  // namespace

bool same_elements(const Weight& a, const Weight& b) {
  if (a.type() != b.type() || a.shape() != b.shape()) return false;
  if (a.identity() == b.identity() || a.size() == 0) return true;
  const Tensor first = a.unaligned_values();
  const Tensor second = b.unaligned_values();
  const bool is_same =
      a.type() == ElementType::String
          ? std::ranges::equal(first.values<std::string_view>(), second.values<std::string_view>())
          : std::memcmp(first.data(), second.data(), first.byte_size()) == 0;
  a.release_pages();
  b.release_pages();
  return is_same;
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
