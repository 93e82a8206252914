#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/weight.h"

namespace kerf {

class Graph;
using GraphPtr = std::shared_ptr<const Graph>;

/// Fields of a protobuf message that the graph does not model, still encoded, so that saving loses
/// nothing: documentation, annotations, and whatever newer versions of ONNX add.
using OtherFields = std::string;

/// An attribute whose value stays among the other fields, since no operator reads it there.
struct OpaqueAttribute {
  int32_t onnx_type = 0;
  /// In a function, the name of the caller's attribute that gives the value.
  std::string reference = {};
};

struct Attribute {
  std::string name;
  std::variant<OpaqueAttribute, int64_t, float, std::string, WeightPtr, GraphPtr,
               std::vector<int64_t>, std::vector<float>, std::vector<std::string>,
               std::vector<WeightPtr>>
      value;
  OtherFields other_fields = {};
};

/// A node's attributes, in the order of its file.
class Attributes {
 public:
  Attributes() = default;
  Attributes(std::initializer_list<Attribute> attributes) : list_(attributes) {}

  void add(Attribute attribute) { list_.push_back(std::move(attribute)); }
  auto begin() const { return list_.begin(); }
  auto end() const { return list_.end(); }

  /// Null if there is none.
  const Attribute* lookup(std::string_view name) const;
  bool has(std::string_view name) const { return lookup(name) != nullptr; }

  /// The attribute's value, or nothing if the node lacks it. Throws if it is not a T.
  template <typename T>
  std::optional<T> find(std::string_view name) const {
    const Attribute* attribute = lookup(name);
    if (!attribute) return {};
    const T* value = std::get_if<T>(&attribute->value);
    if (!value) fail_on_kind(name);
    return *value;
  }

  /// Like find(), for an attribute that the node must have.
  template <typename T>
  T required(std::string_view name) const {
    std::optional<T> value = find<T>(name);
    if (!value) fail_on_absence(name);
    return *std::move(value);
  }

  int64_t integer(std::string_view name, int64_t fallback) const;
  bool flag(std::string_view name, bool fallback = false) const;
  float real(std::string_view name, float fallback) const;
  std::string text(std::string_view name, std::string_view fallback) const;
  /// Empty if absent.
  std::vector<int64_t> integers(std::string_view name) const;

  /// The value that `choices` pairs with a text attribute. The first choice is the default.
  template <typename T>
  T choice(std::string_view name,
           std::initializer_list<std::pair<std::string_view, T>> choices) const {
    const std::string given = text(name, choices.begin()->first);
    std::vector<std::string> allowed;
    for (const auto& [spelling, value] : choices) {
      if (spelling == given) return value;
      allowed.emplace_back(spelling);
    }
    fail_on_choice(name, given, allowed);
  }

 private:
  [[noreturn]] static void fail_on_kind(std::string_view name);
  [[noreturn]] static void fail_on_absence(std::string_view name);
  [[noreturn]] static void fail_on_choice(std::string_view name, std::string_view given,
                                          const std::vector<std::string>& allowed);

  std::vector<Attribute> list_;
};

}  // namespace kerf
