// An ONNX Runtime that claims to have vendors' providers, for tests/python/test_vendors.py. It
// prints how each is appended, and leaves the work to the CPU provider of the library at
// $REAL_LIBRARY.
#include <dlfcn.h>
#include <onnxruntime_c_api.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

std::array names = {"CUDAExecutionProvider",  "TensorrtExecutionProvider", "DnnlExecutionProvider",
                    "NnapiExecutionProvider", "CoreMLExecutionProvider",   "QNNExecutionProvider"};
OrtApi table;

OrtStatus* report(const std::string& call, const char* const* keys = nullptr,
                  const char* const* values = nullptr, size_t count = 0) noexcept {
  std::string line = call;
  for (size_t i = 0; i < count; ++i) {
    if (values[i] == std::string("absent")) return table.CreateStatus(ORT_FAIL, "no such device");
    line.append(" ").append(keys[i]).append("=").append(values[i]);
  }
  std::puts(line.c_str());
  std::fflush(stdout);
  return nullptr;
}

template <typename Name, typename Options, typename Update, typename Append>
void pretend(Name /*name*/, OrtStatus* (*&create)(Options**) noexcept, Update& update,
             Append& append, void (*&release)(Options*)) {
  create = [](Options**) noexcept -> OrtStatus* { return nullptr; };
  update = [](Options*, const char* const* keys, const char* const* values, size_t count) noexcept {
    return report("update", keys, values, count);
  };
  append = [](OrtSessionOptions*, const Options*) noexcept { return report(Name()()); };
  release = [](Options*) {};
}

const OrtApi* table_for(uint32_t version) noexcept {
  void* real = dlopen(std::getenv("REAL_LIBRARY"), RTLD_NOW);
  table =
      *reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(real, "OrtGetApiBase"))()->GetApi(version);
  table.GetAvailableProviders = [](char*** list, int* count) noexcept -> OrtStatus* {
    *list = const_cast<char**>(names.data());
    *count = names.size();
    return nullptr;
  };
  table.ReleaseAvailableProviders = [](char**, int) noexcept -> OrtStatus* { return nullptr; };
  table.SessionOptionsAppendExecutionProvider =
      [](OrtSessionOptions*, const char* name, const char* const* keys, const char* const* values,
         size_t count) noexcept {
        return report(std::string("generic ") + name, keys, values, count);
      };
  pretend([] { return "CUDA_V2"; }, table.CreateCUDAProviderOptions,
          table.UpdateCUDAProviderOptions, table.SessionOptionsAppendExecutionProvider_CUDA_V2,
          table.ReleaseCUDAProviderOptions);
  pretend([] { return "TensorRT_V2"; }, table.CreateTensorRTProviderOptions,
          table.UpdateTensorRTProviderOptions,
          table.SessionOptionsAppendExecutionProvider_TensorRT_V2,
          table.ReleaseTensorRTProviderOptions);
  pretend([] { return "Dnnl"; }, table.CreateDnnlProviderOptions, table.UpdateDnnlProviderOptions,
          table.SessionOptionsAppendExecutionProvider_Dnnl, table.ReleaseDnnlProviderOptions);
  return &table;
}

const char* version_string() noexcept {
  const char* version = std::getenv("PRETENDED_VERSION");
  return version ? version : "1.24.0";
}

constexpr OrtApiBase kBase = {table_for, version_string};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

const OrtApiBase* OrtGetApiBase() noexcept { return &kBase; }

OrtStatus* OrtSessionOptionsAppendExecutionProvider_CoreML(OrtSessionOptions*, uint32_t flags) {
  return report("exported " + std::to_string(flags));
}

/// The drop-in exports the function that this calls too, and must not get the call.
OrtStatus* OrtSessionOptionsAppendExecutionProvider_Nnapi(OrtSessionOptions* options,
                                                          uint32_t flags) {
  return OrtSessionOptionsAppendExecutionProvider_CoreML(options, flags);
}
}
// NOLINTEND(readability-identifier-naming)
