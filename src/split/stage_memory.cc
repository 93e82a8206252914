#include "split/stage_memory.h"

#include <algorithm>

#include "base/trace.h"
#include "graph/edit.h"
#include "kerf/error.h"
#include "passes/cost.h"
#include "session/memory_forecast.h"
#include "weights/held_weight.h"

namespace kerf::splitting {
namespace {

double bytes_of(const Value& value, const Graph& sized) {
  const Value* twin = value.initializer ? nullptr : sized.find(value.name());
  return twin ? tensor_bytes(twin->facts).value_or(0) : 0;
}

/// The most that results take at once, if the nodes run in order and nothing is fused.
double live_bytes(const Graph& graph, const Graph& sized) {
  std::unordered_map<const Value*, size_t> reads;
  double live = 0;
  double peak = 0;
  for (const Node& node : graph.nodes()) {
    for (const Value* output : node.outputs()) {
      if (output && output->is_needed()) live += bytes_of(*output, sized);
    }
    peak = std::max(peak, live);
    for (const Value* operand : node.operands()) {
      if (operand && operand->producer() && !operand->is_output() &&
          ++reads[operand] == operand->uses().size())
        live -= bytes_of(*operand, sized);
    }
  }
  return peak;
}

MemoryForecast forecast(const ModelDefinition& stage, const Graph& sized, int threads) {
  // An input that holds a shape becomes a constant, since planning stops at unknown ones.
  const auto known_elements = [&](const Value* input) {
    return input->initializer ? nullptr : sized.find(input->name())->facts.constant;
  };
  std::vector<Value*> inputs = stage.graph.inputs();
  std::erase_if(inputs, known_elements);
  const auto model = std::make_shared<ModelDefinition>(
      ModelDefinition{stage.header, copy_of(stage.graph, inputs, stage.graph.outputs())});
  std::map<std::string, Shape> shapes;
  for (const Value* input : stage.required_inputs()) {
    if (const WeightPtr elements = known_elements(input)) {
      model->graph.find(input->name())->initializer = elements;
    } else if (const std::optional<Shape> shape = sized.find(input->name())->facts.shape()) {
      shapes[input->name()] = *shape;
    }
  }
  const TraceScope untraced(nullptr);
  try {
    return forecast_peak(std::make_shared<PipelineDefinition>(PipelineDefinition::of(model)),
                         {.threads = threads}, shapes);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::InvalidArgument) throw;
    return {.largest_part = "", .is_complete = false};
  }
}

}  // namespace

size_t stage_memory(const ModelDefinition& stage, const Graph& sized, int threads) {
  const MemoryForecast planned = forecast(stage, sized, threads);
  const std::vector<WeightPtr> weights = weights_of(stage.graph);
  auto bytes = static_cast<double>(planned.peak_bytes);
  // A model that came as bytes holds its weights twice, but the stage will be read from a file.
  for (const WeightPtr& weight : weights) bytes -= static_cast<double>(resident_bytes(*weight));
  const double least =
      planned.is_complete ? 0 : total_bytes(weights) + live_bytes(stage.graph, sized);
  bytes = std::max(bytes, least);
  for (const Value* input : stage.graph.inputs()) bytes += bytes_of(*input, sized);
  return static_cast<size_t>(std::min(bytes, 0x1p63));
}

}  // namespace kerf::splitting
