#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kerf/compare_options.h"
#include "kerf/convert.h"
#include "kerf/model.h"
#include "kerf/verification.h"

namespace kerf {

/// Gives the inputs of one run at each call, and nothing after the last. They need to stay valid
/// only until the next call.
using SampleSource = std::function<std::optional<TensorMap>()>;

/// Give one of `calibration_folder`, `calibration_samples` and `dynamic`.
struct QuantizeOptions {
  /// Sample inputs in .npy, .npz and .pb files, from which the activations get fixed ranges.
  std::filesystem::path calibration_folder = {};
  /// The same from elsewhere. They are gone through once.
  SampleSource calibration_samples = {};
  /// Let each run find the ranges of its activations.
  bool dynamic = false;
  /// Names of nodes, patterns of them with * and ?, or operators, that stay float32.
  std::vector<std::string> keep_fp32 = {};
  /// So many of the layers that lose most stay float32 too.
  size_t keep_worst = 0;
  /// One scale for all of a layer's weights, in place of one for each output channel.
  bool per_tensor = false;
  /// Finer weights, whose products ONNX Runtime saturates on x86 without VNNI.
  bool full_range = false;
  /// Errors are measured on its inputs if it has any, else on the first calibration samples, and
  /// else on random inputs. One beyond its tolerance is only a warning.
  VerifyOptions verify = {};
};

/// What quantizing does to one layer alone.
struct LayerLoss {
  std::string node;
  std::string op_type;
  /// The root mean square of the error of its result, over that of the result, when its input is
  /// exact.
  double error = 0;
  /// Whether `keep_worst` has left it float32.
  bool is_kept = false;
};

/// What quantize() has done, and what that costs in precision.
struct QuantizeReport {
  /// 0 for dynamic quantization.
  size_t calibration_samples = 0;
  size_t quantized_layers = 0;
  /// Of the weights.
  size_t bytes_before = 0;
  size_t bytes_after = 0;
  int64_t opset = 0;
  /// The layers with weights that stay float32, each with the reason.
  std::vector<NodeNote> kept_float32;
  /// What the errors are measured on, such as "random inputs". Empty if they are not.
  std::string measured_on;
  /// Against the original's: the mean error over all runs, and else the worst of any run.
  std::vector<TensorComparison> outputs;
  /// Of the main graph. Those that lose most come first.
  std::vector<LayerLoss> layers;
  Verification verification;
  std::vector<std::string> warnings;
};

/// What quantize() returns.
struct Quantized {
  Model model;
  QuantizeReport report;
};

/// A model of standard ONNX with 8-bit layers, and with the same inputs and outputs. No error of
/// its results makes this throw, and no file is written.
KERF_API Quantized quantize(const Model& model, const QuantizeOptions& options);

/// As `kerf quantize` prints it, without and with --json. Only the JSON has the warnings.
KERF_API std::string to_text(const QuantizeReport& report);
KERF_API std::string to_json(const QuantizeReport& report);

}  // namespace kerf
