#pragma once

#include "providers/onnxruntime/library.h"

namespace kerf::onnxruntime {

/// One of ONNX Runtime's providers, with the user's options for it. Its C API has three ways to
/// append one, and this knows which each needs.
class Backend {
 public:
  /// Takes all the options that are left, or for a provider that has a fixed few, those.
  Backend(const Library& library, ProviderSettings& settings);

  /// Whether it is as good with open sizes. Most accelerators compile for fixed ones.
  bool takes_open_sizes() const { return stem_ == "CPU" || stem_ == "CUDA" || stem_ == "ROCM"; }

  /// Throws Unsupported if the library refuses the provider or its options.
  void append_to(OrtSessionOptions& options) const;

 private:
  /// Through a structure of options, which `update` fills from keys and values.
  template <typename Structure, typename Update, typename Append>
  void append_with(OrtStatus* (*create)(Structure**), Update update, Append append,
                   void (*release)(Structure*), OrtSessionOptions& options) const;

  const Library& library_;
  /// Its name without "ExecutionProvider".
  std::string stem_;
  /// The exported function that appends it, if that is the way, and that function's argument.
  OrtStatus* (*exported_)(OrtSessionOptions*, uint32_t) = nullptr;
  uint32_t argument_ = 0;
  std::map<std::string, std::string> options_;
  std::vector<const char*> keys_;
  std::vector<const char*> values_;
};

}  // namespace kerf::onnxruntime
