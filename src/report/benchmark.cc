#include "report/benchmark.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/arithmetic.h"
#include "base/system.h"
#include "base/trace.h"
#include "compare/samples.h"
#include "kernels/gemm_tile.h"
#include "report/partition_summary.h"
#include "report/prediction.h"
#include "session/run_stream.h"
#include "session/session_state.h"

namespace kerf {
namespace {

constexpr size_t kLeastRuns = 5;
constexpr size_t kMostRuns = 100'000;
constexpr size_t kProfiledRuns = 7;

template <typename Work>
double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// By nearest rank.
double percentile(std::vector<double> times, size_t percent) {
  std::ranges::sort(times);
  return times[std::max<size_t>((times.size() * percent + 99) / 100, 1) - 1];
}

std::vector<LayerProfile> profile_layers(const SessionState& session, const TensorMap& inputs,
                                         size_t runs) {
  std::vector<std::vector<LayerProfile>> profiles(runs);
  for (std::vector<LayerProfile>& profile : profiles)
    session.run(inputs, session.pipeline()->outputs, &profile);
  std::vector<LayerProfile> layers = profiles.front();
  for (size_t i = 0; i < layers.size(); ++i) {
    std::vector<double> times;
    for (const std::vector<LayerProfile>& profile : profiles) {
      if (profile.size() == layers.size()) times.push_back(profile[i].seconds);
    }
    layers[i].seconds = percentile(times, 50);
  }
  return layers;
}

std::vector<OperatorProfile> sum_by_operator(const std::vector<LayerProfile>& layers) {
  std::map<std::string, OperatorProfile> sums;
  for (const LayerProfile& layer : layers) {
    OperatorProfile& sum = sums[layer.op_type];
    sum = {layer.op_type, sum.layers + 1, sum.seconds + layer.seconds};
  }
  std::vector<OperatorProfile> operators;
  for (const auto& [op_type, sum] : sums) operators.push_back(sum);
  std::ranges::stable_sort(operators, std::greater(), &OperatorProfile::seconds);
  return operators;
}

std::vector<double> busy_shares(const Trace::ThreadTotals& totals) {
  if (totals.busy.empty()) return {1};  // A thread that is alone never waits.
  std::vector<double> shares;
  for (const std::chrono::duration<double> busy : totals.busy)
    shares.push_back(busy / totals.elapsed);
  return shares;
}

/// How far the process's resident memory has risen since this was made.
class MemoryRise {
 public:
  void sample() { highest_seen_ = std::max(highest_seen_, current_resident_bytes()); }

  /// The system's own record misses nothing, but says nothing until an earlier peak is passed.
  size_t bytes() const {
    const size_t peak = peak_resident_bytes();
    return std::max(highest_seen_, peak > earlier_peak_ ? peak : 0) - start_;
  }

