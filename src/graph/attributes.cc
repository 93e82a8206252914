#include "graph/attributes.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"

namespace kerf {

int64_t Attributes::integer(std::string_view name, int64_t fallback) const {
  return find<int64_t>(name).value_or(fallback);
}

bool Attributes::flag(std::string_view name, bool fallback) const {
  return integer(name, int64_t{fallback}) != 0;
}

float Attributes::real(std::string_view name, float fallback) const {
  return find<float>(name).value_or(fallback);
}

std::string Attributes::text(std::string_view name, std::string_view fallback) const {
  return find<std::string>(name).value_or(std::string(fallback));
}

std::vector<int64_t> Attributes::integers(std::string_view name) const {
  return find<std::vector<int64_t>>(name).value_or(std::vector<int64_t>());
}

const Attribute* Attributes::lookup(std::string_view name) const {
  const auto found = std::ranges::find(list_, name, &Attribute::name);
  return found == list_.end() ? nullptr : &*found;
}

void Attributes::fail_on_kind(std::string_view name) {
  fail(ErrorCode::InvalidModel, "the attribute {} has the wrong type; export the model again",
       quote(name));
}

void Attributes::fail_on_absence(std::string_view name) {
  fail(ErrorCode::InvalidModel, "the attribute {} is missing; export the model again", quote(name));
}

void Attributes::fail_on_choice(std::string_view name, std::string_view given,
                                const std::vector<std::string>& allowed) {
  fail(ErrorCode::Unsupported, "the attribute {} is {}, but must be one of {}", quote(name),
       quote(given), quote_list(allowed));
}

}  // namespace kerf
