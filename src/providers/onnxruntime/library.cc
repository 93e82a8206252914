#include "providers/onnxruntime/library.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/fail.h"
#include "base/installed_library.h"
#include "base/parse_number.h"
#include "base/text.h"

namespace kerf::onnxruntime {
namespace {

/// The first that takes a model's weights from memory.
constexpr int kOldestRelease = 12;
constexpr const char* kDropInMarker = "KerfIsDropIn";
constexpr const char* kLibraryVariable = "KERF_ONNXRUNTIME_LIBRARY";
/// The wheel's `kerf` command sets it, where a Python session gives the option python_library.
constexpr const char* kPackageVariable = "KERF_PYTHON_ONNXRUNTIME";

}  // namespace

Library::Library(ProviderSettings& settings) {
  // Newer releases report their start before any call can stop them.
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  find(settings);
  OrtEnv* environment = nullptr;
  check(api_->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "kerf", &environment));
  environment_ = {environment, api_->ReleaseEnv};
  check(api_->DisableTelemetryEvents(environment));
  OrtMemoryInfo* memory = nullptr;
  check(api_->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
  memory_ = {memory, api_->ReleaseMemoryInfo};
}

void Library::find(ProviderSettings& settings) {
  const char* offered = std::getenv(kPackageVariable);
  const std::string in_package = settings.take("python_library").value_or(offered ? offered : "");
  const char* variable = std::getenv(kLibraryVariable);
  bool has_met_drop_in = false;
  // No other library stands in for a real one that the user has named.
  for (const std::string& named :
       {settings.take("library").value_or(""), std::string(variable ? variable : "")}) {
    if (named.empty()) continue;
    if (load(named.starts_with('/') ? named : "./" + named, settings.backend)) return;
    has_met_drop_in = true;
  }

  const std::array<std::string, 3> names = {"libonnxruntime.so.1", "libonnxruntime.so",
                                            "libonnxruntime.dylib"};
  std::vector<std::string> paths = installed_libraries(names);
  if (!in_package.empty()) paths.insert(paths.begin(), in_package);
  std::string fault;
  for (const std::string& path : paths) {
    try {
      if (load(path, settings.backend)) return;
      has_met_drop_in = true;
    } catch (const Error& error) {
      const bool exists = handle_ || path.starts_with('/');
      if (exists && fault.empty()) fault = error.what();
    }
  }
  if (!fault.empty()) fail(ErrorCode::Unsupported, "{}", fault);
  fail(ErrorCode::Unsupported,
       "it needs ONNX Runtime's library, and {} found; install that, or give its path in the "
       "option 'library' or in {}",
       has_met_drop_in ? "only Kerf's drop-in was" : "none was", kLibraryVariable);
}

bool Library::load(const std::string& path, const std::string& backend) {
  const auto refuse = [&](const std::string& fault) {
    fail(ErrorCode::Unsupported,
         "{} {}; give another ONNX Runtime in the option 'library' or in {}", quote(path), fault,
         kLibraryVariable);
  };
  handle_ = open_library(path, kDropInMarker);
  if (!handle_) refuse("cannot be loaded: " + loading_fault());
  if (symbol(kDropInMarker)) return false;
  const auto entry = reinterpret_cast<decltype(&OrtGetApiBase)>(symbol("OrtGetApiBase"));
  if (!entry) refuse("is another library");
  base_ = entry();
  const std::string_view version = base_->GetVersionString();
  const std::vector<std::string_view> numbers = split_text(version, '.');
  if (numbers.size() < 2 || !parse_number(numbers[1], release_) || release_ < kOldestRelease)
    refuse(fmt::format("is version {}, and not 1.{} or newer", quote(version), kOldestRelease));
  api_ = &api_of(kOldestRelease);
  const std::vector<std::string> names = providers();
  if (std::ranges::find(names, backend) == names.end())
    refuse(fmt::format("has no {}, but {}", quote(backend), quote_list(names)));
  return true;
}

std::vector<std::string> Library::providers() const {
  char** list = nullptr;
  int count = 0;
  check(api_->GetAvailableProviders(&list, &count));
  std::vector<std::string> names(list, list + count);
  check(api_->ReleaseAvailableProviders(list, count));
  return names;
}

const OrtApi& Library::api_of(int release) const {
  const OrtApi* api = release <= release_ ? base_->GetApi(release) : nullptr;
  if (!api) fail(ErrorCode::Unsupported, "it needs ONNX Runtime 1.{} or newer", release);
  return *api;
}

void* Library::symbol(const std::string& name) const { return find_symbol(handle_, name.c_str()); }

void Library::check(OrtStatus* status, ErrorCode code) const {
  if (!status) return;
  const Owned<OrtStatus> failure(status, api_->ReleaseStatus);
  fail(code, "ONNX Runtime says: {}", printable(api_->GetErrorMessage(status)));
}

Owned<OrtSessionOptions> Library::session_options(size_t threads) const {
  OrtSessionOptions* options = nullptr;
  check(api_->CreateSessionOptions(&options));
  Owned<OrtSessionOptions> owned(options, api_->ReleaseSessionOptions);
  check(api_->SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_FATAL));
  check(api_->SetIntraOpNumThreads(options, static_cast<int>(threads)));
  check(api_->AddSessionConfigEntry(options, "session.force_spinning_stop", "1"));
  // On x86 without VNNI, its faster integer sums saturate.
  check(api_->AddSessionConfigEntry(options, "session.x64quantprecision", "1"));
  // A result whose shape is not the one that Kerf has planned for is then refused before a run.
  check(api_->AddSessionConfigEntry(options, "session.strict_shape_type_inference", "1"));
  return owned;
}

Owned<OrtSession> Library::open_session(std::string_view model,
                                        const OrtSessionOptions& options) const {
  OrtSession* session = nullptr;
  check(api_->CreateSessionFromArray(environment_.get(), model.data(), model.size(), &options,
                                     &session));
  return {session, api_->ReleaseSession};
}

Owned<OrtValue> Library::borrow(const Tensor& tensor) const {
  const Shape& shape = tensor.shape();
  OrtValue* value = nullptr;
  check(api_->CreateTensorWithDataAsOrtValue(
      memory_.get(), const_cast<void*>(tensor.data()), tensor.byte_size(), shape.data(),
      shape.size(), static_cast<ONNXTensorElementDataType>(tensor.type()), &value));
  return {value, api_->ReleaseValue};
}

}  // namespace kerf::onnxruntime
