#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/mutex.h"
#include "graph/graph.h"
#include "ops/composer.h"
#include "ops/operator.h"
#include "ops/schema.h"

namespace kerf {

/// The domains beside the default one.
inline constexpr std::string_view kMachineLearningDomain = "ai.onnx.ml";
inline constexpr std::string_view kMicrosoftDomain = "com.microsoft";

/// Names an operator. One that the ONNX standard lacks has no schema, so it says here how many
/// inputs it takes, and itself checks their types and sets those of its outputs.
struct OperatorName {
  OperatorName(const char* name) : op_type(name) {}
  OperatorName(std::string_view name) : op_type(name) {}
  OperatorName(std::string_view in_domain, std::string_view name)
      : domain(in_domain), op_type(name) {}
  OperatorName(std::string_view in_domain, std::string_view name, size_t required, size_t most)
      : domain(in_domain),
        op_type(name),
        has_schema(false),
        required_inputs(required),
        most_inputs(most) {}

  std::string domain;
  std::string op_type;
  bool has_schema = true;
  size_t required_inputs = 0;
  size_t most_inputs = 0;
};

/// The operators that Kerf implements, and those that the user adds. Thread-safe.
class Registry {
 public:
  using Factory = std::function<OperatorPtr(const Node&)>;

  /// It has either a factory or a composition.
  struct Entry {
    OperatorName name;
    Factory factory = nullptr;
    Composition composition = nullptr;

    /// Throws if the node's inputs, outputs or attributes do not suit. Returns its schema, if any.
    const Schema* check(const Node& node) const;
  };

  static Registry& global();

  /// The node that the factory gets has its inputs' facts, as far as they are known before a run.
  void add(const OperatorName& name, Factory factory);

  /// Adds a class whose constructor takes the node, and then `arguments`.
  template <typename Class, typename... Arguments>
  void add(const OperatorName& name, Arguments... arguments) {
    add(name, Factory([=](const Node& node) -> OperatorPtr {
          return std::make_shared<Class>(node, arguments...);
        }));
  }

  void add_composite(const OperatorName& name, Composition composition);

  /// Null if there is none, or none yet in the operation's opset.
  std::shared_ptr<const Entry> find(const Operation& operation) const;

  /// Sorted by domain, and then by name.
  std::vector<OperatorName> names() const;

 private:
  void insert(Entry entry);

  mutable Mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const Entry>> entries_;
};

}  // namespace kerf
