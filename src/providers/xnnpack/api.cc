#include "providers/xnnpack/api.h"

#include <array>

#include "base/fail.h"
#include "base/installed_library.h"
#include "base/stop.h"
#include "base/text.h"

namespace kerf::xnnpack {
namespace {

constexpr std::string_view kRemedy =
    "install Debian's libxnnpack0 of February 2022, or give its path in the option 'library'";

void* open_xnnpack_library(const std::string& named) {
  const std::array<std::string, 1> names = {"libXNNPACK.so.0"};
  const std::vector<std::string> paths =
      named.empty() ? installed_libraries(names)
                    : std::vector{named.starts_with('/') ? named : "./" + named};
  std::string fault = "no libXNNPACK.so.0 was found";
  for (const std::string& path : paths) {
    void* handle = open_library(path, "pthreadpool_create");
    // XNNPACK has no version, and changes its calls without notice. These two came shortly before
    // and shortly after the release that this is written for.
    if (handle && find_symbol(handle, "xnn_define_convert") &&
        !find_symbol(handle, "xnn_create_runtime_v3"))
      return handle;
    if (handle) {
      fault = quote(path) + " has another ABI";
    } else if (path != names[0]) {
      fault = loading_fault();
    }
  }
  fail(ErrorCode::Unsupported, "{}; {}", fault, kRemedy);
}

void* require_symbol(void* handle, const char* name) {
  void* symbol = find_symbol(handle, name);
  if (!symbol) fail(ErrorCode::Unsupported, "this XNNPACK has no {}; {}", name, kRemedy);
  return symbol;
}

}  // namespace

Api::Api(ProviderSettings& settings) : threads_(settings.threads) {
  void* handle = open_xnnpack_library(settings.take("library").value_or(""));
  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERF_FIND_FUNCTION(name) \
  name = reinterpret_cast<decltype(name)>(require_symbol(handle, #name));
  KERF_FOR_EACH_XNNPACK_FUNCTION(KERF_FIND_FUNCTION)
#undef KERF_FIND_FUNCTION
  parallelize_ = reinterpret_cast<decltype(parallelize_)>(
      require_symbol(handle, "pthreadpool_parallelize_1d"));
  if (xnn_initialize(nullptr) != xnn_status_success)
    fail(ErrorCode::Unsupported, "XNNPACK does not support this processor");
  if (threads_ > 1) pool_ = pthreadpool_create(threads_);
  rest();
}

Api::~Api() { pthreadpool_destroy(pool_); }

void Api::for_each(size_t count, FunctionRef<void(size_t)> task) const {
  // No cancellation may be thrown through the pool's frames.
  const Stop::Adopted unstoppable(nullptr);
  const auto call = [](void* context, size_t index) {
    (*static_cast<decltype(task)*>(context))(index);
  };
  parallelize_(pool_, call, &task, count, PTHREADPOOL_FLAG_DISABLE_DENORMALS);
}

void Api::rest() const {
  parallelize_(pool_, [](void*, size_t) {}, nullptr, threads_, PTHREADPOOL_FLAG_YIELD_WORKERS);
}

}  // namespace kerf::xnnpack
