#pragma once

#include <filesystem>

#include "base/trace.h"

namespace kerf {

/// Writes a JSON array in the Trace Event Format, which Perfetto and chrome://tracing open.
void write_chrome_trace(const Trace& trace, const std::filesystem::path& path);

}  // namespace kerf
