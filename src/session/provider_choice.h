#pragma once

#include <string>
#include <vector>

#include "kerf/session_options.h"
#include "runtime/provider.h"

namespace kerf {

/// Opens the providers that the options name before the CPU, and appends `cpu`. For each that
/// cannot be had, it adds a warning, or in strict mode throws. `cache_dir` may be empty.
std::vector<ProviderPtr> choose_providers(const SessionOptions& options, const ProviderPtr& cpu,
                                          size_t threads, const std::filesystem::path& cache_dir,
                                          std::vector<std::string>& warnings);

}  // namespace kerf
