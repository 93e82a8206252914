#include "transform/quantize/quantizer.h"

#include <algorithm>

#include "base/fail.h"
#include "compare/difference.h"
#include "compare/same_conditions.h"
#include "compare/samples.h"
#include "passes/cost.h"
#include "passes/model_pass.h"
#include "transform/quantize/calibration.h"
#include "transform/quantize/losses.h"
#include "transform/quantize/prepare.h"

namespace kerf::quantizer {
namespace {

/// DynamicQuantizeLinear came with the first, and scales along an axis with the second.
constexpr int64_t kLeastOpset = 11;
constexpr int64_t kPerChannelOpset = 13;

void check_options(const QuantizeOptions& options) {
  const int ways = int{options.dynamic} + int{!options.calibration_folder.empty()} +
                   int{options.calibration_samples != nullptr};
  if (ways != 1) {
    fail(ErrorCode::InvalidArgument,
         "give either --calibrate with sample inputs, or --dynamic, which needs none");
  }
  if (options.keep_worst > 0 && !options.verify.enabled) {
    fail(ErrorCode::InvalidArgument,
         "--keep-worst has to run the model to find those layers; leave out --no-verify");
  }
  check_tolerance(options.verify.tolerance);
}

void require_layers(const ModelDefinition& model) {
  bool has_layers = false;
  bool is_quantized = false;
  apply_to_graphs(model, [&](Graph& graph, const GraphPlace& /*place*/) {
    for (const Node& node : graph.nodes()) {
      has_layers |= Layer::of(node).has_value();
      is_quantized |= node.op_type.ends_with("uantizeLinear") ||
                      node.op_type.ends_with("Integer") || node.op_type.starts_with("QLinear") ||
                      node.op_type == "MatMulNBits";
    }
  });
  if (has_layers) return;
  fail(ErrorCode::Unsupported, "{}",
       is_quantized ? "the model is quantized already; start from its float32 original"
                    : "the model has nothing to quantize: no Conv, MatMul, Gemm or embedding table "
                      "with constant weights; use it as it is");
}

/// Chooses the inputs on which errors are measured, and measures them if the model can run.
class Measurement {
 public:
  Measurement(const QuantizeOptions& options, QuantizeReport& report)
      : options_(options), report_(report) {
    if (!options.verify.enabled)
      report.verification.unverified_because = "verification was turned off";
  }

  void of_layers(const ModelPtr& model, Scheme& scheme,
                 std::vector<TensorMap> calibration_samples) {
    attempt([&] {
      choose_samples(PipelineDefinition::of(model), std::move(calibration_samples));
      report_.layers = rank_layers(*model, scheme, samples_, options_);
    });
  }

  void of_outputs(const ModelPtr& original, const ModelPtr& quantized) {
    attempt(
        [&] { report_.outputs = compare_outputs(original, quantized, samples_, options_.verify); });
    Verification& verification = report_.verification;
    if (!verification.unverified_because.empty()) return report_.measured_on.clear();
    for (const auto& [name, tensor] : samples_[0]) verification.input_shapes[name] = tensor.shape();
    verification.all_input_shapes = {verification.input_shapes};
    for (const TensorComparison& output : report_.outputs) {
      verification.difference = std::max(verification.difference.value_or(0), output.difference);
      if (!options_.verify.tolerance || output.agrees()) continue;
      report_.warnings.push_back(fmt::format(
          "the output {} differs by {:.2g}, and the tolerance is {:.2g}; keep more layers with "
          "--keep-worst",
          quote(output.name), output.difference, output.tolerance));
    }
  }

 private:
  bool is_asked_for_inputs() const { return gives_sizes(options_.verify.samples); }

  void choose_samples(const PipelineDefinition& pipeline, std::vector<TensorMap> calibration) {
    if (!calibration.empty() && !is_asked_for_inputs()) {
      samples_ = std::move(calibration);
      report_.measured_on = fmt::format("{} of the calibration samples", samples_.size());
      return;
    }
    SampleOptions samples = options_.verify.samples;
    samples.given = in_precision_of(pipeline, samples.given);
    report_.measured_on = samples.given.empty() ? "random inputs" : "the given inputs";
    samples_ = {make_samples(pipeline, samples, kRevealingSizes)};
  }

  /// What Kerf cannot run, or not on made-up inputs, is reported as unverified.
  void attempt(FunctionRef<void()> work) {
    std::string& excuse = report_.verification.unverified_because;
    try {
      if (excuse.empty()) work();
    } catch (const Error& error) {
      const ErrorCode code = error.code();
      const bool has_run = !report_.layers.empty();
      if (code != ErrorCode::Unsupported && code != ErrorCode::OutOfMemory &&
          (code != ErrorCode::InvalidInput || (is_asked_for_inputs() && !has_run))) {
        throw;
      }
      if (options_.keep_worst > 0 && !has_run)
        throw error.within("--keep-worst has to run the model");
      excuse = error.what();
    }
  }

  const QuantizeOptions& options_;
  QuantizeReport& report_;
  std::vector<TensorMap> samples_;
};

size_t weight_bytes(const ModelDefinition& model) {
  return static_cast<size_t>(total_bytes(weights_of(model.graph)));
}

}  // namespace

ModelPtr quantize_model(const ModelPtr& model, const QuantizeOptions& options,
                        QuantizeReport& report) {
  check_options(options);
  ModelDefinition plain = with_plain_layers(*model);
  Scheme scheme{.kept = KeptNodes(plain, options.keep_fp32),
                .scales = WeightScales(options.per_tensor, options.full_range)};
  const int64_t opset = options.dynamic || options.per_tensor ? kLeastOpset : kPerChannelOpset;
  const auto floats = std::make_shared<const ModelDefinition>(prepared(std::move(plain), opset));
  require_layers(*floats);

  Calibration calibration;
  if (!options.dynamic) {
    calibration = calibrate(*floats, options);
    scheme.ranges = std::move(calibration.ranges);
  }
  Measurement measurement(options, report);
  measurement.of_layers(floats, scheme, std::move(calibration.first_samples));
  auto result = std::make_shared<const ModelDefinition>(scheme.apply(*floats, report));
  measurement.of_outputs(model, result);
  if (options.verify.progress) options.verify.progress("Quantizing", 1);

  report.calibration_samples = calibration.sample_count;
  report.bytes_before = weight_bytes(*model);
  report.bytes_after = weight_bytes(*result);
  report.opset = imported_version(result->header.opsets, "");
  if (report.quantized_layers == 0) report.warnings.emplace_back("every layer stays float32");
  return result;
}

}  // namespace kerf::quantizer
