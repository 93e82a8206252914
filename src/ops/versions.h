#pragma once

#include <cstdint>

namespace kerf {

/// The newest IR version that the schema table was made for.
int64_t newest_ir_version();

}  // namespace kerf
