#pragma once

#include "base/text.h"

namespace kerf {

/// format_bytes() for an exact count.
inline std::string format_size(size_t bytes) { return format_bytes(static_cast<double>(bytes)); }

}  // namespace kerf
