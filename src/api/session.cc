#include "kerf/session.h"

#include "api/guard.h"
#include "report/benchmark.h"
#include "session/session_state.h"

namespace kerf {

Session::Session(const Pipeline& model, const SessionOptions& options)
    : state_(guarded(
          [&] { return std::make_shared<const SessionState>(model.definition(), options); })) {}

Session::Session(const std::filesystem::path& path, const SessionOptions& options)
    : Session(Pipeline::open(path), options) {}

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
  return guarded([&] { return state_->run(inputs, outputs); });
}

std::vector<std::string> available_providers() { return provider_names(); }

BenchmarkReport benchmark(const std::filesystem::path& path, const BenchmarkOptions& options) {
  return guarded(
      [&] { return measure_pipeline([&] { return Pipeline::open(path).definition(); }, options); });
}

BenchmarkReport benchmark(const Pipeline& model, const BenchmarkOptions& options) {
  return guarded([&] { return measure_pipeline([&] { return model.definition(); }, options); });
}

}  // namespace kerf
