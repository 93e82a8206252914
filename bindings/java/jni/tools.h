#pragma once

#include <string>
#include <vector>

#include "c/options.h"

namespace kerf::jni {

/// Uses the tool that has this name in OrtEnvironment on the files at `path`. Those that write
/// files do so at `output`. Returns a Message, whose form the tool's class of reports knows.
std::string use_tool(const std::string& name, const std::string& path, const std::string& output,
                     const std::vector<c::Option>& options);

}  // namespace kerf::jni
