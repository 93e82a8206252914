#pragma once

#include <span>
#include <string>
#include <vector>

namespace kerf {

/// What to give open_library(), in turn, to find a library that has one of these file names.
///
/// Paths come first, since a bare name stands for whatever of that name is loaded already. None
/// leads into the working folder, as an empty entry of a search path would.
std::vector<std::string> installed_libraries(std::span<const std::string> names);

/// Loads a library for good, or returns null and leaves the cause to loading_fault(). If the
/// process exports the symbol `rival`, it has another library with the same exports, and this one
/// is bound to its own first.
void* open_library(const std::string& path, const char* rival = nullptr);

/// Why this thread's last open_library() has failed, as printable text.
std::string loading_fault();

/// Null if the library has no such symbol.
void* find_symbol(void* library, const char* name);

}  // namespace kerf
