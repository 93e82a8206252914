#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kerf/sample_options.h"
#include "kerf/tensor_info.h"
#include "kerf/verification.h"

namespace kerf {

/// What even stages have equally much of.
enum class Balance {
  Compute,
  /// Bytes of weights.
  Weights,
  /// Nodes on the longest path from an input.
  Depth,
};

/// Reads "compute", "weights" or "depth".
KERF_API Balance parse_balance(std::string_view text);

/// Reads "NAME=1x64x8x8" or "NAME=int64:batch,?,4", where ? is a size that nothing is known about.
KERF_API TensorInfo parse_output_shape(std::string_view text);

/// Where to cut: give one of `parts`, `at`, `by_op`, `supported_ops` and `memory`. With none, the
/// model is cut in two.
struct SplitOptions {
  /// This many even stages, cut where little data crosses.
  std::optional<int> parts = {};
  /// Names of tensors or nodes, or patterns with * and ?. The stage before a cut is what its tensor
  /// needs. Names of which none depends on another make one cut together.
  std::vector<std::string> at = {};

  /// Whether to run the stages and the whole, and fail if they differ.
  bool verify = true;
  /// As a fraction of an output's largest magnitude. The default is 1e-4, and 1e-2 for float16.
  std::optional<double> tolerance = {};
  /// The inputs with which to weigh the nodes and to verify.
  SampleOptions samples = {};
  /// For verifying, and for predicting memory; 0 stands for every core.
  int threads = 0;

  /// For `parts`.
  Balance balance = Balance::Compute;
  /// Operators. A stage starts at each run of one of them, and others stay with what precedes them.
  std::vector<std::string> by_op = {};
  /// An accelerator's operators. Stages alternate between it and the host.
  std::vector<std::string> supported_ops = {};
  /// With one size in bytes, the fewest stages that each run within it. With several, one stage for
  /// each.
  std::vector<size_t> memory = {};

  /// The stages that compute in float16, counted from 1. What crosses a cut keeps its type.
  std::vector<int> fp16 = {};
  /// The same for every stage.
  bool fp16_all = false;
  /// Simplifies each stage, as optimize() does.
  bool optimize = false;
  /// Shapes of tensors, or of nodes' first results, for where they cannot be inferred. Without a
  /// type, that of the node's first input is taken.
  std::vector<TensorInfo> output_shapes = {};
  /// If false, nodes are named by stage, operator and number. Tensors keep their names.
  bool keeps_node_names = true;
  /// Keeps only what follows the first cut, so that the tensors there are the pipeline's inputs.
  bool drops_first_stage = false;
  /// Adds each stage's predicted memory, and the best places for a cut, to the report.
  bool surveys = false;
  Progress progress = {};
};

/// One stage of a split.
struct StageReport {
  size_t nodes = 0;
  /// At the report's input shapes.
  double flops = 0;
  double weight_bytes = 0;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  /// The peak of a session of this stage alone, and its inputs. Only a survey or a cut by memory
  /// gives it.
  std::optional<size_t> predicted_bytes = {};
  /// "accelerator" or "host" in a cut by supported operators, and else empty. The stage's metadata
  /// has it too, under "kerf.device".
  std::string device = {};
  bool is_fp16 = false;
  /// The nodes of a float16 stage that would overflow or lose too much.
  std::vector<std::string> kept_float32 = {};
};

/// A place where little data would cross.
struct CutPoint {
  /// The tensors to name in SplitOptions::at.
  std::vector<std::string> at;
  /// The fractions of the compute and of the weights that lie before it.
  double compute_before = 0;
  double weights_before = 0;
  size_t crossing_tensors = 0;
  /// Absent if a size depends on the data.
  std::optional<double> crossing_bytes = {};
};

/// What split() has made.
struct SplitReport {
  std::vector<StageReport> stages;
  /// The shapes that the costs are for.
  std::map<std::string, Shape> input_shapes;
  /// If verified, how far the stages' results are from the whole's, measured as the tolerance is.
  std::optional<double> difference;
  /// If not, why.
  std::string unverified_because;
  /// The inputs' shapes in each run of the verification.
  std::vector<std::map<std::string, Shape>> verified_shapes = {};
  /// From a survey: the narrowest place in each tenth of the model.
  std::vector<CutPoint> cut_points = {};
};

/// Names are of tensors or nodes, or are patterns, as in SplitOptions::at.
struct ExtractOptions {
  /// The new inputs. If empty, those of the model's that are needed.
  std::vector<std::string> from = {};
  /// The new outputs. If empty, those of the model's that depend on `from`.
  std::vector<std::string> to = {};
  /// As in SplitOptions.
  std::vector<TensorInfo> output_shapes = {};
  /// Its samples are inputs of the whole model.
  VerifyOptions verify = {};
};

/// The account of a model that was extracted or merged.
struct ModelReport {
  size_t nodes = 0;
  double weight_bytes = 0;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  Verification verification;
};

/// As `kerf extract` and `kerf merge` print it, without and with --json.
KERF_API std::string to_text(const ModelReport& report);
KERF_API std::string to_json(const ModelReport& report);

}  // namespace kerf
