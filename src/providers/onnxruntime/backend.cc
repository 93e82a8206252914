#include "providers/onnxruntime/backend.h"

#include <array>
#include <utility>

#include "base/fail.h"
#include "base/parse_number.h"
#include "base/text.h"

namespace kerf::onnxruntime {
namespace {

/// A provider that is appended by OrtSessionOptionsAppendExecutionProvider_STEM.
struct ExportedBackend {
  std::string_view stem;
  /// The options that are the bits of the argument, from the lowest on. Without any, the argument
  /// is the option `device_id`.
  std::string_view flags = {};
  /// The release from which the generic call serves it, with more options.
  int generic_since = INT32_MAX;
};

constexpr auto kExportedBackends = std::to_array<ExportedBackend>({
    {"ACL", "enable_fast_math"},
    {"ArmNN", "use_arena"},
    {"CoreML", "use_cpu_only enable_on_subgraph only_enable_device_with_ane", 21},
    {"MIGraphX", "", 23},
    {"Nnapi", "use_fp16 use_nchw cpu_disabled cpu_only"},
    {"Rknpu"},
    {"VSINPU"},
});

uint32_t take_argument(const ExportedBackend& backend, ProviderSettings& settings) {
  uint32_t argument = 0;
  const std::vector<std::string_view> flags = split_text(backend.flags, ' ');
  for (size_t bit = 0; bit < flags.size(); ++bit)
    argument |= static_cast<uint32_t>(settings.take_flag(std::string(flags[bit]))) << bit;
  const std::string device = flags.empty() ? settings.take("device_id").value_or("0") : "";
  if (flags.empty() && !parse_number(device, argument)) {
    fail(ErrorCode::InvalidArgument,
         "the option 'device_id' of the provider {} is {}; give a number", quote(settings.name),
         quote(device));
  }
  return argument;
}

/// Where the generic call does not spell a provider as its stem.
constexpr auto kGenericNames = std::to_array<std::pair<std::string_view, const char*>>({
    {"Azure", "AZURE"},
    {"Dml", "DML"},
    {"NvTensorRTRTX", "NvTensorRtRtx"},
    {"WebGpu", "WebGPU"},
    {"Xnnpack", "XNNPACK"},
});

}  // namespace

Backend::Backend(const Library& library, ProviderSettings& settings)
    : library_(library),
      stem_(settings.backend.substr(0, settings.backend.rfind("ExecutionProvider"))) {
  if (stem_ == "CPU") return;
  for (const ExportedBackend& backend : kExportedBackends) {
    if (backend.stem != stem_ || library.release() >= backend.generic_since) continue;
    const std::string name = "OrtSessionOptionsAppendExecutionProvider_" + stem_;
    exported_ = reinterpret_cast<decltype(exported_)>(library.symbol(name));
    if (!exported_) fail(ErrorCode::Unsupported, "this ONNX Runtime does not export {}", name);
    argument_ = take_argument(backend, settings);
    return;
  }
  options_.swap(settings.options);
  for (const auto& [key, value] : options_) {
    keys_.push_back(key.c_str());
    values_.push_back(value.c_str());
  }
}

template <typename Structure, typename Update, typename Append>
void Backend::append_with(OrtStatus* (*create)(Structure**), Update update, Append append,
                          void (*release)(Structure*), OrtSessionOptions& options) const {
  Structure* structure = nullptr;
  library_.check(create(&structure));
  OrtStatus* status = update(structure, keys_.data(), values_.data(), keys_.size());
  if (!status) status = append(&options, structure);
  release(structure);
  library_.check(status);
}

void Backend::append_to(OrtSessionOptions& options) const {
  if (stem_ == "CPU") return;
  if (exported_) return library_.check(exported_(&options, argument_));
  if (stem_ == "CUDA") {
    return append_with(library_->CreateCUDAProviderOptions, library_->UpdateCUDAProviderOptions,
                       library_->SessionOptionsAppendExecutionProvider_CUDA_V2,
                       library_->ReleaseCUDAProviderOptions, options);
  }
  if (stem_ == "Tensorrt") {
    return append_with(library_->CreateTensorRTProviderOptions,
                       library_->UpdateTensorRTProviderOptions,
                       library_->SessionOptionsAppendExecutionProvider_TensorRT_V2,
                       library_->ReleaseTensorRTProviderOptions, options);
  }
  if (stem_ == "CANN") {
    const OrtApi& api = library_.api_of(13);
    return append_with(api.CreateCANNProviderOptions, api.UpdateCANNProviderOptions,
                       api.SessionOptionsAppendExecutionProvider_CANN,
                       api.ReleaseCANNProviderOptions, options);
  }
  if (stem_ == "Dnnl") {
    const OrtApi& api = library_.api_of(15);
    return append_with(api.CreateDnnlProviderOptions, api.UpdateDnnlProviderOptions,
                       api.SessionOptionsAppendExecutionProvider_Dnnl,
                       api.ReleaseDnnlProviderOptions, options);
  }
  if (stem_ == "ROCM") {
    const OrtApi& api = library_.api_of(16);
    return append_with(api.CreateROCMProviderOptions, api.UpdateROCMProviderOptions,
                       api.SessionOptionsAppendExecutionProvider_ROCM,
                       api.ReleaseROCMProviderOptions, options);
  }
  const char* name = stem_.c_str();
  for (const auto& [stem, generic] : kGenericNames) name = stem == stem_ ? generic : name;
  library_.check(library_->SessionOptionsAppendExecutionProvider(&options, name, keys_.data(),
                                                                 values_.data(), keys_.size()));
}

}  // namespace kerf::onnxruntime
