#pragma once

#include <filesystem>
#include <new>

#include "base/fail.h"

namespace kerf {

/// Runs `work`, and turns whatever the standard library throws into an Error.
template <typename Work>
decltype(auto) guarded(const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::OutOfMemory, "out of memory; use smaller inputs or free some memory");
  } catch (const std::filesystem::filesystem_error& error) {
    fail(ErrorCode::File, "{}: {}", quote(error.path1().string()), error.code().message());
  } catch (const std::exception& error) {
    fail(ErrorCode::Internal, "Kerf failed unexpectedly with {}; please report this",
         quote(error.what()));
  }
}

}  // namespace kerf
