#pragma once

#include <filesystem>
#include <new>
#include <type_traits>

#include "base/fail.h"
#include "base/stop.h"

namespace kerf {

/// Runs `work`, and turns whatever the standard library throws into an Error. Work that was stopped
/// says so, and gives no result, even if a layer below has caught that Error.
template <typename Work>
auto guarded(const Work& work) {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      Stop::rethrow();
    } else {
      auto result = work();
      Stop::rethrow();
      return result;
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Cancelled) Stop::rethrow();
    throw;
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::OutOfMemory, "out of memory; use smaller inputs or free some memory");
  } catch (const std::length_error&) {
    fail(ErrorCode::OutOfMemory, "out of memory; use smaller inputs or free some memory");
  } catch (const std::filesystem::filesystem_error& error) {
    fail(ErrorCode::File, "{}: {}", quote(error.path1().string()), error.code().message());
  } catch (const std::exception& error) {
    fail(ErrorCode::Internal, "Kerf failed unexpectedly with {}; please report this",
         quote(error.what()));
  }
}

}  // namespace kerf
