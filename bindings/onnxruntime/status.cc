#include "status.h"

#include <cstdlib>
#include <new>

#include "kerf/text.h"
#include "slots.h"

namespace kerf::drop_in {
namespace {

constinit OrtStatus out_of_memory{ORT_FAIL,
                                  "out of memory; use smaller inputs or free some memory"};

OrtErrorCode abi_code(ErrorCode code) {
  switch (code) {
    case ErrorCode::File: return ORT_NO_SUCHFILE;
    case ErrorCode::InvalidModel: return ORT_INVALID_GRAPH;
    case ErrorCode::InvalidInput:
    case ErrorCode::InvalidArgument: return ORT_INVALID_ARGUMENT;
    case ErrorCode::Unsupported: return ORT_NOT_IMPLEMENTED;
    default: return ORT_FAIL;
  }
}

}  // namespace

OrtStatus* new_status(OrtErrorCode code, std::string_view message) noexcept {
  void* memory = std::calloc(sizeof(OrtStatus) + message.size() + 1, 1);
  if (!memory) return &out_of_memory;
  char* text = static_cast<char*>(memory) + sizeof(OrtStatus);
  message.copy(text, message.size());
  return new (memory) OrtStatus{code, text, true};
}

void release_status(OrtStatus* status) noexcept {
  if (status && status->is_allocated) std::free(status);
}

OrtStatus* status_of_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return new_status(abi_code(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  } catch (const std::length_error&) {
    return &out_of_memory;
  } catch (const std::exception& error) {
    return new_status(ORT_RUNTIME_EXCEPTION, error.what());
  } catch (...) {
    return new_status(ORT_RUNTIME_EXCEPTION, "a callback threw something that is no exception");
  }
}

void reject(const std::string& message) { throw Error(ErrorCode::InvalidArgument, message); }

void reject_null(size_t position) {
  reject("argument " + std::to_string(position + 1) + " is a null pointer, but the call needs it");
}

std::string in_quotes(std::string_view name) { return "'" + printable(name) + "'"; }

void add_statuses(OrtApi& api) {
  api.CreateStatus = [](OrtErrorCode code, const char* message) noexcept {
    return new_status(code, message ? message : "");
  };
  api.GetErrorCode = [](const OrtStatus* status) noexcept {
    return status ? status->code : ORT_OK;
  };
  api.GetErrorMessage = [](const OrtStatus* status) noexcept {
    return status ? status->message : "";
  };
  api.ReleaseStatus = release_status;
}

}  // namespace kerf::drop_in
