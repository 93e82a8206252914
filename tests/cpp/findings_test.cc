// Each input that once made a fuzzer fail lies in tests/fuzz/findings, in its target's folder.
#include <gtest/gtest.h>

#include "base/bytes.h"
#include "targets.h"
#include "test_data.h"

/// As outside the sanitizer, a request for too much memory fails and does not end the process.
extern "C" const char* __asan_default_options() {  // NOLINT
  return "allocator_may_return_null=1";
}

namespace kerf {
namespace {

TEST(Findings, StayMended) {
  size_t count = 0;
  for (const std::filesystem::path& folder : sorted_entries(test_data("fuzz/findings"))) {
    const fuzz::Target target = fuzz::find_target(folder.filename().string());
    ASSERT_NE(target, nullptr) << folder;
    for (const std::filesystem::path& file : sorted_entries(folder)) {
      EXPECT_NO_THROW(fuzz::run(target, Bytes::map_file(file).view())) << file;
      ++count;
    }
  }
  EXPECT_GT(count, 0U);
}

}  // namespace
}  // namespace kerf
