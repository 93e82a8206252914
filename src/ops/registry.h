#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "graph/graph.h"
#include "ops/operator.h"

namespace kerf {

/// The operators that Kerf implements, by name.
class Registry {
 public:
  using Factory = std::function<OperatorPtr(const Node&)>;

  static const Registry& builtin();

  void add(std::string_view op_type, Factory factory, std::string_view domain = "");

  /// Adds a class whose constructor takes the node, and then `arguments`.
  template <typename Class, typename... Arguments>
  void add(std::string_view op_type, Arguments... arguments) {
    add(op_type, Factory([=](const Node& node) -> OperatorPtr {
          return std::make_shared<Class>(node, arguments...);
        }));
  }

  /// Null if there is none.
  const Factory* find(const Operation& operation) const;

 private:
  std::map<std::pair<std::string, std::string>, Factory> factories_;
};

}  // namespace kerf
