#pragma once

#include <string_view>

#include "graph/model.h"

namespace kerf {

/// Reads a StringStringEntryProto, as of metadata or of a tensor's external data.
MetadataEntry read_entry(std::string_view message);

}  // namespace kerf
