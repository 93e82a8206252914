#pragma once

#include <filesystem>
#include <string>

namespace kerf {

/// The path of a file that `referrer` names relative to its own folder.
///
/// Throws if the name leads outside that folder, by being absolute, by "..", or through a symbolic
/// link. If `referrer` is itself a link, its target's folder counts as inside too: that is how
/// Hugging Face's cache stores files.
std::filesystem::path path_beside(const std::filesystem::path& referrer, const std::string& name);

/// Whether both paths lead to one file that exists.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace kerf
