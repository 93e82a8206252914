#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "providers/provider_settings.h"

namespace kerf {

/// The providers in this build, the CPU's first. Whether their devices are there is not looked at.
std::vector<std::string> provider_names();

/// The one spelling of a provider: "XnnpackExecutionProvider" for "xnnpack", "QNNExecutionProvider"
/// for "onnxruntime:qnn". A name that nobody knows stays as it is.
std::string canonical_provider_name(std::string_view name);

/// Opens the provider other than the CPU's whose canonical name the settings have, and takes the
/// options that it knows. If it is not to be had, throws Unsupported with the cause and the remedy.
ProviderPtr open_provider(ProviderSettings& settings);

// Each of these is defined in its provider's folder, if that is built, and fails likewise.

std::unique_ptr<Provider> open_vulkan(ProviderSettings& settings);
std::unique_ptr<Provider> open_xnnpack(ProviderSettings& settings);
std::unique_ptr<Provider> open_onnxruntime(ProviderSettings& settings);

}  // namespace kerf
