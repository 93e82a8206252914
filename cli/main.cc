#include <array>
#include <iostream>

#include "command_line.h"
#include "interruption.h"
#include "kerf/error.h"
#include "kerf/terminal.h"
#include "kerf/text.h"

int main(int argc, char** argv) {
  using namespace kerf::cli;
  try {
    const std::array commands = {info_command(),     check_command(),    view_command(),
                                 run_command(),      bench_command(),    compare_command(),
                                 diff_command(),     split_command(),    extract_command(),
                                 merge_command(),    optimize_command(), convert_command(),
                                 quantize_command(), seal_command(),     verify_command(),
                                 keygen_command(),   encrypt_command(),  decrypt_command()};
    int status = 0;
    Command* command = parse_command_line(commands, argc, argv, status);
    if (!command) return status;
    const kerf::TextWidth width(kerf::terminal_width());
    kerf::StopOptions stop{.cancellation = cancel_on_signals()};
    if (command->time_limit) stop.time_limit = std::chrono::duration<double>(*command->time_limit);
    const kerf::StopScope scope(std::move(stop));
    command->run();
    if (!std::cout.flush())
      throw kerf::Error(kerf::ErrorCode::File, "cannot write to standard output");
    pass_on_signal();
    return 0;
  } catch (const std::exception& error) {
    pass_on_signal();
    std::cerr << "kerf: error: " << kerf::printable(error.what()) << '\n';
    const auto* known = dynamic_cast<const kerf::Error*>(&error);
    return known && known->code() == kerf::ErrorCode::InvalidArgument ? kExitUsage : kExitFault;
  }
}
