#pragma once

#include <span>
#include <string>
#include <vector>

namespace kerf {

/// What to give dlopen(), in turn, to find a library that has one of these file names.
///
/// Paths come first, since a bare name stands for whatever of that name is loaded already. None
/// leads into the working folder, as an empty entry of a search path would.
std::vector<std::string> installed_libraries(std::span<const std::string> names);

/// Loads a library for good, or returns null and leaves the cause to dlerror(). If the process
/// exports the symbol `rival`, it has another library with the same exports, and this one is bound
/// to its own first.
void* open_library(const std::string& path, const char* rival);

}  // namespace kerf
