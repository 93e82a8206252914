#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kerf/model.h"
#include "kerf/verification.h"

namespace kerf {

/// An axis of an input that is to take any size.
struct DynamicAxis {
  /// Empty for every input that has the axis.
  std::string input;
  /// It may count from the end.
  int64_t axis = 0;
  std::string name = "batch";
};

/// Reads "images:0=batch", or "0=batch" for every input.
KERF_API DynamicAxis parse_dynamic_axis(std::string_view text);

/// What convert() changes. Any options may be combined.
struct ConvertOptions {
  /// New shapes, by input. The constants that hold the old sizes are rewritten.
  std::map<std::string, Shape> shapes = {};
  /// These axes are open, whatever `shapes` says.
  std::vector<DynamicAxis> dynamic = {};
  /// Put ConvTranspose or DepthToSpace in place of Resize and Upsample, where that is exact.
  bool replace_resize = false;
  /// Declare the type and the shape of every inner tensor.
  bool infer_shapes = false;
  /// Whether the result saves its weights into `<path>.data`, or inside. If absent, as before.
  std::optional<bool> external_data = {};
  /// Entries to add or to replace.
  std::map<std::string, std::string> metadata = {};
  VerifyOptions verify = {};
  /// The version of ONNX's default domain to move to.
  std::optional<int64_t> opset = {};
  /// Compute in float16, but for layers that would overflow or lose too much. They are found by
  /// runs on the inputs of `verify`, and by their constants alone if that is not enabled.
  bool fp16 = false;
  /// The same, with float16 inputs and outputs too.
  bool fp16_io = false;
  /// Nodes, patterns with * and ?, or operators that stay float32.
  std::vector<std::string> keep_fp32 = {};
};

/// What a report says about one node.
struct NodeNote {
  /// The node's name, or failing that its first output's.
  std::string node;
  std::string text;
};

/// What convert() has changed, and what it has left.
struct ConvertReport {
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  /// The constants that follow the new sizes.
  std::vector<NodeNote> rewritten_constants;
  /// Those that count along an axis whose size changes, and may or may not be meant to stay.
  std::vector<NodeNote> doubtful_constants;
  std::vector<NodeNote> replaced_resizes;
  /// Each with the reason.
  std::vector<NodeNote> kept_resizes;
  /// Where sizes change, the original is no complete reference. These say what was shown instead.
  std::vector<std::string> size_checks;
  /// It has a difference only if every step was compared with the model before it.
  Verification verification;
  /// Those of the converted model.
  int64_t opset = 0;
  int64_t ir_version = 0;
  /// The layers that could have been float16, each with the reason why it is not.
  std::vector<NodeNote> kept_float32;
};

/// What convert() returns.
struct Conversion {
  Model model;
  ConvertReport report;
};

/// Changes a model and verifies the result. No file is written, and no unchanged weight copied.
KERF_API Conversion convert(const Model& model, const ConvertOptions& options);

/// As `kerf convert` prints it, without and with --json.
KERF_API std::string to_text(const ConvertReport& report);
KERF_API std::string to_json(const ConvertReport& report);

}  // namespace kerf
