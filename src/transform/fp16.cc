#include "transform/fp16.h"

#include <algorithm>
#include <deque>
#include <limits>

#include "base/fail.h"
#include "compare/difference.h"
#include "compare/same_conditions.h"
#include "compare/samples.h"
#include "ops/composer.h"
#include "passes/fp16/choice.h"
#include "passes/fp16/range.h"
#include "passes/fp16/retype.h"
#include "passes/surgery.h"
#include "session/session_state.h"
#include "transform/kept_nodes.h"
#include "transform/verify.h"

namespace kerf {
namespace {

using fp16::Flow;
using fp16::NodeSet;

/// The part of the tolerance that the measured inputs may use up. The rest is for other inputs, and
/// for other runtimes.
constexpr double kMargin = 0.7;
/// Each is a run of the model. About two for each halving find one layer among thousands.
constexpr int kMostTrials = 48;

PipelinePtr as_pipeline(ModelDefinition model) {
  return pipeline_of(std::make_shared<ModelDefinition>(std::move(model)));
}

/// Adds an output with the largest finite magnitude of `value`, computed before `position`, so that
/// the tensor need not outlive its readers.
std::string add_probe(Graph& graph, Graph::Position position, Value* value) {
  const auto add = [&](const char* op_type, const std::vector<Value*>& inputs) {
    Value* output = graph.fresh_value("probe");
    graph.insert(position, {.op_type = op_type, .opset = Composer::kOpset}, inputs, {&output, 1});
    return output;
  };
  const auto number = [&](float number) {
    Value* constant = graph.fresh_value("probe");
    constant->initializer = Weight::of(Tensor::of<float>({}, {number}));
    return constant;
  };
  Value* magnitude = add("Abs", {value});
  Value* is_finite = add("Less", {magnitude, number(std::numeric_limits<float>::infinity())});
  Value* peak = add("ReduceMax", {add("Where", {is_finite, magnitude, number(0)})});
  graph.add_output(peak);
  return peak->name();
}

/// Runs the model and its float16 forms on one set of inputs.
class Trials {
 public:
  /// Throws if Kerf cannot run the model.
  Trials(const Flow& flow, const VerifyOptions& options)
      : flow_(flow),
        // As in the verification, since fusing layers would save roundings that others make.
        session_{.threads = options.threads, .optimization = OptimizationLevel::None},
        original_(as_pipeline(fp16::retype(flow, {}, false))) {
    SampleOptions samples = options.samples;
    samples.given = in_precision_of(*original_, samples.given);
    inputs_ = make_samples(*original_, samples, kRevealingSizes);
    measure();
  }

  /// Of the main graph's tensors.
  const fp16::Peaks& peaks() const { return peaks_; }

  /// How far the results are from the original's if these nodes compute in float16.
  double difference(const NodeSet& halved) const {
    std::vector<Tensor> results;
    try {
      results = run(as_pipeline(fp16::retype(flow_, halved, false)), original_->outputs);
    } catch (const Error& error) {
      // Rounding may lead to an index or a size that is invalid.
      if (error.code() == ErrorCode::OutOfMemory) throw;
      return std::numeric_limits<double>::infinity();
    }
    double largest = 0;
    for (size_t i = 0; i < results.size(); ++i)
      largest = std::max(largest, relative_difference(expected_[i], results[i]));
    return largest;
  }

 private:
  std::vector<Tensor> run(const PipelinePtr& model, const std::vector<std::string>& names) const {
    const PipelinePtr seeded = with_same_random_numbers(original_, model).second;
    return SessionState(seeded, session_).run(inputs_, names);
  }

