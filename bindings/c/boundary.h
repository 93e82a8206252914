#pragma once

/// What every function of the C API does: check its arguments, and turn exceptions into statuses.

#include <span>
#include <string>
#include <string_view>

#include "kerf/c_api.h"
#include "kerf/error.h"

namespace kerf::c {

[[noreturn]] void refuse(const std::string& message);
[[noreturn]] void refuse_null(const char* name);

/// `text` in quotes, made printable.
std::string in_quotes(std::string_view text);

void set_last_error(const char* message) noexcept;

/// Records the exception that is being handled as the thread's last error.
KerfStatus status_of_exception() noexcept;

template <typename Work>
KerfStatus guard(const Work& work) noexcept {
  try {
    work();
    return KERF_OK;
  } catch (...) {
    return status_of_exception();
  }
}

template <typename T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) refuse_null(name);
  return *pointer;
}

std::string required_text(const char* text, const char* name);

template <typename T>
std::span<T> required_array(T* items, size_t count, const char* name) {
  if (items == nullptr && count > 0) refuse_null(name);
  return {items, count};
}

/// Like guard(), for work that gives a handle.
template <typename Handle, typename Work>
KerfStatus give(Handle** result, const Work& work) noexcept {
  return guard([&] {
    required(result, "the result") = nullptr;
    *result = work();
  });
}

void require_index(size_t index, size_t count, const char* plural);

template <typename List>
const auto& item_at(const List& list, size_t index, const char* plural) {
  require_index(index, list.size(), plural);
  return list[index];
}

/// Ends the call with KERF_BUFFER_TOO_SMALL unless there is room.
void require_capacity(size_t needed, size_t capacity, const char* unit);

void write_text(std::string_view text, KerfText* buffer);
void write_shape(std::span<const int64_t> sizes, int64_t* shape, size_t capacity, size_t* rank);

}  // namespace kerf::c
