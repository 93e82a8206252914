#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "base/atomic_file.h"
#include "base/bytes.h"
#include "base/fail.h"
#include "base/recent_cache.h"
#include "base/system.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "tensor/convert.h"

namespace kerf {
namespace {

size_t sum_of_indices(size_t threads, size_t count) {
  std::atomic<size_t> sum = 0;
  Team team(threads);
  team.for_each(count, [&](size_t index, size_t) { sum += index; });
  return sum;
}

TEST(Team, RunsEachTaskOnceAndNoMemberTwiceAtOnce) {
  Team team(4);
  for (const size_t count : {0, 1, 2, 5, 1000}) {
    std::vector<std::atomic<int>> calls(count);
    std::vector<std::atomic<int>> busy(team.size());
    team.for_each(count, [&](size_t index, size_t member) {
      EXPECT_EQ(busy.at(member)++, 0);
      ++calls[index];
      --busy[member];
    });
    team.for_ranges(count, 1000, [&](size_t begin, size_t end) {
      for (size_t index = begin; index < end; ++index) ++calls[index];
    });
    for (const std::atomic<int>& call : calls) EXPECT_EQ(call, 2);
  }
}

TEST(Team, HelpersReallyRunBesideTheCaller) {
  Team team(2);
  std::atomic<int> arrived = 0;
  team.for_each(2, [&](size_t, size_t) {
    ++arrived;
    while (arrived < 2) std::this_thread::yield();
  });
  EXPECT_EQ(arrived, 2);
}

TEST(Team, RethrowsAndGoesOn) {
  Team team(3);
  const auto task = [](size_t index, size_t) {
    if (index == 77) fail(ErrorCode::InvalidInput, "bad");
  };
  EXPECT_THROW(team.for_each(100, task), Error);
  EXPECT_NO_THROW(team.for_each(50, task));
}

TEST(Team, SeveralShareThePool) {
  std::vector<std::jthread> callers;
  for (int i = 0; i < 4; ++i) {
    callers.emplace_back([] {
      for (int round = 0; round < 200; ++round) ASSERT_EQ(sum_of_indices(3, 100), 4950U);
    });
  }
}

TEST(Team, WorksInAForkedChild) {
  ASSERT_EQ(sum_of_indices(2, 100), 4950U);
  const pid_t child = fork();
  if (child == 0) _exit(sum_of_indices(2, 100) == 4950 ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Denormals, AreFlushedOnlyWithinTheScope) {
  const volatile float tiny = 1e-30F;
  const volatile float factor = 1e-10F;
  {
    const DenormalsFlushed flushed;
    EXPECT_EQ(std::bit_cast<uint32_t>(tiny * factor), 0U);
  }
  EXPECT_GT(tiny * factor, 0);
}

TEST(AtomicFile, LeavesTheOldFileUntilCommitted) {
  const std::filesystem::path folder = temporary_beside(testing::TempDir() + "/");
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "file") << "old";
  const Bytes mapped = Bytes::map_file(folder / "file");
  AtomicFile(folder / "file").write("abandoned");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);

  AtomicFile file(folder / "file");
  file.write("new");
  EXPECT_EQ(Bytes::map_file(folder / "file").view(), "old");
  file.commit();
  EXPECT_EQ(Bytes::map_file(folder / "file").view(), "new");
  EXPECT_EQ(mapped.view(), "old");
  std::filesystem::remove_all(folder);
}

TEST(RecentCache, ForgetsTheLeastRecentlyUsed) {
  RecentCache<int, int> cache(2);
  int made = 0;
  const auto get = [&](int key) {
    return *cache.get(key, [&] { return std::make_shared<int>(++made); });
  };
  EXPECT_EQ((std::vector{get(1), get(2), get(1), get(3), get(1), get(2)}),
            (std::vector{1, 2, 1, 3, 1, 4}));
}

TEST(Text, PrintableKeepsLanguageAndDropsControl) {
  EXPECT_EQ(printable("输入 é/x:0"), "输入 é/x:0");
  EXPECT_EQ(printable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(printable("\xc2\x9b\xff\xe4\xb8"), "\\xc2\\x9b\\xff\\xe4\\xb8");
}

TEST(Text, ShapesAreReadAsPeopleTypeThem) {
  for (const char* text : {"1x3x640", "1,3,640", "[1, 3, 640]", "1X3X640"})
    EXPECT_EQ(parse_shape(text), (Shape{1, 3, 640}));
  for (const char* text : {"1x-3", "1xa", "1.5", "99999999999999999999"})
    EXPECT_THROW(parse_shape(text), Error);
}

TEST(Text, SuggestsOnlyWhatIsNear) {
  const std::vector<std::string> names = {"input_ids", "attention_mask"};
  EXPECT_EQ(suggest("input_id", names), "; did you mean 'input_ids'?");
  EXPECT_EQ(suggest("pixels", names), "");
}

TEST(Tensor, GuardsItsTypeSizeAndOwnership) {
  const std::vector<float> values = {1, 2, 3, 4};
  Tensor view = Tensor::borrow(ElementType::Float32, {2, 2}, values.data());
  EXPECT_THROW(view.mutable_data(), Error);
  EXPECT_THROW(view.values<int32_t>(), Error);
  EXPECT_THROW(view.reshaped({3}), Error);
  EXPECT_THROW(Tensor::of<float>({3}, values), Error);
  EXPECT_THROW(Tensor(ElementType::Float32, {-1}), Error);
  EXPECT_THROW(Tensor(ElementType::Float32, {int64_t{1} << 40, int64_t{1} << 40}), Error);
  view.clone().mutable_values<float>()[0] = 9;
  EXPECT_EQ(view.reshaped({4}).values<float>()[0], 1);
}

TEST(Convert, EveryFloat16SurvivesARoundTrip) {
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const auto half = static_cast<uint16_t>(bits);
    const Tensor wide =
        convert(Tensor::borrow(ElementType::Float16, {}, &half), ElementType::Float32);
    const bool is_nan = (bits & 0x7fff) > 0x7c00;
    ASSERT_EQ(std::isnan(wide.values<float>()[0]), is_nan);
    ASSERT_TRUE(is_nan ||
                *static_cast<const uint16_t*>(convert(wide, ElementType::Float16).data()) == half);
  }
}

TEST(System, TheTightestQuotaOfAnyEnclosingGroupCounts) {
  const std::filesystem::path root =
      temporary_beside(std::filesystem::path(testing::TempDir()) / "groups");
  const auto write = [&](const std::string& name, std::string_view text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  const auto cores = [&](std::string_view membership) {
    write("membership", membership);
    return cores_in_quota(root / "membership", root);
  };
  write("a/cpu.max", "250000 100000\n");
  write("a/b/cpu.max", "max 100000\n");
  write("cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cores("0::/a/b\n"), 3);
  EXPECT_EQ(cores("3:cpuset:/a\n0::/other\n"), INT64_MAX);
  EXPECT_EQ(cores("4:cpu,cpuacct:/docker/c\n0::/a/b\n"), 2);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace kerf
