#include "session/session_state.h"

#include <algorithm>

#include "base/system.h"
#include "base/text.h"
#include "kernels/bfloat16_tile.h"
#include "kernels/instruction_limit.h"
#include "session/provider_choice.h"
#include "session/rehearsal.h"

namespace kerf {
namespace {

constexpr int kMostThreads = 1024;
/// The pages of Kerf's code that a session comes to touch, and a thread's stack and heap, as
/// measured.
constexpr size_t kCodeBytes = size_t{4} << 20;
constexpr size_t kBytesPerThread = size_t{64} << 10;

size_t count_threads(int wanted) {
  if (wanted < 0 || wanted > kMostThreads) {
    fail(ErrorCode::InvalidArgument, "{} threads are asked for; give 1 to {}, or 0 for every core",
         wanted, kMostThreads);
  }
  return static_cast<size_t>(wanted == 0 ? available_cores() : wanted);
}

}  // namespace

EngineOptions choose_engine_options(const PipelineDefinition& pipeline,
                                    const SessionOptions& options, NarrowResults narrow_results,
                                    std::vector<std::string>& warnings) {
  kernels::check_instruction_limit();
  const size_t branch_threads = count_threads(options.branch_threads);
  const CpuProvider::Aim aim = options.optimization == OptimizationLevel::All
                                   ? CpuProvider::Aim::Speed
                                   : CpuProvider::Aim::None;
  EngineOptions chosen{.providers = {},
                       .simplifies = options.optimization != OptimizationLevel::None,
                       .threads = std::max(count_threads(options.threads), branch_threads),
                       .overlaps_branches = branch_threads > 1 && options.memory_budget == 0};
  if (options.precision == Precision::Float32 || kernels::has_bfloat16_products()) {
    chosen.precision = options.precision;
  } else {
    warnings.emplace_back(
        "bf16 needs a processor with AVX-512 BF16 or Arm's BF16, and a build that is not "
        "optimized for size, so fp32 is used");
  }
  const bool caches = !options.cache_dir.empty() && !pipeline.is_confidential();
  if (!caches && !options.cache_dir.empty())
    warnings.emplace_back(
        "the cache is not used, since it would hold an encrypted model's weights");
  chosen.providers = choose_providers(options, std::make_shared<CpuProvider>(aim, narrow_results),
                                      chosen.threads, caches ? options.cache_dir : "", warnings);
  if (caches) {
    chosen.weights = WeightStore(std::make_shared<WeightCache>(options.cache_dir));
  } else if (options.memory_budget > 0 || options.one_stage_at_a_time) {
    chosen.weights = WeightStore();
  }
  if (options.memory_budget > 0)
    chosen.budget = std::make_shared<MemoryBudget>(options.memory_budget, chosen.fixed_memory);
  return chosen;
}

SessionState::SessionState(PipelinePtr pipeline, const SessionOptions& options,
                           NarrowResults narrow_results)
    : pipeline_(std::move(pipeline)),
      narrow_results_(narrow_results),
      engine_options_(choose_engine_options(*pipeline_, options, narrow_results, warnings_)),
      code_charge_(engine_options_.fixed_memory.charge(kCodeBytes +
                                                       kBytesPerThread * engine_options_.threads)),
      stage_slot_(options.one_stage_at_a_time && pipeline_->stages.size() > 1
                      ? std::make_unique<StageSlot>(*pipeline_, engine_options_)
                      : nullptr),
      runner_(pipeline_, engine_options_, stage_slot_.get()) {
  if (!engine_options_.budget) return;
  require_room_for_smallest_run();
  return_free_memory();
}

void SessionState::require_room_for_smallest_run() const {
  const auto is_open = [](const TensorInfo& input) {
    return !input.shape || !std::ranges::all_of(*input.shape, [](const Dimension& axis) {
      return axis.size.has_value();
    });
  };
  MemoryNeed need;
  try {
    need = need_for({});
  } catch (const Error& error) {
    // Open sizes of 1 need not suit. The first run checks the real ones.
    if (error.code() != ErrorCode::InvalidInput) throw;
    need.stop();
  }
  if (std::ranges::any_of(pipeline_->input_infos(), is_open)) need.stop();
  engine_options_.budget->require_room(need);
}

MemoryNeed SessionState::need_for(const std::map<std::string, Shape>& shapes) const {
  if (const std::optional<TensorMap> inputs = stand_in_inputs(*pipeline_, shapes)) {
    const std::scoped_lock turn(turn_);
    return choose_runner(*inputs, pipeline_->outputs).need;
  }
  MemoryNeed unknown;
  unknown.stop();
  return unknown;
}

SessionState::Choice SessionState::choose_runner(const TensorMap& inputs,
                                                 const std::vector<std::string>& outputs) const {
  Choice usual{runner_, rehearse(runner_, inputs, outputs)};
  const MemoryBudget* budget = engine_options_.budget.get();
  if (!budget || budget->has_room(usual.need) || !engine_options_.simplifies) return usual;
  const size_t usual_budget = budget->smallest_for(usual.need);
  const bool is_trial = !banded_runner_;
  if (is_trial) {
    EngineOptions options = engine_options_;
    options.providers.back() =
        std::make_shared<CpuProvider>(CpuProvider::Aim::Memory, narrow_results_);
    banded_runner_.emplace(pipeline_, options, stage_slot_.get());
  }
  Choice banded{*banded_runner_, rehearse(*banded_runner_, inputs, outputs)};
  // The second program takes memory too, which may be more than its bands save.
  if (is_trial && budget->smallest_for(banded.need) >= usual_budget) {
    banded_runner_.reset();
    return usual;
  }
  return banded.need.working_bytes() < usual.need.working_bytes() ? banded : usual;
}

size_t SessionState::count_lanes(int wanted) const {
  if (wanted < 0 || wanted > kMostThreads) {
    fail(ErrorCode::InvalidArgument,
         "{} concurrent runs are asked for; give 1 to {}, or 0 to let Kerf choose", wanted,
         kMostThreads);
  }
  if (takes_turns()) return 1;
  if (wanted > 0) return static_cast<size_t>(wanted);
  return std::max<size_t>(std::min(pipeline_->stages.size(), engine_options_.threads), 2);
}

std::vector<Tensor> SessionState::run(const TensorMap& inputs,
                                      const std::vector<std::string>& outputs,
                                      std::vector<LayerProfile>* profile, size_t threads) const {
  std::unique_lock turn(turn_, std::defer_lock);
  if (takes_turns()) turn.lock();
  const PipelineRunner* runner = &runner_;
  if (engine_options_.budget) {
    const Choice choice = choose_runner(inputs, outputs);
    engine_options_.budget->require_room(choice.need);
    runner = &choice.runner;
  }
  Arena arena(turn.owns_lock());
  if (const std::scoped_lock lock(mutex_); !idle_arenas_.empty()) {
    arena = std::move(idle_arenas_.back());
    idle_arenas_.pop_back();
  }
  const DenormalsFlushed flushed;
  Team team(threads == 0 ? engine_options_.threads : threads);
  std::vector<Tensor> results =
      runner->run(inputs, outputs, {.team = team, .arena = arena, .profile = profile});
  const std::scoped_lock lock(mutex_);
  idle_arenas_.push_back(std::move(arena));
  return results;
}

}  // namespace kerf
