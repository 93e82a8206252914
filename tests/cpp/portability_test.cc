#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "base/parse_number.h"
#include "base/text.h"
#include "ops/registry.h"

namespace kerf {

namespace ops {
#define FAMILY(name, operators, parts) void register_##name(Registry& registry);
#include "ops/families.inc"
#undef FAMILY
}  // namespace ops

namespace {

void expect_family(void (*register_family)(Registry&), std::string_view operators) {
  Registry registry;
  register_family(registry);
  std::set<std::string> registered;
  for (const OperatorName& name : registry.names())
    registered.insert(name.domain.empty() ? name.op_type : name.domain + "." + name.op_type);
  const auto listed = split_text(operators, ' ');
  EXPECT_EQ(std::set<std::string>(listed.begin(), listed.end()), registered);
}

TEST(Families, ListWhatTheyRegister) {
#define FAMILY(name, operators, parts) expect_family(ops::register_##name, operators);
#include "ops/families.inc"  // NOLINT(readability-duplicate-include)
#undef FAMILY
}

template <typename T>
void expect_same_reading(std::string_view text) {
  T expected = 0;
  T actual = 0;
  const bool is_number = parse_number(text, expected);
  ASSERT_EQ(parse_with_c_library(text, actual), is_number) << text;
  if (!is_number) return;
  EXPECT_TRUE(std::isnan(expected) ? std::isnan(actual) : actual == expected) << text;
  EXPECT_EQ(std::signbit(actual), std::signbit(expected)) << text;
}

TEST(ParseNumber, TheFallbackReadsWhatFromCharsDoes) {
  for (const char* text :
       {"0",     "-0",    "3.14",  ".5",     "5.",  "1e-5",      "1E+30", "16777217", "1e39",
        "1e-40", "1e-60", "1e400", "1e-400", "INF", "-infinity", "NaN",   "",         " 1",
        "1 ",    "+1",    "0x10",  "-0X1p3", "1,5", "1e",        "1.2.3", "-",        "."}) {
    expect_same_reading<float>(text);
    expect_same_reading<double>(text);
  }
}

}  // namespace
}  // namespace kerf
