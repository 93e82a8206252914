// The calls that append a provider. Each passes a name on, so that the session uses that provider
// if it is to be had, and else warns. Only options that come as keys and values go with it.
#include <algorithm>
#include <array>
#include <cctype>

#include "allocator.h"
#include "kerf/export.h"
#include "kerf/session.h"
#include "options.h"
#include "slots.h"

struct OrtCANNProviderOptions {};
struct OrtCUDAProviderOptionsV2 {};
struct OrtDnnlProviderOptions {};
struct OrtTensorRTProviderOptionsV2 {};

namespace kerf::drop_in {
namespace {

constexpr std::string_view kSuffix = "ExecutionProvider";

/// As ONNX Runtime spells them before that suffix.
constexpr auto kProviders = std::to_array<std::string_view>(
    {"ACL", "Azure", "CANN", "CoreML", "CPU", "CUDA", "Dml", "Dnnl", "MIGraphX", "Nnapi",
     "OpenVINO", "QNN", "ROCM", "Tensorrt", "VitisAI", "WebGpu", "Xnnpack"});

/// "XnnpackExecutionProvider" for that or for "XNNPACK". Empty if ONNX Runtime has no such
/// provider.
std::string full_provider_name(std::string_view name) {
  if (name.ends_with(kSuffix)) name.remove_suffix(kSuffix.size());
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const std::string_view known : kProviders) {
    if (std::ranges::equal(known, name, {}, lower, lower))
      return std::string(known).append(kSuffix);
  }
  return "";
}

void append_provider(OrtSessionOptions& options, std::string_view name) {
  const std::string full_name = full_provider_name(name);
  options.engine.providers.emplace_back(full_name.empty() ? name : full_name);
}

OrtStatus* try_to_append(OrtSessionOptions* options, const char* name) noexcept {
  return attempt([&] { append_provider(parameter_from<OrtSessionOptions&>(options, 0), name); });
}

template <typename Name, typename... Rest>
void implement_append(OrtStatus* (*&slot)(OrtSessionOptions*, Rest...) noexcept, Name /*name*/) {
  slot = [](OrtSessionOptions* options, Rest...) noexcept {
    return try_to_append(options, Name()());
  };
}

template <typename Options, typename Update>
void accept_options(OrtStatus* (*&create)(Options**) noexcept, Update& update,
                    void (*&release)(Options*)) {
  implement(create, [] { return new Options; });
  accept(update);
  release_with_delete(release);
}

void list_providers(char**& names, int& count) {
  std::vector<std::string> providers = available_providers();
  // Java's client throws on a name that it does not know.
  std::erase_if(providers,
                [](const std::string& name) { return full_provider_name(name).empty(); });
  Delivery delivery(default_allocator());
  char** list = delivery.allocate<char*>(providers.size());
  for (size_t i = 0; i < providers.size(); ++i) list[i] = delivery.copy(providers[i]);
  delivery.hand_over();
  names = list;
  count = static_cast<int>(providers.size());
}

}  // namespace

void add_providers(OrtApi& api) {
  implement(api.GetAvailableProviders,
            [](char**& names, int& count) { list_providers(names, count); });
  implement(api.ReleaseAvailableProviders, [](char** names, int count) {
    OrtAllocator& allocator = default_allocator();
    for (int i = 0; names && i < count; ++i) allocator.Free(&allocator, names[i]);
    allocator.Free(&allocator, static_cast<void*>(names));
  });

  const auto append_with_options = [](OrtSessionOptions& options, std::string_view name,
                                      const char* const* keys, const char* const* values,
                                      size_t count) {
    append_provider(options, name);
    auto& own = options.engine.provider_options[options.engine.providers.back()];
    for (size_t i = 0; i < count; ++i) {
      if (!keys || !values || !keys[i] || !values[i])
        reject("a provider's option is null; give a key and a value for each");
      own[keys[i]] = values[i];
    }
  };
  implement(api.SessionOptionsAppendExecutionProvider, append_with_options);
  implement_append(api.SessionOptionsAppendExecutionProvider_CANN, [] { return "CANN"; });
  implement_append(api.SessionOptionsAppendExecutionProvider_CUDA, [] { return "CUDA"; });
  implement_append(api.SessionOptionsAppendExecutionProvider_CUDA_V2, [] { return "CUDA"; });
  implement_append(api.SessionOptionsAppendExecutionProvider_Dnnl, [] { return "Dnnl"; });
  implement_append(api.SessionOptionsAppendExecutionProvider_MIGraphX, [] { return "MIGraphX"; });
  implement_append(api.SessionOptionsAppendExecutionProvider_OpenVINO, [] { return "OpenVINO"; });
  implement_append(api.SessionOptionsAppendExecutionProvider_OpenVINO_V2,
                   [] { return "OpenVINO"; });
  implement_append(api.SessionOptionsAppendExecutionProvider_ROCM, [] { return "ROCM"; });
  implement_append(api.SessionOptionsAppendExecutionProvider_TensorRT, [] { return "Tensorrt"; });
  implement_append(api.SessionOptionsAppendExecutionProvider_TensorRT_V2,
                   [] { return "Tensorrt"; });
  implement_append(api.SessionOptionsAppendExecutionProvider_VitisAI, [] { return "VitisAI"; });
  accept(api.SessionOptionsSetEpSelectionPolicy);

  accept_options(api.CreateCANNProviderOptions, api.UpdateCANNProviderOptions,
                 api.ReleaseCANNProviderOptions);
  accept_options(api.CreateCUDAProviderOptions, api.UpdateCUDAProviderOptions,
                 api.ReleaseCUDAProviderOptions);
  accept_options(api.CreateDnnlProviderOptions, api.UpdateDnnlProviderOptions,
                 api.ReleaseDnnlProviderOptions);
  accept_options(api.CreateROCMProviderOptions, api.UpdateROCMProviderOptions,
                 api.ReleaseROCMProviderOptions);
  accept_options(api.CreateTensorRTProviderOptions, api.UpdateTensorRTProviderOptions,
                 api.ReleaseTensorRTProviderOptions);
}

}  // namespace kerf::drop_in

// The older calls are symbols of their own, with one argument for the provider.
#define KERF_EXPORT_APPEND(name, Argument)                                          \
  extern "C" KERF_API OrtStatusPtr OrtSessionOptionsAppendExecutionProvider_##name( \
      OrtSessionOptions* options, Argument) noexcept {                              \
    return kerf::drop_in::try_to_append(options, #name);                            \
  }

KERF_EXPORT_APPEND(CPU, int)
KERF_EXPORT_APPEND(CUDA, int)
KERF_EXPORT_APPEND(CoreML, uint32_t)
KERF_EXPORT_APPEND(Dnnl, int)
KERF_EXPORT_APPEND(MIGraphX, int)
KERF_EXPORT_APPEND(Nnapi, uint32_t)
KERF_EXPORT_APPEND(OpenVINO, const char*)
KERF_EXPORT_APPEND(ROCM, int)
KERF_EXPORT_APPEND(Tensorrt, int)
