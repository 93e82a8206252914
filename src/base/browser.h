#pragma once

#include <filesystem>
#include <string_view>

namespace kerf {

/// Makes a new folder among the temporary files, which only this user can enter.
std::filesystem::path make_private_folder(std::string_view prefix);

/// Shows a file with the first program of $BROWSER that starts, or else with the system's opener.
/// It does not wait for the browser to end. Throws if none starts.
void open_in_browser(const std::filesystem::path& file);

}  // namespace kerf
