#include "base/browser.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "base/fail.h"
#include "base/text.h"

#ifdef __APPLE__
#include <TargetConditionals.h>
#endif

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS has it in no header.

namespace kerf {
namespace {

#ifdef __APPLE__
constexpr std::string_view kSystemOpener = "open";
#else
constexpr std::string_view kSystemOpener = "xdg-open";
#endif

#if defined(__ANDROID__) || TARGET_OS_IPHONE

/// A phone's app cannot start a program.
bool start(std::string_view /*command*/, const std::string& /*file*/) { return false; }

#else

/// An opener that finds no browser ends at once, while one that finds one may last as long as that.
bool survives_start(pid_t process) {
  using namespace std::chrono_literals;
  for (auto waited = 0ms; waited < 1s; waited += 10ms) {
    int status = 0;
    if (waitpid(process, &status, WNOHANG) != 0) return status == 0;
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

/// `command` is words without quoting. The file takes the place of a "%s", or else comes last.
bool start(std::string_view command, const std::string& file) {
  std::vector<std::string> words;
  for (const std::string_view text : split_text(command, ' ')) {
    std::string& word = words.emplace_back(text);
    if (const size_t place = word.find("%s"); place != std::string::npos)
      word.replace(place, 2, file);
  }
  if (words.empty()) return false;
  if (command.find("%s") == std::string_view::npos) words.push_back(file);
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  // A browser must neither chatter in the terminal nor keep a caller's pipe open.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  pid_t process = 0;
  const int error =
      posix_spawnp(&process, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error == 0 && survives_start(process);
}

#endif

}  // namespace

std::filesystem::path make_private_folder(std::string_view prefix) {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(error);
  if (error) {
    fail(ErrorCode::File, "there is no folder for temporary files: {}; set TMPDIR to one",
         error.message());
  }
  const std::filesystem::path parent = absolute(folder);
  std::string name = (parent / prefix).string() + "XXXXXX";
  if (!mkdtemp(name.data())) {
    fail(ErrorCode::File, "cannot make a folder in {}: {}; set TMPDIR to another one",
         quote(parent.string()), std::generic_category().message(errno));
  }
  return name;
}

void open_in_browser(const std::filesystem::path& file) {
  const char* chosen = std::getenv("BROWSER");
  for (const std::string_view command :
       split_text(chosen && *chosen ? chosen : kSystemOpener, ':')) {
    if (start(command, file.string())) return;
  }
  fail(ErrorCode::Unsupported, "no browser could be started; open {} yourself, or set BROWSER",
       quote(file.string()));
}

}  // namespace kerf
