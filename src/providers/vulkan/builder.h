#pragma once

#include <map>
#include <set>
#include <span>

#include "graph/graph.h"
#include "providers/vulkan/view.h"
#include "providers/vulkan/work.h"

namespace kerf::vulkan {

/// The most steps that one invocation may loop for. Far longer ones would trip a GPU's watchdog,
/// and lavapipe silently ends a shader's loops after 65,535 steps in all.
inline constexpr int64_t kLongestLoop = 1 << 14;

/// A function of one number, by its code in shaders/interface.h.
struct Function {
  int code = kIdentity;
  float alpha = 0;
  float beta = 0;
};

/// Collects the work of a piece while its nodes are lowered in their order, and knows where each
/// value lies. Whatever is too large for the device throws Unsupported.
class Builder {
 public:
  explicit Builder(size_t largest_binding) : largest_binding_(largest_binding) {}

  /// Whether the value is a constant, or has been computed.
  bool has(const Value* value) const { return value->facts.constant || views_.contains(value); }
  View view_of(const Value* value);
  /// Says that the value has been computed, and lies there.
  void bind(const Value* value, const View& view);

  View allocate(const Shape& shape, const Shape& order);
  /// A place for the value, which is bound to it. That is its part of a Concat's result where
  /// possible, so it may have gaps and another order, but the order's last axis has the stride 1.
  View allocate_for(const Value* value, const Shape& order);

  /// `fill` writes it in row-major order. It is not called if the device has that identity.
  View constant(const std::string& identity, const Shape& shape, std::function<void(float*)> fill);
  View constant(const WeightPtr& weight);
  View scalar(float number);

  /// Notes that another node's shader does this one's work.
  void absorb(const Node& node) { absorbed_.insert(&node); }
  bool has_absorbed(const Node& node) const { return absorbed_.contains(&node); }

  /// The first view is the result, and at least one source follows.
  void add(Dispatch dispatch, std::span<const View> views);

  Work work;

 private:
  size_t add_block(const Shape& shape);
  View reserve(const Value* value, const Shape& order, int depth);

  size_t largest_binding_;
  std::map<const Value*, View> views_;
  /// The places of values, perhaps before they are computed.
  std::map<const Value*, View> reserved_;
  /// The blocks of constants, by identity.
  std::map<std::string, size_t> constants_;
  std::set<const Node*> absorbed_;
};

Shape shape_of(const Value* value);

/// The axis that a node's attribute `axis` gives among those of its first input.
size_t axis_of(const Node& node, int64_t fallback);

}  // namespace kerf::vulkan
