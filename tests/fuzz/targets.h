#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "kerf/error.h"

/// Each target gives some bytes to one of Kerf's readers. It may throw a kerf::Error that blames
/// them. Any other exception is a finding, and so is whatever a sanitizer reports.
namespace kerf::fuzz {

using Target = void (*)(std::string_view input);

/// A model is read, written, and read again.
void reader(std::string_view input);
/// A model is checked, inferred, and run with and without rewrites.
void engine(std::string_view input);
/// A model is optimized, converted, cut and compared.
void tools(std::string_view input);
void arrays(std::string_view input);
void pipeline(std::string_view input);
void cache(std::string_view input);
void encrypted(std::string_view input);

/// Null if there is none of this name.
Target find_target(std::string_view name);

void run(Target target, std::string_view input);

inline void require(bool holds, const std::string& promise) {
  if (!holds) throw std::logic_error("a promise is broken: " + promise);
}

/// Runs `work`, and returns whether Kerf accepted it.
template <typename Work>
bool attempt(const Work& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    require(error.code() != ErrorCode::Internal, error.what());
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the API makes it an Error.
  }
  return false;
}

/// A copy on the heap, where a sanitizer sees a read beyond its end.
Bytes exact_copy(std::string_view input);

/// An empty folder, which lasts until the process exits.
std::filesystem::path scratch_folder(std::string_view name);

}  // namespace kerf::fuzz
