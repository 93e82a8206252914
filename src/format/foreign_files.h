#pragma once

#include <optional>
#include <string_view>

namespace kerf {

/// If `contents` is one of the things that people mistake for a model, says which and what to do.
std::optional<std::string_view> explain_foreign_file(std::string_view contents);

}  // namespace kerf
