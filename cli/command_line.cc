#include "command_line.h"

#include <CLI/CLI.hpp>
#include <iostream>
#include <limits>

#include "kerf/text.h"

namespace kerf::cli {

void Arguments::flag(const std::string& names, bool& target, const std::string& help) {
  app_.add_flag(names, target, help);
}

void Arguments::text(const std::string& names, const std::string& value, std::string& target,
                     const std::string& help) {
  app_.add_option(names, target, help)->type_name(value)->required(!names.starts_with('-'));
}

void Arguments::text(const std::string& names, const std::string& value,
                     std::optional<std::string>& target, const std::string& help) {
  app_.add_option_function<std::string>(
          names, [&target](const std::string& text) { target = text; }, help)
      ->type_name(value);
}

void Arguments::optional_text(const std::string& name, const std::string& value,
                              std::string& target, const std::string& help) {
  app_.add_option(name, target, help)->type_name(value);
}

void Arguments::flag_or_text(const std::string& names, const std::string& value,
                             std::optional<std::string>& target, const std::string& help) {
  app_.add_option_function<std::string>(
          names, [&target](const std::string& text) { target = text; }, help)
      ->type_name("[" + value + "]")
      ->expected(0, 1);
}

void Arguments::integer(const std::string& names, std::optional<int>& target, int least,
                        const std::string& help) {
  app_.add_option_function<int>(
          names, [&target](const int& value) { target = value; }, help)
      ->type_name("N")
      ->check(CLI::Range(least, std::numeric_limits<int>::max()).description(""));
}

void Arguments::real(const std::string& names, const std::string& value,
                     std::optional<double>& target, const std::string& help) {
  app_.add_option_function<double>(
          names, [&target](const double& number) { target = number; }, help)
      ->type_name(value);
}

void Arguments::texts(const std::string& names, const std::string& value,
                      std::vector<std::string>& target, const std::string& help) {
  app_.add_option(names, target, help)->type_name(value)->allow_extra_args(false);
}

void Arguments::example(const std::string& line) {
  const std::string earlier = app_.get_footer();
  app_.footer((earlier.empty() ? "For example:" : earlier) + "\n  " + line);
}

Command* parse_command_line(std::span<const std::unique_ptr<Command>> commands, int argc,
                            const char* const* argv, int& status) {
  CLI::App app("Kerf opens, cuts and runs ONNX models.", "kerf");
  app.set_version_flag("--version", "kerf " + std::string(version()));
  app.require_subcommand(0, 1);
  for (const std::unique_ptr<Command>& command : commands) {
    Arguments arguments(*app.add_subcommand(command->name(), command->summary()));
    command->declare(arguments);
    arguments.real("--time-limit", "SECONDS", command->time_limit,
                   "Give up after this many seconds");
  }
  status = kExitUsage;
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    status = app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    std::cerr << "kerf: error: " << printable(error.what()) << "; see `kerf "
              << (chosen.empty() ? "" : chosen.front()->get_name() + " ") << "--help`\n";
    return nullptr;
  }
  for (const std::unique_ptr<Command>& command : commands) {
    if (app.got_subcommand(command->name())) return command.get();
  }
  std::cerr << app.help();
  return nullptr;
}

}  // namespace kerf::cli
