#include "providers/catalog.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/fail.h"
#include "base/process.h"
#include "base/text.h"

namespace kerf {
namespace {

using ProviderOpener = std::unique_ptr<Provider> (*)(ProviderSettings&);

struct CatalogEntry {
  /// As its build option has it.
  std::string_view option;
  /// Null if it is left out of this build.
  ProviderOpener open = nullptr;
};

#ifdef KERF_HAS_VULKAN
constexpr CatalogEntry kVulkan = {"VULKAN", open_vulkan};
#else
constexpr CatalogEntry kVulkan = {"VULKAN"};
#endif
#ifdef KERF_HAS_XNNPACK
constexpr CatalogEntry kXnnpack = {"XNNPACK", open_xnnpack};
#else
constexpr CatalogEntry kXnnpack = {"XNNPACK"};
#endif
#ifdef KERF_HAS_ONNXRUNTIME
constexpr CatalogEntry kOnnxRuntime = {"ONNXRUNTIME", open_onnxruntime};
#else
constexpr CatalogEntry kOnnxRuntime = {"ONNXRUNTIME"};
#endif

constexpr std::string_view kNameSuffix = "ExecutionProvider";
constexpr std::string_view kBridgePrefix = "onnxruntime:";

/// As they are spelled before that suffix.
constexpr auto kOwnStems = std::to_array<std::string_view>({"CPU", "Vulkan", "Xnnpack"});
constexpr auto kVendorStems = std::to_array<std::string_view>(
    {"ACL",  "ArmNN",    "Azure",    "CANN",          "CoreML",   "CUDA",  "Dml",
     "Dnnl", "MIGraphX", "Nnapi",    "NvTensorRTRTX", "OpenVINO", "QNN",   "Rknpu",
     "ROCM", "SNPE",     "Tensorrt", "VitisAI",       "VSINPU",   "WebGpu"});

/// Empty if the name has none of these stems, in either case and with or without the suffix.
std::string spelled_out(std::string_view name, std::span<const std::string_view> stems) {
  if (name.ends_with(kNameSuffix)) name.remove_suffix(kNameSuffix.size());
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const std::string_view stem : stems) {
    if (std::ranges::equal(stem, name, {}, lower, lower))
      return std::string(stem).append(kNameSuffix);
  }
  return "";
}

const CatalogEntry& find_entry(ProviderSettings& settings) {
  const std::string& name = settings.name;
  if (name == "VulkanExecutionProvider") return kVulkan;
  if (name == "XnnpackExecutionProvider") return kXnnpack;
  const bool is_bridged = name.starts_with(kBridgePrefix) && name != kBridgePrefix;
  if (!is_bridged && spelled_out(name, kVendorStems).empty()) {
    const std::array<std::string, 4> known = {"cpu", "vulkan", "xnnpack", "onnxruntime:NAME"};
    fail(ErrorCode::Unsupported, "Kerf knows no such provider, but {}{}", quote_list(known),
         suggest(name, known));
  }
  settings.backend = name.substr(is_bridged ? kBridgePrefix.size() : 0);
  return kOnnxRuntime;
}

}  // namespace

std::vector<std::string> provider_names() {
  std::vector<std::string> names = {canonical_provider_name("cpu")};
  for (const CatalogEntry& entry : {kVulkan, kXnnpack}) {
    if (entry.open) names.push_back(canonical_provider_name(entry.option));
  }
  return names;
}

std::string canonical_provider_name(std::string_view name) {
  const std::string_view prefix = name.starts_with(kBridgePrefix) ? kBridgePrefix : "";
  const std::string_view rest = name.substr(prefix.size());
  if (std::string vendor = spelled_out(rest, kVendorStems); !vendor.empty()) return vendor;
  const std::string own = spelled_out(rest, kOwnStems);
  return std::string(prefix).append(own.empty() ? rest : own);
}

ProviderPtr open_provider(ProviderSettings& settings) {
  const CatalogEntry& entry = find_entry(settings);
  if (!entry.open) {
    fail(ErrorCode::Unsupported, "this build leaves it out; build Kerf with -DKERF_WITH_{}=ON",
         entry.option);
  }
  // The child of a fork would wait for the provider's threads, which it does not have.
  const auto close = [opener = process_id()](const Provider* provider) {
    if (process_id() == opener) delete provider;
  };
  return std::shared_ptr<Provider>(entry.open(settings).release(), close);
}

}  // namespace kerf
