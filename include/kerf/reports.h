#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kerf/export.h"
#include "kerf/profile.h"
#include "kerf/split_options.h"
#include "kerf/tensor_info.h"

namespace kerf {

/// What a model says about itself.
struct ModelInfo {
  int64_t ir_version = 0;
  /// By domain; the default one is "".
  std::map<std::string, int64_t> opsets;
  std::string producer_name;
  std::string producer_version;
  std::string domain;
  int64_t version = 0;
  std::string description;
  std::string graph_name;
  std::map<std::string, std::string> metadata;
};

struct NodeInfo {
  std::string name;
  std::string op_type;
  std::string domain;
  /// "" stands for an omitted one.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

struct NodeSummary {
  NodeInfo node;
  /// Its outputs, with their inferred shapes.
  std::vector<TensorInfo> results;
  double flops = 0;
};

struct OperatorSummary {
  /// With its domain in front, unless that is the default one.
  std::string name;
  size_t count = 0;
  double flops = 0;
  bool is_supported = true;
};

/// The memory that a session would add to its process, from its loading through a run.
struct MemoryPrediction {
  /// Without a budget.
  size_t peak_bytes = 0;
  size_t smallest_budget_bytes = 0;
  /// The largest thing that has to be in memory whole.
  std::string largest_part;
  /// If false, some shapes follow from data, and both figures are lower bounds.
  bool is_complete = true;
};

/// What `kerf info` shows.
struct ModelSummary {
  ModelInfo info;
  size_t stages = 1;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  size_t node_count = 0;
  /// The most frequent first.
  std::vector<OperatorSummary> operators;
  double parameters = 0;
  double weight_bytes = 0;
  /// At `input_shapes`; absent if no shapes could be found.
  std::optional<double> flops;
  std::map<std::string, Shape> input_shapes;
  /// Empty unless asked for.
  std::vector<NodeSummary> nodes;
  /// At `input_shapes`; absent if there are none, or if Kerf cannot run the model.
  std::optional<MemoryPrediction> memory;
  std::string unpredicted_because;
};

/// What `kerf run` shows about one result.
struct TensorSummary {
  std::string name;
  ElementType type = ElementType::Undefined;
  Shape shape;
  /// Of the elements that are not NaN; NaN if there are none.
  double minimum = 0;
  double maximum = 0;
  double mean = 0;
  size_t nans = 0;
};

/// What the layers of one operator cost in a run, together.
struct OperatorProfile {
  std::string op_type;
  size_t layers = 0;
  double seconds = 0;
};

/// What `kerf bench` shows. Times are in seconds.
struct BenchmarkReport {
  std::map<std::string, Shape> input_shapes;
  int threads = 0;
  std::string instruction_set;
  double load = 0;
  /// The first run also packs the weights.
  double first_run = 0;
  size_t runs = 0;
  double fastest = 0;
  double median = 0;
  double percentile_90 = 0;
  double percentile_99 = 0;
  /// The most that the whole process has had resident.
  double peak_memory_bytes = 0;
  /// In the order in which they run, each with its median time.
  std::vector<LayerProfile> layers;
  std::vector<std::string> warnings;
  /// The slowest first.
  std::vector<OperatorProfile> operators;
  /// For each thread, the caller first, the share of a run in which it works.
  std::vector<double> busy_shares;
  /// The most that the session has added to the process. If that had a higher peak earlier, this
  /// is the most that was seen between runs.
  size_t added_memory_bytes = 0;
  /// 0 if there is none.
  size_t memory_budget_bytes = 0;
  std::optional<MemoryPrediction> predicted_memory;
  /// The index of the layer at which the most is alive, if that is known for any.
  std::optional<size_t> peak_layer;
  /// The trace, if the session's options enable profiling.
  std::string profile_file;
};

KERF_API TensorSummary summarize(const std::string& name, const Tensor& tensor);

// Each report as text for a terminal, with every name made printable, and as JSON.

KERF_API std::string to_text(const ModelSummary& summary);
KERF_API std::string to_text(const std::vector<TensorSummary>& tensors);
KERF_API std::string to_text(const BenchmarkReport& report, size_t most_layers = 10);
KERF_API std::string to_text(const SplitReport& report);

KERF_API std::string to_json(const ModelSummary& summary);
KERF_API std::string to_json(const std::vector<TensorSummary>& tensors);
KERF_API std::string to_json(const BenchmarkReport& report);
KERF_API std::string to_json(const SplitReport& report);

}  // namespace kerf
