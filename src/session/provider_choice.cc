#include "session/provider_choice.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/stop.h"
#include "base/trace.h"
#include "providers/catalog.h"

namespace kerf {

std::vector<ProviderPtr> choose_providers(const SessionOptions& options, const ProviderPtr& cpu,
                                          size_t threads, const std::filesystem::path& cache_dir,
                                          std::vector<std::string>& warnings) {
  std::vector<ProviderPtr> providers;
  std::set<std::string> tried;
  for (const std::string& name : options.providers) {
    ProviderSettings settings{.name = canonical_provider_name(name),
                              .threads = threads,
                              .cache_dir = cache_dir,
                              .fallback = options.strict_providers ? nullptr : cpu};
    if (!tried.insert(settings.name).second) continue;
    if (tried.contains(std::string(cpu->name()))) {
      // A script may pass on the list of this build's providers, which starts with the CPU.
      if (std::ranges::count(provider_names(), settings.name) == 0) {
        warnings.push_back(
            fmt::format("the provider {} is not used; name it before the CPU", quote(name)));
      }
      continue;
    }
    for (const auto& [owner, own] : options.provider_options) {
      if (canonical_provider_name(owner) == settings.name)
        settings.options.insert(own.begin(), own.end());
    }
    try {
      if (options.memory_budget > 0)
        fail(ErrorCode::Unsupported, "only the CPU can keep a memory budget; leave that out");
      providers.push_back(traced("open provider", [&] { return open_provider(settings); }));
      for (const auto& [key, value] : settings.options)
        warnings.push_back(
            fmt::format("the provider {} has no option {}", quote(name), quote(key)));
    } catch (const Error& error) {
      Stop::rethrow();
      if (error.code() != ErrorCode::Unsupported) throw;
      if (options.strict_providers)
        throw error.within(fmt::format("the provider {} is not available", quote(name)));
      warnings.push_back(fmt::format("the provider {} is not available, so the next is used: {}",
                                     quote(name), error.what()));
    }
  }
  providers.push_back(cpu);
  return providers;
}

}  // namespace kerf
