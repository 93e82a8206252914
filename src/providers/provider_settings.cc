#include "providers/provider_settings.h"

#include "base/fail.h"

namespace kerf {

std::optional<std::string> ProviderSettings::take(const std::string& key) {
  auto entry = options.extract(key);
  return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
}

bool ProviderSettings::take_flag(const std::string& key) {
  const std::string value = take(key).value_or("false");
  if (value == "true" || value == "True" || value == "1") return true;
  if (value == "false" || value == "False" || value == "0") return false;
  fail(ErrorCode::InvalidArgument, "the option {} of the provider {} is {}; give true or false",
       quote(key), quote(name), quote(value));
}

}  // namespace kerf
