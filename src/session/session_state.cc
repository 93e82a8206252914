#include "session/session_state.h"

#include <algorithm>

#include "base/system.h"
#include "base/text.h"
#include "kernels/instruction_limit.h"
#include "providers/cpu/cpu_provider.h"

namespace kerf {
namespace {

constexpr int kMostThreads = 1024;

size_t count_threads(int wanted) {
  if (wanted < 0 || wanted > kMostThreads) {
    fail(ErrorCode::InvalidArgument, "{} threads are asked for; give 1 to {}, or 0 for every core",
         wanted, kMostThreads);
  }
  return static_cast<size_t>(wanted == 0 ? available_cores() : wanted);
}

EngineOptions choose_engine_options(const SessionOptions& options,
                                    std::vector<std::string>& warnings) {
  kernels::check_instruction_limit();
  const size_t branch_threads = count_threads(options.branch_threads);
  for (const std::string& name : options.providers) {
    if (name == CpuProvider::kName || name == "cpu") continue;
    warnings.push_back(
        fmt::format("the provider {} is not available, so the CPU is used; this build has {}",
                    quote(name), quote_list(provider_names())));
  }
  return {
      .providers = {std::make_shared<CpuProvider>(options.optimization == OptimizationLevel::All)},
      .simplifies = options.optimization != OptimizationLevel::None,
      .threads = std::max(count_threads(options.threads), branch_threads),
      .overlaps_branches = branch_threads > 1};
}

}  // namespace

std::vector<std::string> provider_names() { return {std::string(CpuProvider::kName)}; }

SessionState::SessionState(PipelinePtr pipeline, const SessionOptions& options)
    : pipeline_(std::move(pipeline)),
      engine_options_(choose_engine_options(options, warnings_)),
      runner_(pipeline_, engine_options_) {}

std::vector<Tensor> SessionState::run(const TensorMap& inputs,
                                      const std::vector<std::string>& outputs,
                                      std::vector<LayerProfile>* profile) const {
  Arena arena;
  if (const std::scoped_lock lock(mutex_); !idle_arenas_.empty()) {
    arena = std::move(idle_arenas_.back());
    idle_arenas_.pop_back();
  }
  const DenormalsFlushed flushed;
  Team team(engine_options_.threads);
  std::vector<Tensor> results =
      runner_.run(inputs, outputs, {.team = team, .arena = arena, .profile = profile});
  const std::scoped_lock lock(mutex_);
  idle_arenas_.push_back(std::move(arena));
  return results;
}

}  // namespace kerf
