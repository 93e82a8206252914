#pragma once

#include <cstddef>
#include <string_view>

#include "kerf/export.h"

namespace kerf {

/// Reads a number of bytes such as "64MB", "1.5g", "512 MiB" or "4096". As is usual for memory,
/// every unit is a power of 1024, however it is spelled. A part of a byte is dropped.
KERF_API size_t parse_size(std::string_view text);

}  // namespace kerf
