#include "kerf/session.h"

#include "api/guard.h"
#include "format/onnx_writer.h"
#include "pipeline/pipeline_file.h"
#include "pipeline/pipeline_writer.h"
#include "providers/catalog.h"
#include "report/benchmark.h"
#include "report/profiler.h"
#include "session/run_stream.h"
#include "session/session_state.h"
#include "transform/optimize/optimizer.h"

namespace kerf {
namespace {

using Opener = std::function<PipelinePtr()>;

Opener opener_of(const Pipeline& model, const SessionOptions& options) {
  return [&] {
    const Trust& trust = options.trust;
    if (trust.sha256 || trust.public_key || trust.secret) {
      fail(ErrorCode::InvalidArgument,
           "a digest or a key applies only as a model's files are opened; give the model's path");
    }
    if (!options.checks_digests) return model.definition();
    fail(ErrorCode::InvalidArgument,
         "digests can be checked only as a pipeline's files are opened; give the path of its "
         "folder or its pipeline.json");
  };
}

Opener opener_of(const std::filesystem::path& path, const SessionOptions& options) {
  return [&] {
    const TraceSpan span("read");
    return Pipeline::open(path, {.checks_digests = options.checks_digests, .trust = options.trust})
        .definition();
  };
}

std::shared_ptr<Profiler> start_profiler(const SessionOptions& options) {
  return guarded([&] { return std::make_shared<Profiler>(options); });
}

#ifdef KERF_RUN_ONLY
void save_optimized(const PipelineDefinition& /*pipeline*/, const SessionOptions& /*options*/) {
  fail(ErrorCode::Unsupported,
       "this Kerf was built only to run models, and saves none; leave optimized_model_filepath "
       "out, or use `kerf optimize`");
}
#else
void save_optimized(PipelineDefinition pipeline, const SessionOptions& options) {
  const TraceSpan span("save optimized model");
  if (pipeline.is_confidential()) {
    fail(ErrorCode::InvalidArgument,
         "saving the optimized model would put an encrypted one on the disk as plain text; leave "
         "optimized_model_filepath out");
  }
  if (options.optimization != OptimizationLevel::None) {
    for (ModelPtr& stage : pipeline.stages) {
      OptimizeReport unused;
      stage = optimize_model(stage, {.verify = {.enabled = false}}, unused);
    }
  }
  if (pipeline.stages.size() == 1) {
    write_onnx(*pipeline.stages.front(), options.optimized_model_filepath);
  } else {
    write_pipeline(pipeline, options.optimized_model_filepath, "");
  }
}
#endif

std::shared_ptr<const SessionState> load(const Opener& open, const SessionOptions& options,
                                         const Profiler& profiler) {
  return profiler.record([&] {
    const TraceSpan span("load");
    return guarded([&] {
      auto state = std::make_shared<const SessionState>(open(), options, NarrowResults::KeptWide);
      if (!options.optimized_model_filepath.empty()) save_optimized(*state->pipeline(), options);
      return state;
    });
  });
}

BenchmarkReport measure(const Opener& open, const BenchmarkOptions& options) {
  return guarded([&] {
    Profiler profiler(options.session);
    BenchmarkReport report = profiler.record([&] { return measure_pipeline(open, options); });
    report.profile_file = profiler.end().string();
    return report;
  });
}

}  // namespace

Session::Session(const Pipeline& model, const SessionOptions& options)
    : profiler_(start_profiler(options)),
      state_(load(opener_of(model, options), options, *profiler_)) {}

Session::Session(const std::filesystem::path& path, const SessionOptions& options)
    : profiler_(start_profiler(options)),
      state_(load(opener_of(path, options), options, *profiler_)) {}

Pipeline Session::model() const { return Pipeline(state_->pipeline()); }

std::vector<TensorInfo> Session::inputs() const { return state_->pipeline()->input_infos(); }

std::vector<TensorInfo> Session::outputs() const { return state_->pipeline()->output_infos(); }

std::vector<std::string> Session::providers() const {
  std::vector<std::string> names;
  for (const ProviderPtr& provider : state_->engine_options().providers)
    names.emplace_back(provider->name());
  return names;
}

const std::vector<std::string>& Session::warnings() const { return state_->warnings(); }

std::vector<Tensor> Session::run(const TensorMap& inputs) const {
  return run(inputs, state_->pipeline()->outputs);
}

std::vector<Tensor> Session::run(const TensorMap& inputs,
                                 const std::vector<std::string>& outputs) const {
  return profiler_->record([&] {
    const TraceSpan span("run");
    return guarded([&] { return state_->run(inputs, outputs); });
  });
}

std::vector<Tensor> Session::run(const TensorMap& inputs, const std::vector<std::string>& outputs,
                                 const StopOptions& stop) const {
  const StopScope scope(stop);
  return run(inputs, outputs);
}

ResultStream Session::run_stream(InputSource source, const StreamOptions& options) const {
  return guarded([&] {
    const auto& outputs = options.outputs.empty() ? state_->pipeline()->outputs : options.outputs;
    const auto run = [profiler = profiler_, state = state_, outputs](const TensorMap& inputs,
                                                                     size_t threads) {
      return profiler->record([&] {
        const TraceSpan span("run");
        return guarded([&] { return state->run(inputs, outputs, nullptr, threads); });
      });
    };
    return ResultStream(std::make_unique<RunStream>(std::move(source), run,
                                                    state_->count_lanes(options.concurrent_runs),
                                                    state_->engine_options().threads));
  });
}

std::filesystem::path Session::end_profiling() const {
  return guarded([&] { return profiler_->end(); });
}

std::vector<std::string> available_providers() { return provider_names(); }

BenchmarkReport benchmark(const std::filesystem::path& path, const BenchmarkOptions& options) {
  return measure(opener_of(path, options.session), options);
}

BenchmarkReport benchmark(const Pipeline& model, const BenchmarkOptions& options) {
  return measure(opener_of(model, options.session), options);
}

}  // namespace kerf