 private:
  size_t earlier_peak_ = peak_resident_bytes();
  size_t start_ = current_resident_bytes();
  size_t highest_seen_ = start_;
};

void time_runs(FunctionRef<void()> run, const BenchmarkOptions& options, BenchmarkReport& report) {
  const TraceScope untraced(nullptr);
  std::vector<double> times;
  double total = 0;
  const auto wants_more = [&] {
    if (options.runs) return std::cmp_less(times.size(), *options.runs);
    return times.size() < kLeastRuns || (total < options.seconds && times.size() < kMostRuns);
  };
  while (wants_more()) total += times.emplace_back(seconds_for(run));
  report.runs = times.size();
  report.fastest = percentile(times, 0);
  report.median = percentile(times, 50);
  report.percentile_90 = percentile(times, 90);
  report.percentile_99 = percentile(times, 99);
}

double streamed_per_second(const SessionState& session, const TensorMap& inputs, size_t runs) {
  const TraceScope untraced(nullptr);
  const size_t lanes = session.count_lanes(0);
  const auto run = [&](const TensorMap& own, size_t threads) {
    return session.run(own, session.pipeline()->outputs, nullptr, threads);
  };
  const auto stream = [&](size_t count) {
    const auto source = [&] { return count-- > 0 ? std::optional(inputs) : std::nullopt; };
    RunStream results(source, run, lanes, session.engine_options().threads);
    while (results.next()) continue;
  };
  stream(lanes);  // Each lane needs an arena.
  const size_t count = round_up(runs, lanes);
  return static_cast<double>(count) / seconds_for([&] { stream(count); });
}

void profile_runs(const SessionState& session, const TensorMap& inputs, BenchmarkReport& report) {
  Trace totals(0);
  const TraceScope scope(&totals);
  report.layers = profile_layers(session, inputs, std::min(report.runs, kProfiledRuns));
  report.operators = sum_by_operator(report.layers);
  report.busy_shares = busy_shares(totals.thread_totals());
  const auto peak = std::ranges::max_element(report.layers, {}, [](const LayerProfile& layer) {
    return layer.live_tensors.empty() ? 0 : layer.live_bytes;
  });
  if (peak != report.layers.end() && !peak->live_tensors.empty())
    report.peak_layer = peak - report.layers.begin();
}

/// Its times are the report's.
ProviderTimes times_of(const SessionState& session, const BenchmarkReport& report) {
  const PartitionSummary partition =
      summarize_partition(*session.pipeline(), session.engine_options(), report.input_shapes);
  ProviderTimes times{partition.providers.front(), report.load, report.first_run, report.median};
  double total = 0;
  for (const PieceSummary& piece : partition.pieces) {
    total += piece.flops;
    if (piece.provider != times.provider) continue;
    ++times.pieces;
    times.share += piece.flops;
  }
  times.share /= std::max(total, 1.0);
  return times;
}

/// Times each of the session's providers by itself.
void compare_providers(const std::function<PipelinePtr()>& open, const SessionState& session,
                       const TensorMap& inputs, BenchmarkOptions options, BenchmarkReport& report) {
  const TraceScope untraced(nullptr);
  const std::vector<ProviderPtr>& providers = session.engine_options().providers;
  if (providers.size() == 2) report.providers.push_back(times_of(session, report));
  for (const ProviderPtr& provider : std::span(providers).subspan(report.providers.size())) {
    options.session.providers = {std::string(provider->name())};
    BenchmarkReport own;
    own.input_shapes = report.input_shapes;
    std::optional<SessionState> alone;
    own.load =
        seconds_for([&] { alone.emplace(open(), options.session, NarrowResults::KeptWide); });
    const auto run = [&] { alone->run(inputs, alone->pipeline()->outputs); };
    own.first_run = seconds_for(run);
    time_runs(run, options, own);
    report.providers.push_back(times_of(*alone, own));
  }
}

}  // namespace

BenchmarkReport measure_pipeline(const std::function<PipelinePtr()>& open,
                                 const BenchmarkOptions& options) {
  if (options.runs.value_or(1) < 1 || !(options.seconds >= 0)) {
    fail(ErrorCode::InvalidArgument,
         "a benchmark needs 1 or more runs, and a time of 0 seconds or more");
  }
  // Plans describe their layers only under a trace, though it need keep no events.
  Trace eventless(0);
  const bool keeps_events = Trace::current() != nullptr;
  const TraceScope scope(keeps_events ? Trace::current() : &eventless);

  BenchmarkReport report;
  MemoryRise rise;
  std::unique_ptr<SessionState> session;
  report.load = seconds_for([&] {
    const TraceSpan span("load");
    session = std::make_unique<SessionState>(open(), options.session, NarrowResults::KeptWide);
  });
  report.warnings = session->warnings();
  report.threads = static_cast<int>(session->engine_options().threads);
  report.instruction_set = kernels::vector_unit().instruction_set;
  report.memory_budget_bytes = options.session.memory_budget;

  const TensorMap inputs = make_samples(*session->pipeline(), options.samples);
  size_t made_up_bytes = 0;
  for (const auto& [name, tensor] : inputs) {
    report.input_shapes[name] = tensor.shape();
    if (!options.samples.given.contains(name)) made_up_bytes += tensor.byte_size();
  }
  const auto run = [&] {
    const TraceSpan span("run");
    return session->run(inputs, session->pipeline()->outputs);
  };
  report.first_run = seconds_for(run);
  time_runs([&] { run(); }, options, report);
  rise.sample();
  report.peak_memory_bytes = static_cast<double>(peak_resident_bytes());
  report.added_memory_bytes = std::max(rise.bytes(), made_up_bytes) - made_up_bytes;

  if (options.streams)
    report.streamed_per_second = streamed_per_second(*session, inputs, report.runs);
  profile_runs(*session, inputs, report);
  for (size_t i = 0; keeps_events && i < std::min(report.runs, kProfiledRuns); ++i) run();
  if (session->engine_options().providers.size() > 1) {
    compare_providers(open, *session, inputs, options, report);
    return report;
  }
  std::string obstacle;
  report.predicted_memory =
      predict_memory(session->pipeline(), options.session, report.input_shapes, obstacle);
  if (!report.predicted_memory) report.warnings.push_back("memory is not predicted: " + obstacle);
  return report;
}

}  // namespace kerf
