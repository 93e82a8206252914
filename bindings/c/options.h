#pragma once

/// Options by name, as docs/c.md lists them. The Java binding passes its own the same way.

#include <string>
#include <vector>

#include "kerf/c_api.h"
#include "kerf/session_options.h"

namespace kerf::c {

struct Option {
  std::string name;
  std::string value;

  /// Each throws unless the whole value is such a thing.
  int integer() const;
  size_t count() const;
  double number() const;
  bool flag() const;

  [[noreturn]] void refuse_value(const char* expected) const;
  [[noreturn]] void refuse_name(const char* owner) const;
};

std::vector<Option> options_of(const KerfOption* options, size_t count);

/// Takes an option that says what to trust, or else returns false.
bool take_trust(const Option& option, Trust& trust, bool& checks_digests);

SessionOptions session_options(const std::vector<Option>& options);

}  // namespace kerf::c
