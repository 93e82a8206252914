#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <random>
#include <system_error>
#include <thread>
#include <utility>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/thread_pool.h"

namespace kerf {
namespace {

constexpr int64_t kSecond = 1'000'000'000;

[[noreturn]] void fail_to_open(const std::filesystem::path& path, std::string_view reason) {
  fail(ErrorCode::File, "cannot open {}: {}", quote(path.string()), reason);
}

[[noreturn]] void fail_to_open(const std::filesystem::path& path, int error) {
  fail_to_open(path, error == ENOENT ? "there is no such file; check the path"
                                     : std::generic_category().message(error));
}

/// O_NONBLOCK, or opening a named pipe would wait for a writer.
int open_to_read(const std::filesystem::path& path) {
  return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

using Closer = std::unique_ptr<int, decltype([](const int* descriptor) {
                                 if (*descriptor >= 0) close(*descriptor);
                               })>;

int64_t nanoseconds(const timespec& time) {
  // Times beyond the year 2262 wrap around, and are only ever compared.
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * kSecond +
                              static_cast<uint64_t>(time.tv_nsec));
}

template <typename State>
State state_of(const struct stat& status) {
#ifdef __APPLE__
  return {static_cast<uint64_t>(status.st_dev), status.st_ino, status.st_size,
          nanoseconds(status.st_mtimespec), nanoseconds(status.st_ctimespec)};
#else
  return {status.st_dev, status.st_ino, status.st_size, nanoseconds(status.st_mtim),
          nanoseconds(status.st_ctim)};
#endif
}

/// The clock by which files are stamped.
int64_t file_clock() {
  timespec now{};
#ifdef CLOCK_REALTIME_COARSE
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
#else
  clock_gettime(CLOCK_REALTIME, &now);
#endif
  return nanoseconds(now);
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) : path_(path) {
  int descriptor = open_to_read(path);
  if (descriptor < 0) fail_to_open(path, errno);
  const Closer closer(&descriptor);
  map(descriptor);
  std::error_code ignored;
  path_ = std::filesystem::absolute(path, ignored);
}

MappedFile::MappedFile(int descriptor) : path_(fmt::format("file descriptor {}", descriptor)) {
  int duplicate = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0) fail_to_open(path_, errno);
  const Closer closer(&duplicate);
  map(duplicate);
  descriptor_ = std::exchange(duplicate, -1);
}

void MappedFile::map(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail_to_open(path_, errno);
  if (S_ISDIR(status.st_mode)) fail_to_open(path_, "it is a folder; name a file");
  if (!S_ISREG(status.st_mode)) fail_to_open(path_, "it is a pipe or a device; save it to a file");
  state_ = state_of<State>(status);
  version_ = fmt::format("{:x}:{:x}:{:x}:{:x}:{:x}", state_.device, state_.inode, state_.size,
                         state_.written, state_.changed);
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return;
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) fail_to_open(path_, errno);
  view_ = {static_cast<const char*>(start), size};
}

MappedFile::~MappedFile() {
  if (!view_.empty()) munmap(const_cast<char*>(view_.data()), view_.size());
  if (descriptor_ >= 0) close(descriptor_);
}

void MappedFile::settle() {
  // A tick is 10 ms at most, but two seconds on file systems that keep no fractions.
  constexpr int kMostWaits = 12;
  const int64_t settled = state_.changed + (state_.changed % kSecond == 0 ? 2 * kSecond : 0);
  const auto is_settled = [&] {
    const int64_t now = file_clock();
    return now > settled || now < state_.changed - kSecond;  // The latter if the clock was reset.
  };
  for (int waits = 0; !is_settled(); ++waits) {
    if (waits == kMostWaits) {
      std::random_device entropy;
      version_ += fmt::format(":{:x}{:x}", entropy(), entropy());
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

bool MappedFile::is_this_file(const State& now) const {
  if (now.device != state_.device || now.inode != state_.inode) return false;
  if (now.size == state_.size && now.written == state_.written) return true;
  fail(ErrorCode::File,
       "{} has been overwritten since it was opened; open it again, and to update a model that is "
       "in use, rename a new file onto it",
       quote(path_.string()));
}

void MappedFile::require_unchanged() const {
  struct stat status{};
  const int result = descriptor_ < 0 ? stat(path_.c_str(), &status) : fstat(descriptor_, &status);
  if (result == 0) is_this_file(state_of<State>(status));
}

bool MappedFile::populate([[maybe_unused]] Team& team) const {
  const auto start = std::chrono::steady_clock::now();
#ifdef MADV_POPULATE_READ
  madvise(const_cast<char*>(view_.data()), view_.size(), MADV_HUGEPAGE);
  constexpr size_t kUnit = size_t{256} << 10;
  const size_t share = round_up(ceil_divide(view_.size() + 1, team.size()), kUnit);
  team.for_each(ceil_divide(view_.size(), share), [&](size_t index, size_t /*member*/) {
    const std::string_view part = view_.substr(index * share, share);
    madvise(const_cast<char*>(part.data()), part.size(), MADV_POPULATE_READ);
  });
#endif
  // Pages in the system's cache are mapped several times faster than any disk reads them.
  constexpr size_t kBytesPerNanosecond = 4;
  constexpr std::chrono::microseconds kLeastWait{100};
  return std::chrono::steady_clock::now() - start >
         kLeastWait + std::chrono::nanoseconds(view_.size() / kBytesPerNanosecond);
}

void MappedFile::release_pages(std::string_view part) const {
  if (part.empty()) return;
  // Dropping a neighbour's pages is harmless, since the mapping is read-only.
  const auto first = static_cast<size_t>(part.data() - view_.data());
  const size_t begin = first / kMappingGranule * kMappingGranule;
  const size_t end =
      std::min(((first + part.size()) / kMappingGranule + 1) * kMappingGranule, view_.size());
  madvise(const_cast<char*>(view_.data()) + begin, end - begin, MADV_DONTNEED);
}

MappedFile::Reader::Reader(const MappedFile& file) : file_(file), descriptor_(-1) {
  int descriptor =
      file.descriptor_ < 0 ? open_to_read(file.path_) : fcntl(file.descriptor_, F_DUPFD_CLOEXEC, 0);
  const Closer closer(&descriptor);
  struct stat status{};
  if (descriptor >= 0 && fstat(descriptor, &status) == 0 &&
      file.is_this_file(state_of<State>(status)))
    descriptor_ = std::exchange(descriptor, -1);
}

MappedFile::Reader::~Reader() {
  if (descriptor_ >= 0) close(descriptor_);
}

void MappedFile::Reader::copy(std::string_view part, void* out) const {
  auto* to = static_cast<char*>(out);
  if (descriptor_ < 0) {
    std::ranges::copy(part, to);
    file_.release_pages(part);
    return;
  }
  while (!part.empty()) {
    const ssize_t count = pread(descriptor_, to, part.size(), part.data() - file_.view_.data());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) {
      fail(ErrorCode::File, "cannot read {}: {}", quote(file_.path_.string()),
           count == 0 ? "it has been cut short since it was opened; open it again"
                      : std::generic_category().message(errno));
    }
    part.remove_prefix(static_cast<size_t>(count));
    to += count;
  }
}

void read_ahead([[maybe_unused]] const std::filesystem::path& path) {
#ifdef POSIX_FADV_WILLNEED
  int descriptor = open_to_read(path);
  const Closer closer(&descriptor);
  if (descriptor >= 0) posix_fadvise(descriptor, 0, 0, POSIX_FADV_WILLNEED);
#endif
}

}  // namespace kerf
