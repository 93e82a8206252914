#include "boundary.h"

#include <algorithm>
#include <new>

#include "kerf/text.h"

namespace kerf::c {
namespace {

constexpr const char* kOutOfMemory = "out of memory; use smaller inputs or free some memory";

thread_local std::string error_storage;
thread_local const char* last_error = "";

struct BufferTooSmall : std::runtime_error {
  using std::runtime_error::runtime_error;
};

KerfStatus status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::File: return KERF_FILE_ERROR;
    case ErrorCode::InvalidModel: return KERF_INVALID_MODEL;
    case ErrorCode::InvalidInput: return KERF_INVALID_INPUT;
    case ErrorCode::InvalidArgument: return KERF_INVALID_ARGUMENT;
    case ErrorCode::Unsupported: return KERF_UNSUPPORTED;
    case ErrorCode::Mismatch: return KERF_MISMATCH;
    case ErrorCode::OutOfMemory: return KERF_OUT_OF_MEMORY;
    case ErrorCode::Cancelled: return KERF_CANCELLED;
    case ErrorCode::Internal: break;
  }
  return KERF_INTERNAL_ERROR;
}

KerfStatus record(KerfStatus status, const char* message) noexcept {
  set_last_error(message);
  return status;
}

}  // namespace

void refuse(const std::string& message) { throw Error(ErrorCode::InvalidArgument, message); }

void refuse_null(const char* name) { refuse(std::string(name) + " is NULL; give a valid pointer"); }

std::string in_quotes(std::string_view text) { return "'" + printable(text) + "'"; }

void set_last_error(const char* message) noexcept {
  try {
    error_storage = message;
    last_error = error_storage.c_str();
  } catch (const std::exception&) {
    last_error = kOutOfMemory;
  }
}

KerfStatus status_of_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return record(status_of(error.code()), error.what());
  } catch (const BufferTooSmall& error) {
    return record(KERF_BUFFER_TOO_SMALL, error.what());
  } catch (const std::bad_alloc&) {
    return record(KERF_OUT_OF_MEMORY, kOutOfMemory);
  } catch (const std::length_error&) {
    return record(KERF_OUT_OF_MEMORY, kOutOfMemory);
  } catch (const std::exception& error) {
    return record(KERF_INTERNAL_ERROR, error.what());
  } catch (...) {
    return record(KERF_INTERNAL_ERROR, "an exception of an unknown type was thrown");
  }
}

std::string required_text(const char* text, const char* name) { return &required(text, name); }

void require_index(size_t index, size_t count, const char* plural) {
  if (index < count) return;
  refuse("the index " + std::to_string(index) + " is too large: the number of " + plural + " is " +
         std::to_string(count));
}

void require_capacity(size_t needed, size_t capacity, const char* unit) {
  if (needed <= capacity) return;
  throw BufferTooSmall("the buffer has room for " + std::to_string(capacity) + " " + unit +
                       "; give it room for " + std::to_string(needed));
}

void write_text(std::string_view text, KerfText* buffer) {
  required(buffer, "the text").length = text.size();
  const std::span<char> room = required_array(buffer->data, buffer->capacity, "the text's data");
  if (!room.empty()) room[0] = '\0';
  require_capacity(text.size() + 1, room.size(), "bytes");
  *std::ranges::copy(text, room.begin()).out = '\0';
}

void write_shape(std::span<const int64_t> sizes, int64_t* shape, size_t capacity, size_t* rank) {
  required(rank, "the rank") = sizes.size();
  const std::span<int64_t> room = required_array(shape, capacity, "the shape");
  require_capacity(sizes.size(), room.size(), "axes");
  std::ranges::copy(sizes, room.begin());
}

}  // namespace kerf::c

uint32_t kerf_c_api_version() { return KERF_C_API_VERSION; }

// It is a view of a literal, so a zero ends it.
const char* kerf_version() { return &kerf::version().front(); }

const char* kerf_last_error() { return kerf::c::last_error; }
