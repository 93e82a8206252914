#include "transform/quantize/calibration.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/stop.h"
#include "compare/same_conditions.h"
#include "passes/match.h"
#include "passes/model_pass.h"
#include "session/session_state.h"
#include "transform/quantize/layers.h"
#include "transform/quantize/node_writer.h"
#include "transform/quantize/placement.h"
#include "transform/quantize/sample_folder.h"
#include "transform/verify.h"

namespace kerf::quantizer {
namespace {

constexpr size_t kMostHeldSamples = 8;
constexpr size_t kMostHeldBytes = size_t{64} << 20;

/// Reductions within the model, so that no tensor outlives its readers. The sum shows a NaN.
constexpr const char* kProbes[] = {"ReduceMin", "ReduceMax", "ReduceSum"};

class Calibrator {
 public:
  Calibrator(const ModelDefinition& model, int threads)
      : session_(with_probes(model), {.threads = threads}) {}

  void observe(const TensorMap& given, const std::string& place) {
    Stop::check();
    const TensorMap sample = in_precision_of(*session_.pipeline(), given);
    const std::vector<Tensor> results = with_context([&] { return "cannot calibrate on " + place; },
                                                     [&] { return session_.run(sample, probes_); });
    auto next = results.begin();
    const auto number = [&] { return next++->values<float>()[0]; };
    for (Range* range : ranges_) {
      range->low = std::min(range->low, number());
      range->high = std::max(range->high, number());
      if (std::isnan(number()) || std::isinf(range->low) || std::isinf(range->high))
        range->is_finite = false;
    }
    hold(sample);
    ++result_.sample_count;
  }

  Calibration& result() { return result_; }

 private:
  PipelinePtr with_probes(const ModelDefinition& model) {
    const auto pass = [&](Graph& graph, const GraphPlace& place) {
      if (place.kind != GraphPlace::Kind::Main) return;
      NodeWriter writer{graph, imported_version(place.opsets, ""), graph.begin(), "probe"};
      while (writer.position != graph.end()) {
        const Node& node = *writer.position++;
        if (is_linear(node) && Layer::of(node)) {
          add_probes(writer, node.input(0));
          add_probes(writer, node.output());
        }
        for (Value* output : node.outputs()) {
          if (can_run_on_codes(node) && match::is_float32(output)) add_probes(writer, output);
        }
      }
    };
    return pipeline_of(std::make_shared<const ModelDefinition>(apply_to_graphs(model, pass)));
  }

  void add_probes(const NodeWriter& writer, Value* value) {
    const auto [entry, is_new] = result_.ranges.try_emplace(value->name());
    if (!is_new) return;
    ranges_.push_back(&entry->second);
    for (const char* op_type : kProbes) {
      Value* probe = writer.add(op_type, {value});
      writer.graph.add_output(probe);
      probes_.push_back(probe->name());
    }
  }

  void hold(TensorMap sample) {
    if (result_.first_samples.size() == kMostHeldSamples || held_bytes_ > kMostHeldBytes) return;
    for (auto& [name, tensor] : sample) {
      tensor = tensor.clone();
      held_bytes_ += tensor.byte_size();
    }
    result_.first_samples.push_back(std::move(sample));
  }

  Calibration result_;
  /// Each has a probe of each kind, in this order.
  std::vector<Range*> ranges_;
  std::vector<std::string> probes_;
  size_t held_bytes_ = 0;
  SessionState session_;
};

}  // namespace

Calibration calibrate(const ModelDefinition& model, const QuantizeOptions& options) {
  std::optional<SampleFolder> folder;
  if (!options.calibration_samples)
    folder.emplace(options.calibration_folder, names_of(model.required_inputs()));
  Calibrator calibrator =
      with_context([] { return "--calibrate, unlike --dynamic, has to run the model"; },
                   [&] { return Calibrator(model, options.verify.threads); });
  Calibration& result = calibrator.result();
  if (folder) {
    for (size_t i = 0; i < folder->size(); ++i) {
      if (const Progress& progress = options.verify.progress)
        progress("Calibrating", static_cast<double>(i) / static_cast<double>(folder->size()));
      calibrator.observe(folder->read(i), quote(folder->place(i)));
    }
  } else {
    while (const std::optional<TensorMap> sample = options.calibration_samples())
      calibrator.observe(*sample, fmt::format("sample {}", result.sample_count + 1));
  }
  if (result.sample_count == 0)
    fail(ErrorCode::InvalidInput, "there are no samples to calibrate on; give at least one");
  return std::move(result);
}

}  // namespace kerf::quantizer
