#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace kerf::cli {

/// Declares a command's arguments. It keeps CLI11, which compiles slowly, out of the commands.
///
/// `names` is such as "-o,--output", or a word in capitals for a required positional argument.
/// `value` is what the help calls the value.
class Arguments {
 public:
  explicit Arguments(CLI::App& app) : app_(app) {}

  void flag(const std::string& names, bool& target, const std::string& help);
  void text(const std::string& names, const std::string& value, std::string& target,
            const std::string& help);
  /// For an option whose empty value must not pass for its absence.
  void text(const std::string& names, const std::string& value, std::optional<std::string>& target,
            const std::string& help);
  /// A positional argument that may be left out.
  void optional_text(const std::string& name, const std::string& value, std::string& target,
                     const std::string& help);
  /// An option whose value may be left out, and then is empty.
  void flag_or_text(const std::string& names, const std::string& value,
                    std::optional<std::string>& target, const std::string& help);
  void integer(const std::string& names, std::optional<int>& target, int least,
               const std::string& help);
  void real(const std::string& names, const std::string& value, std::optional<double>& target,
            const std::string& help);
  /// It may be repeated.
  void texts(const std::string& names, const std::string& value, std::vector<std::string>& target,
             const std::string& help);

  /// Adds a command line to the examples that end the help.
  void example(const std::string& line);

 private:
  CLI::App& app_;
};

class Command {
 public:
  virtual ~Command() = default;

  virtual std::string name() const = 0;
  virtual std::string summary() const = 0;
  virtual void declare(Arguments& arguments) = 0;
  /// Prints its results to standard output. An InvalidArgument counts as wrong usage.
  virtual void run() = 0;

  /// In seconds. Every command takes it.
  std::optional<double> time_limit;
};

/// The command that the arguments choose, with its arguments read. If there is none to run, the
/// help or the fault has been printed, and `status` is the exit status.
Command* parse_command_line(std::span<const std::unique_ptr<Command>> commands, int argc,
                            const char* const* argv, int& status);

inline constexpr int kExitFault = 1;
inline constexpr int kExitUsage = 2;

std::unique_ptr<Command> info_command();
std::unique_ptr<Command> check_command();
std::unique_ptr<Command> diff_command();
std::unique_ptr<Command> view_command();
std::unique_ptr<Command> run_command();
std::unique_ptr<Command> bench_command();
std::unique_ptr<Command> split_command();
std::unique_ptr<Command> extract_command();
std::unique_ptr<Command> merge_command();
std::unique_ptr<Command> optimize_command();
std::unique_ptr<Command> compare_command();
std::unique_ptr<Command> convert_command();
std::unique_ptr<Command> quantize_command();
std::unique_ptr<Command> seal_command();
std::unique_ptr<Command> verify_command();
std::unique_ptr<Command> keygen_command();
std::unique_ptr<Command> encrypt_command();
std::unique_ptr<Command> decrypt_command();

}  // namespace kerf::cli
