#include "report/benchmark.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/system.h"
#include "compare/samples.h"
#include "kernels/gemm_tile.h"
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

}  // namespace

BenchmarkReport measure_pipeline(const std::function<PipelinePtr()>& open,
                                 const BenchmarkOptions& options) {
  if (options.runs.value_or(1) < 1 || !(options.seconds >= 0)) {
    fail(ErrorCode::InvalidArgument,
         "a benchmark needs 1 or more runs, and a time of 0 seconds or more");
  }
  BenchmarkReport report;
  std::unique_ptr<SessionState> session;
  report.load =
      seconds_for([&] { session = std::make_unique<SessionState>(open(), options.session); });
  report.warnings = session->warnings();
  report.threads = static_cast<int>(session->engine_options().threads);
  report.instruction_set = kernels::vector_unit().instruction_set;

  const TensorMap inputs = make_samples(*session->pipeline(), options.samples);
  for (const auto& [name, tensor] : inputs) report.input_shapes[name] = tensor.shape();
  const auto run = [&] { session->run(inputs, session->pipeline()->outputs); };
  report.first_run = seconds_for(run);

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
  report.peak_memory_bytes = static_cast<double>(peak_resident_bytes());
  report.layers = profile_layers(*session, inputs, std::min(report.runs, kProfiledRuns));
  return report;
}

}  // namespace kerf
