#pragma once

#include <string_view>

#include "format/message.h"
#include "graph/graph.h"

namespace kerf {

/// Reads a ValueInfoProto. A sparse or opaque value has the type Undefined.
Declaration read_value_info(std::string_view message);

/// Whether a tensor was declared with a size below 0, which is read as an open one.
bool has_negative_size(const Declaration& declaration);

/// Declares another type or shape, of a tensor or a sequence of tensors: no map or optional is
/// written. The declaration's documentation and metadata stay.
void set_declared(Value& value, TensorInfo info);

/// Drops the second declarations of values, which are kept as read, and would go stale.
void drop_repeated_declarations(Graph& graph);

/// Writes a value's declaration, or what is known of it if it has none.
Message write_value_info(const Value& value);

}  // namespace kerf
