#pragma once

#include <onnxruntime_c_api.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kerf/error.h"
#include "providers/provider_settings.h"

namespace kerf::onnxruntime {

/// An object of the library's, with the call that releases it.
template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// A real ONNX Runtime that has the provider `settings.backend`. It is never unloaded.
class Library {
 public:
  /// Takes the options that say where it is. Throws Unsupported if there is none.
  explicit Library(ProviderSettings& settings);

  const OrtApi* operator->() const { return api_; }
  /// The table, for calls that came with release 1.`release`. Throws if the library is older.
  const OrtApi& api_of(int release) const;
  int release() const { return release_; }
  /// Null if it exports none of this name.
  void* symbol(const std::string& name) const;

  /// Consumes a call's status. If that is a failure, throws it with this code.
  void check(OrtStatus* status, ErrorCode code = ErrorCode::Unsupported) const;

  /// Options with which a session is quiet, and leaves the cores alone between its runs.
  Owned<OrtSessionOptions> session_options(size_t threads) const;
  Owned<OrtSession> open_session(std::string_view model, const OrtSessionOptions& options) const;

  /// A view of the elements, which must outlive it.
  Owned<OrtValue> borrow(const Tensor& tensor) const;

 private:
  /// False if the file is Kerf's drop-in. Throws if it is of no use for another reason.
  bool load(const std::string& path, const std::string& backend);
  void find(ProviderSettings& settings);
  std::vector<std::string> providers() const;

  void* handle_ = nullptr;
  const OrtApiBase* base_ = nullptr;
  const OrtApi* api_ = nullptr;
  int release_ = 0;
  Owned<OrtEnv> environment_{nullptr, nullptr};
  Owned<OrtMemoryInfo> memory_{nullptr, nullptr};
};

}  // namespace kerf::onnxruntime
