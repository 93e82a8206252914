#pragma once

#include "base/system.h"
#include "kernel_fixture.h"

namespace kerf::kernels {

/// Those that emulate the products, and those whose instructions for them this processor has.
inline std::vector<int64_t> bfloat16_targets() {
  std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  std::erase_if(targets, [](int64_t target) {
    return (target & (HWY_AVX2 | HWY_EMU128 | HWY_SCALAR)) == 0 && !has_bfloat16_dot_product();
  });
  return targets;
}

/// An Arm processor without BF16 has none, since only NEON is compiled there.
#define KERF_WHERE_BFLOAT16_RUNS(suite)                                               \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(suite);                               \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::ValuesIn(kernels::bfloat16_targets()), \
                           [](const auto& test) { return hwy::TargetName(test.param); })

}  // namespace kerf::kernels
