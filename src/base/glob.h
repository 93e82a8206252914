#pragma once

#include <string_view>

namespace kerf {

/// Whether the whole text fits a pattern, in which `*` stands for any characters, slashes included,
/// and `?` for one. Brackets are plain, since names of tensors often have them.
bool matches_glob(std::string_view pattern, std::string_view text);

/// Whether the text has a `*` or a `?`.
bool is_glob(std::string_view text);

}  // namespace kerf
