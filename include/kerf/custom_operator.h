#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "kerf/export.h"
#include "kerf/tensor.h"
#include "kerf/tensor_info.h"

namespace kerf {

/// What a node's attribute may hold, but for a graph.
using AttributeValue = std::variant<int64_t, float, std::string, Tensor, std::vector<int64_t>,
                                    std::vector<float>, std::vector<std::string>>;
using AttributeMap = std::map<std::string, AttributeValue>;

/// An operator of the user's own. In both functions an omitted input has the type Undefined, and an
/// exception becomes an Error that names the node. Several threads may call them at once.
struct CustomOperator {
  std::string domain;
  std::string name;

  /// The outputs' types and shapes. An open axis of an input has a name, which an output's axis may
  /// repeat to say that it has the same size. An axis or a shape that depends on the data stays
  /// open.
  std::function<std::vector<TensorInfo>(const std::vector<TensorInfo>& inputs,
                                        const AttributeMap& attributes)>
      infer;

  /// The outputs, which must be as `infer` says.
  std::function<std::vector<Tensor>(const std::vector<Tensor>& inputs,
                                    const AttributeMap& attributes)>
      compute;
};

/// Adds an operator for the sessions that this process creates from now on. It may replace one that
/// was added before, but not one of Kerf's.
KERF_API void register_operator(CustomOperator custom);

/// The operators that sessions can run, by domain. The default domain is "".
KERF_API std::map<std::string, std::vector<std::string>> supported_operators();

}  // namespace kerf
