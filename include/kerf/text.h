#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kerf/export.h"
#include "kerf/tensor.h"

namespace kerf {

/// The library's version, such as "0.1.0".
KERF_API std::string_view version();

/// `text` as valid UTF-8 that cannot steer a terminal: other bytes are written as \xNN.
KERF_API std::string printable(std::string_view text);

/// Reads "1x3x640x640", "1,3,640,640" or "[1, 3, 640, 640]".
KERF_API Shape parse_shape(std::string_view text);

/// Writes "[1, 3, 640, 640]".
KERF_API std::string format_shape(const Shape& shape);

}  // namespace kerf
