#include "options.h"

#include <charconv>
#include <sstream>

#include "boundary.h"
#include "kerf/byte_size.h"

namespace kerf::c {
namespace {

OptimizationLevel optimization_level(const Option& option) {
  if (option.value == "none") return OptimizationLevel::None;
  if (option.value == "basic") return OptimizationLevel::Basic;
  if (option.value == "all") return OptimizationLevel::All;
  option.refuse_value("none, basic or all");
}

std::string secret_from_hex(const std::string& digits) {
  std::string bytes;
  for (size_t i = 0; i < digits.size(); i += 2) {
    const char* pair = &digits[i];
    uint8_t byte = 0;
    // The message leaves the value out, since that is a secret.
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2)
      refuse("the option 'secret_hex' must have two hexadecimal digits for each byte");
    bytes.push_back(static_cast<char>(byte));
  }
  return bytes;
}

void take_session_option(const Option& option, SessionOptions& session) {
  const auto& [name, value] = option;
  if (name == "threads") {
    session.threads = option.integer();
  } else if (name == "branch_threads") {
    session.branch_threads = option.integer();
  } else if (name == "optimization") {
    session.optimization = optimization_level(option);
  } else if (name == "provider") {
    session.providers.push_back(value);
  } else if (name == "provider_option") {
    add_provider_option(value, session);
  } else if (name == "strict_providers") {
    session.strict_providers = option.flag();
  } else if (name == "precision") {
    session.precision = parse_precision(value);
  } else if (name == "memory_budget") {
    session.memory_budget = value == "0" ? 0 : parse_size(value);
  } else if (name == "cache_dir") {
    session.cache_dir = value;
  } else if (name == "one_stage_at_a_time") {
    session.one_stage_at_a_time = option.flag();
  } else if (name == "profile_file") {
    session.enable_profiling = true;
    session.profile_file = value;
  } else if (name == "profile_file_prefix") {
    session.enable_profiling = true;
    session.profile_file_prefix = value;
  } else if (name == "optimized_model_filepath") {
    session.optimized_model_filepath = value;
  } else if (!take_trust(option, session.trust, session.checks_digests)) {
    option.refuse_name("a session");
  }
}

}  // namespace

int Option::integer() const {
  int result = 0;
  const char* end = value.data() + value.size();
  const auto [stop, error] = std::from_chars(value.data(), end, result);
  if (error != std::errc() || stop != end) refuse_value("a whole number");
  return result;
}

size_t Option::count() const {
  if (integer() < 0) refuse_value("a whole number from 0 up");
  return static_cast<size_t>(integer());
}

double Option::number() const {
  // Android and iOS have no from_chars() for doubles, and strtod() follows the app's locale.
  std::istringstream stream(value);
  stream.imbue(std::locale::classic());
  double result = 0;
  if (!(stream >> result) || !stream.eof()) refuse_value("a number");
  return result;
}

bool Option::flag() const {
  if (value != "true" && value != "false") refuse_value("true or false");
  return value == "true";
}

void Option::refuse_value(const char* expected) const {
  refuse("the option " + in_quotes(name) + " is " + in_quotes(value) + "; give " + expected);
}

void Option::refuse_name(const char* owner) const {
  refuse(std::string(owner) + " has no option " + in_quotes(name) + "; docs/c.md lists them");
}

std::vector<Option> options_of(const KerfOption* options, size_t count) {
  std::vector<Option> copies;
  for (const KerfOption& option : required_array(options, count, "the array of options")) {
    copies.push_back({required_text(option.name, "an option's name"),
                      required_text(option.value, "an option's value")});
  }
  return copies;
}

bool take_trust(const Option& option, Trust& trust, bool& checks_digests) {
  const auto& [name, value] = option;
  if (name == "checks_digests") {
    checks_digests = option.flag();
  } else if (name == "sha256") {
    trust.sha256 = value;
  } else if (name == "public_key") {
    trust.public_key = value;
  } else if (name == "secret") {
    trust.secret = value;
  } else if (name == "secret_hex") {
    trust.secret = secret_from_hex(value);
  } else {
    return false;
  }
  return true;
}

SessionOptions session_options(const std::vector<Option>& options) {
  SessionOptions session;
  for (const Option& option : options) take_session_option(option, session);
  return session;
}

}  // namespace kerf::c
