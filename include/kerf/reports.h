#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "kerf/export.h"
#include "kerf/profile.h"
#include "kerf/provider_reports.h"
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

/// A node, with its tensors by name.
struct NodeInfo {
  std::string name;
  std::string op_type;
  std::string domain;
  /// "" stands for an omitted one.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// An attribute as a summary lists it.
struct AttributeSummary {
  /// What stands for a tensor, a graph or a function's parameter, such as "float32[8, 3]".
  struct Description {
    std::string text;
  };

  std::string name;
  std::variant<Description, int64_t, float, std::string, std::vector<int64_t>, std::vector<float>,
               std::vector<std::string>>
      value;
};

struct NodeSummary;

/// The graph in one of a node's attributes.
struct SubgraphSummary {
  std::string attribute;
  /// Their cost is that of one run of the subgraph.
  std::vector<NodeSummary> nodes;
};

/// A node with its shapes and its cost.
struct NodeSummary {
  NodeInfo node;
  /// Its outputs, with their inferred shapes.
  std::vector<TensorInfo> results;
  double flops = 0;
  /// Its inputs likewise, without the omitted ones.
  std::vector<TensorInfo> operands = {};
  /// All but its subgraphs.
  std::vector<AttributeSummary> attributes = {};
  /// Of the constants that it reads.
  double weight_bytes = 0;
  /// At the summary's input shapes; absent if those do not tell.
  std::optional<double> result_bytes = {};
  /// From 1 in a pipeline, and 0 in a single model.
  size_t stage = 0;
  std::vector<SubgraphSummary> subgraphs = {};
};

/// An initializer, the value of a Constant node, or a tensor among another node's attributes.
struct WeightInfo {
  std::string name;
  /// Empty in the main graph, and else such as "loop1.body" or "my.domain.Gelu()".
  std::string scope;
  /// From 1 in a pipeline, and 0 in a single model.
  size_t stage = 0;
  ElementType type = ElementType::Undefined;
  Shape shape;
  /// As a file holds it when it is dense; 0 for strings.
  size_t bytes = 0;
};

/// A figure is NaN if no element counts for it, as with strings. Complex numbers count by their
/// magnitudes.
struct WeightStatistics {
  /// Of the elements that are not NaN.
  double minimum = std::numeric_limits<double>::quiet_NaN();
  double maximum = std::numeric_limits<double>::quiet_NaN();
  /// Of the finite elements. The standard deviation is that of a population.
  double mean = std::numeric_limits<double>::quiet_NaN();
  double deviation = std::numeric_limits<double>::quiet_NaN();
  size_t zeros = 0;
  size_t nans = 0;
  size_t infinities = 0;
};

/// A weight that has been read for a summary.
struct WeightSummary {
  WeightInfo weight;
  WeightStatistics statistics;
};

/// The nodes that have one operator, together.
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
  /// Absent unless asked for.
  std::optional<std::vector<WeightSummary>> weights = {};
  /// Absent unless the session's options name providers. Its figures are at `input_shapes`.
  std::optional<PartitionSummary> partition = {};
  std::vector<std::string> warnings = {};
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
  /// The inputs that a stream gets through in a second, if that was measured.
  std::optional<double> streamed_per_second;
  /// Each provider by itself, if there are several.
  std::vector<ProviderTimes> providers = {};
};

/// Reads every element.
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
