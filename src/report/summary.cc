#include "report/summary.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/glob.h"
#include "base/text.h"
#include "compare/samples.h"
#include "passes/cost.h"
#include "report/listings.h"
#include "report/node_list.h"
#include "report/operator_counts.h"
#include "report/weight_list.h"
#include "report/weight_statistics.h"
#include "tensor/convert.h"

namespace kerf {
namespace {

void add_weight_totals(const Graph& graph, ModelSummary& summary) {
  for (const WeightPtr& weight : weights_of(graph)) {
    summary.parameters += static_cast<double>(weight->size());
    summary.weight_bytes += static_cast<double>(weight->byte_size());
  }
}

std::vector<WeightSummary> summarize_weights(const PipelineDefinition& pipeline,
                                             const std::string& pattern) {
  const auto fits = [&](const std::string& name) {
    return is_glob(pattern) ? matches_glob(pattern, name) : name.find(pattern) != std::string::npos;
  };
  std::vector<WeightSummary> summaries;
  std::vector<std::string> others;
  for (const auto& [info, weight] : list_weights(pipeline)) {
    if (fits(info.name) || fits(full_name(info.scope, info.name))) {
      summaries.push_back({info, weight_statistics(*weight)});
    } else {
      others.push_back(info.name);
    }
  }
  if (summaries.empty() && !pattern.empty()) {
    fail(ErrorCode::InvalidInput, "no weight's name fits {}; the weights are {}{}", quote(pattern),
         quote_list(others), suggest(pattern, others));
  }
  return summaries;
}

}  // namespace

ModelInfo info_of(const ModelDefinition& model) {
  const ModelHeader& header = model.header;
  ModelInfo info;
  info.ir_version = header.ir_version;
  for (const OpsetImport& opset : header.opsets)
    info.opsets[canonical_domain(opset.domain)] = opset.version;
  info.producer_name = header.producer_name;
  info.producer_version = header.producer_version;
  info.domain = header.domain;
  info.version = header.model_version;
  info.description = header.doc_string;
  info.graph_name = model.graph.name;
  for (const MetadataEntry& entry : header.metadata) info.metadata[entry.key] = entry.value;
  return info;
}

NodeInfo info_of(const Node& node) {
  return {node.name, node.op_type, node.domain, names_of(node.inputs()), names_of(node.outputs())};
}

std::string operator_name(const Node& node) {
  return node.domain.empty() ? node.op_type : node.domain + "." + node.op_type;
}

ModelSummary summarize_pipeline(const PipelineDefinition& pipeline, const SampleOptions& samples,
                                bool lists_nodes, const std::optional<std::string>& weights) {
  ModelSummary summary;
  summary.info = info_of(*pipeline.stages.front());
  summary.stages = pipeline.stages.size();
  summary.inputs = pipeline.input_infos();
  summary.outputs = pipeline.output_infos();

  const bool is_sized_by_user = gives_sizes(samples);
  try {
    summary.input_shapes = choose_shapes(pipeline, samples);
    summary.flops = 0;
  } catch (const Error& error) {
    if (is_sized_by_user || error.code() != ErrorCode::InvalidInput) throw;
  }
  const std::vector<Graph> sized = pipeline.infer_stages(summary.input_shapes);

  OperatorCounts operators;
  for (size_t i = 0; i < sized.size(); ++i) {
    count_operators(sized[i], operators);
    const ModelDefinition& stage = *pipeline.stages[i];
    add_weight_totals(stage.graph, summary);
    for (const auto& function : stage.header.functions) add_weight_totals(*function->body, summary);
  }
  for (const auto& [name, entry] : operators) {
    summary.operators.push_back(entry);
    summary.node_count += entry.count;
    if (summary.flops) *summary.flops += entry.flops;
  }
  std::ranges::stable_sort(summary.operators, std::greater(), &OperatorSummary::count);

  if (lists_nodes) {
    const std::vector<Graph> symbolic =
        is_sized_by_user ? std::vector<Graph>() : pipeline.infer_stages();
    for (size_t i = 0; i < sized.size(); ++i) {
      const size_t stage = sized.size() > 1 ? i + 1 : 0;
      std::ranges::move(list_nodes(is_sized_by_user ? sized[i] : symbolic[i], sized[i], stage),
                        std::back_inserter(summary.nodes));
    }
  }
  if (weights) summary.weights = summarize_weights(pipeline, *weights);
  return summary;
}

TensorSummary summarize(const std::string& name, const Tensor& tensor) {
  TensorSummary summary{name, tensor.type(), tensor.shape(), NAN, NAN, NAN, 0};
  if (!is_convertible(tensor.type())) return summary;
  double sum = 0;
  for (const double value : to_vector<double>(aligned(tensor))) {
    if (std::isnan(value)) {
      ++summary.nans;
      continue;
    }
    summary.minimum = std::fmin(summary.minimum, value);
    summary.maximum = std::fmax(summary.maximum, value);
    sum += value;
  }
  if (summary.nans < tensor.size())
    summary.mean = sum / static_cast<double>(tensor.size() - summary.nans);
  return summary;
}

}  // namespace kerf
