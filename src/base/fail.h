#pragma once

#include <fmt/core.h>

#include <new>
#include <string>
#include <string_view>

#include "kerf/error.h"

namespace kerf {

[[noreturn]] void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments);

/// Throws an Error. Names that come from a model or a user go through quote().
template <typename... Arguments>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Arguments...> format,
                       Arguments&&... arguments) {
  throw_error(code, format, fmt::make_format_args(arguments...));
}

/// `name` in quotes, made printable.
std::string quote(std::string_view name);

/// Runs `work`; an Error that leaves it gets `place()` in front. A failed allocation becomes one.
template <typename Place, typename Work>
decltype(auto) with_context(const Place& place, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw error.within(place());
  } catch (const std::bad_alloc&) {
    throw Error(ErrorCode::OutOfMemory, "out of memory").within(place());
  } catch (const std::length_error&) {
    throw Error(ErrorCode::OutOfMemory, "out of memory").within(place());
  }
}

}  // namespace kerf
