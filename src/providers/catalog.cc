#include "providers/catalog.h"

#include <array>
#include <cctype>

#include "base/fail.h"
#include "base/process.h"
#include "base/text.h"

namespace kerf {
namespace {

using ProviderOpener = std::unique_ptr<Provider> (*)(ProviderSettings&);

struct CatalogEntry {
  /// Its name before "ExecutionProvider". Its folder and its build option differ only in case.
  std::string_view stem;
  /// Null if it is left out of this build.
  ProviderOpener open = nullptr;
};

/// Kerf's own providers beside the CPU.
constexpr auto kOwnProviders = std::to_array<CatalogEntry>({
#ifdef KERF_HAS_VULKAN
    {"Vulkan", open_vulkan},
#else
    {"Vulkan"},
#endif
#ifdef KERF_HAS_XNNPACK
    {"Xnnpack", open_xnnpack},
#else
    {"Xnnpack"},
#endif
});

/// It serves all the vendors.
#ifdef KERF_HAS_ONNXRUNTIME
constexpr CatalogEntry kBridge = {"OnnxRuntime", open_onnxruntime};
#else
constexpr CatalogEntry kBridge = {"OnnxRuntime"};
#endif

constexpr std::string_view kNameSuffix = "ExecutionProvider";
constexpr std::string_view kBridgePrefix = "onnxruntime:";

/// As they are spelled before that suffix.
constexpr std::string_view kCpuStem = "CPU";
constexpr auto kVendorStems = std::to_array<std::string_view>(
    {"ACL",  "ArmNN",    "Azure",    "CANN",          "CoreML",   "CUDA",  "Dml",
     "Dnnl", "MIGraphX", "Nnapi",    "NvTensorRTRTX", "OpenVINO", "QNN",   "Rknpu",
     "ROCM", "SNPE",     "Tensorrt", "VitisAI",       "VSINPU",   "WebGpu"});

std::string in_case(std::string_view text, int (*change)(int)) {
  std::string changed(text);
  for (char& letter : changed)
    letter = static_cast<char>(change(static_cast<unsigned char>(letter)));
  return changed;
}

std::string full_name(std::string_view stem) { return std::string(stem).append(kNameSuffix); }

/// In either case, and with or without the suffix.
bool has_stem(std::string_view name, std::string_view stem) {
  if (name.ends_with(kNameSuffix)) name.remove_suffix(kNameSuffix.size());
  return in_case(name, ::tolower) == in_case(stem, ::tolower);
}

/// Empty if it names no vendor.
std::string_view vendor_stem(std::string_view name) {
  for (const std::string_view stem : kVendorStems) {
    if (has_stem(name, stem)) return stem;
  }
  return "";
}

const CatalogEntry& find_entry(ProviderSettings& settings) {
  const std::string& name = settings.name;
  std::vector<std::string> known = {"cpu"};
  for (const CatalogEntry& entry : kOwnProviders) {
    if (has_stem(name, entry.stem)) return entry;
    known.push_back(in_case(entry.stem, ::tolower));
  }
  const bool is_bridged = name.starts_with(kBridgePrefix) && name != kBridgePrefix;
  if (!is_bridged && vendor_stem(name).empty()) {
    known.emplace_back("onnxruntime:NAME");
    fail(ErrorCode::Unsupported, "Kerf knows no such provider, but {}{}", quote_list(known),
         suggest(name, known));
  }
  settings.backend = name.substr(is_bridged ? kBridgePrefix.size() : 0);
  return kBridge;
}

}  // namespace

std::vector<std::string> provider_names() {
  std::vector<std::string> names = {full_name(kCpuStem)};
  for (const CatalogEntry& entry : kOwnProviders) {
    if (entry.open) names.push_back(full_name(entry.stem));
  }
  return names;
}

std::string canonical_provider_name(std::string_view name) {
  const std::string prefix(name.starts_with(kBridgePrefix) ? kBridgePrefix : "");
  const std::string_view rest = name.substr(prefix.size());
  if (const std::string_view stem = vendor_stem(rest); !stem.empty()) return full_name(stem);
  if (has_stem(rest, kCpuStem)) return prefix + full_name(kCpuStem);
  for (const CatalogEntry& entry : kOwnProviders) {
    if (has_stem(rest, entry.stem)) return prefix + full_name(entry.stem);
  }
  return std::string(name);
}

ProviderPtr open_provider(ProviderSettings& settings) {
  const CatalogEntry& entry = find_entry(settings);
  if (!entry.open) {
    fail(ErrorCode::Unsupported, "this build leaves it out; build Kerf with -DKERF_WITH_{}=ON",
         in_case(entry.stem, ::toupper));
  }
  // The child of a fork would wait for the provider's threads, which it does not have.
  const auto close = [opener = process_id()](const Provider* provider) {
    if (process_id() == opener) delete provider;
  };
  return std::shared_ptr<Provider>(entry.open(settings).release(), close);
}

}  // namespace kerf