  void measure() {
    const Graph& source = flow_.model().graph;
    Graph graph = surgery::open_graph(source);
    std::vector<std::string> names = original_->outputs;
    std::vector<const Value*> probed;
    const auto probe = [&](std::span<Value* const> values, Graph::Position position) {
      for (Value* value : values) {
        const Value* twin = value ? source.find(value->name()) : nullptr;
        if (!match::is_float32(twin) || fp16::stored_floats(twin) || !twin->is_needed()) continue;
        probed.push_back(twin);
        names.push_back(add_probe(graph, position, value));
      }
    };
    auto position = graph.begin();
    probe(graph.inputs(), position);
    while (position != graph.end()) {
      const Node& node = *position++;
      probe(node.outputs(), position);
    }
    expected_ =
        run(as_pipeline({.header = flow_.model().header, .graph = std::move(graph)}), names);
    const size_t outputs = original_->outputs.size();
    for (size_t i = 0; i < probed.size(); ++i)
      peaks_[probed[i]] = expected_[outputs + i].values<float>()[0];
    expected_.resize(outputs);
  }

  const Flow& flow_;
  SessionOptions session_;
  PipelinePtr original_;
  TensorMap inputs_;
  std::vector<Tensor> expected_;
  fp16::Peaks peaks_;
};

/// Nothing if the model cannot be run. The verification that follows reports why.
std::optional<Trials> prepare_trials(const Flow& flow, const VerifyOptions& options) {
  if (!options.enabled) return {};
  try {
    return Trials(flow, options);
  } catch (const Error&) {
    return {};
  }
}

/// The nodes that compute in float16 if those with a reason do not.
NodeSet choose(const Flow& flow, NodeSet candidates, const fp16::Reasons& reasons) {
  NodeSet kept;
  for (const auto& [node, reason] : reasons) {
    kept.insert(node);
    candidates.erase(node);
  }
  return fp16::without_needless_casts(flow, std::move(candidates), kept);
}

/// Starts from float32 and halves runs of layers, the longest first. A run that takes the results
/// too far is split, until single layers are left.
void keep_imprecise(const Flow& flow, const NodeSet& candidates, const Trials& trials, double limit,
                    fp16::Reasons& reasons) {
  std::vector<const Node*> layers;
  for (const Node* node : flow.nodes()) {
    if (candidates.contains(node) && !reasons.contains(node)) layers.push_back(node);
  }
  for (const Node* node : layers) reasons[node] = "the results would lose too much precision";

  std::deque<std::span<const Node*>> runs = {layers};
  for (int trial = 0; trial < kMostTrials && !runs.empty(); ++trial, runs.pop_front()) {
    const std::span<const Node*> run = runs.front();
    fp16::Reasons remaining = reasons;
    for (const Node* node : run) remaining.erase(node);
    // Needless Casts stay for now, since removing them would shield a layer from its trial.
    NodeSet halved = candidates;
    std::erase_if(halved, [&](const Node* node) { return remaining.contains(node); });
    if (trials.difference(halved) <= limit) {
      reasons = std::move(remaining);
    } else if (run.size() > 1) {
      runs.insert(runs.end(), {run.first(run.size() / 2), run.subspan(run.size() / 2)});
    }
  }
}

}  // namespace

ModelDefinition convert_to_fp16(const ModelDefinition& model, const ConvertOptions& options,
                                ConvertReport& report) {
  const Flow flow(model);
  const NodeSet candidates = fp16::halvable_nodes(flow);
  fp16::Reasons reasons;
  const KeptNodes kept(flow.model(), options.keep_fp32);
  for (const Node* node : flow.nodes()) {
    if (kept.contains(*node)) reasons[node] = "it was asked for";
  }

  const std::optional<Trials> trials = prepare_trials(flow, options.verify);
  reasons.merge(fp16::out_of_range(flow, candidates, trials ? trials->peaks() : fp16::Peaks()));
  if (trials) {
    const double limit = kMargin * options.verify.tolerance.value_or(kFp16Tolerance);
    keep_imprecise(flow, candidates, *trials, limit, reasons);
  }

  for (const Node* node : flow.nodes()) {
    if (reasons.contains(node)) report.kept_float32.push_back({node->label(), reasons.at(node)});
  }
  return fp16::retype(flow, choose(flow, candidates, reasons), options.fp16_io);
}

}  // namespace kerf
