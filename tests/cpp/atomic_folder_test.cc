#include "base/atomic_folder.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <functional>
#include <map>

#include "base/atomic_file.h"
#include "kerf/error.h"

#ifdef __linux__

namespace {

/// Called before each rename in this program, which fails if it returns false.
std::function<bool()> before_rename;

}  // namespace

// It takes the place of the C library's, so that a test can step in between two renames.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" __attribute__((visibility("default"))) int rename(const char* from, const char* to) {
  if (!before_rename || before_rename()) return renameat(AT_FDCWD, from, AT_FDCWD, to);
  errno = EIO;
  return -1;
}

namespace kerf {
namespace {

namespace fs = std::filesystem;
using Files = std::map<std::string, std::string>;

class AtomicFolderTest : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directories(folder);
    for (const auto& [name, text] : old_files) std::ofstream(folder / name) << text;
  }

  void TearDown() override {
    before_rename = nullptr;
    fs::remove_all(folder);
  }

  void write_new_files() const {
    AtomicFolder writer(folder);
    for (const char* name : {"a", "b", "index"}) std::ofstream(writer.add(name)) << "new";
    writer.commit([] { return std::vector<std::string>{"stale"}; });
  }

  Files visible_files() const {
    Files files;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      if (entry.is_regular_file()) std::ifstream(entry.path()) >> files[entry.path().filename()];
    }
    return files;
  }

  const fs::path folder = temporary_beside(fs::path(testing::TempDir()) / "");
  const Files old_files = {{"a", "old"}, {"stale", "old"}, {"index", "old"}, {"notes", "mine"}};
  const Files new_files = {{"a", "new"}, {"b", "new"}, {"index", "new"}, {"notes", "mine"}};
  /// Three old files leave, and three new ones arrive.
  static constexpr int kRenames = 6;
};

// What lies there between two renames is what a kill at that moment would leave.
TEST_F(AtomicFolderTest, AnIndexIsOnlyEverBesideItsOwnFiles) {
  std::vector<Files> moments;
  before_rename = [&] {
    moments.push_back(visible_files());
    return true;
  };
  write_new_files();
  ASSERT_EQ(moments.size(), kRenames);
  for (const Files& files : moments) {
    EXPECT_TRUE(!files.contains("index") || files == old_files);
    EXPECT_TRUE(files.contains("notes"));
  }
  EXPECT_EQ(visible_files(), new_files);
}

TEST_F(AtomicFolderTest, AFailedRenamePutsTheOldFilesBack) {
  for (int failing = 0; failing < kRenames; ++failing) {
    before_rename = [failing, count = 0]() mutable { return count++ != failing; };
    EXPECT_THROW(write_new_files(), Error);
    EXPECT_EQ(visible_files(), old_files);
    EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), old_files.size());
  }
}

TEST_F(AtomicFolderTest, TwoWritersOfANewFolderLeaveEachOthersWorkAlone) {
  fs::remove_all(folder);
  AtomicFolder slower(folder);
  std::ofstream(slower.add("index")) << "slower";
  write_new_files();
  slower.commit([] { return std::vector<std::string>{"a", "b"}; });
  EXPECT_EQ(visible_files(), (Files{{"index", "slower"}}));
}

}  // namespace
}  // namespace kerf

#endif
