#include "session/rehearsal.h"

#include "base/system.h"
#include "tensor/types.h"

namespace kerf {

MemoryNeed rehearse(const PipelineRunner& runner, const TensorMap& inputs,
                    const std::vector<std::string>& outputs) {
  MemoryNeed need;
  Team alone;
  Arena unused;
  const DenormalsFlushed flushed;
  try {
    runner.run(inputs, outputs, {.team = alone, .arena = unused, .need = &need});
  } catch (const Undecided&) {
    need.stop();
  }
  return need;
}

std::optional<TensorMap> stand_in_inputs(const PipelineDefinition& pipeline,
                                         const std::map<std::string, Shape>& shapes) {
  TensorMap inputs;
  for (const TensorInfo& input : pipeline.input_infos()) {
    if (!has_elements(input.type)) return std::nullopt;
    Shape shape;
    if (shapes.contains(input.name)) {
      shape = shapes.at(input.name);
    } else if (input.shape) {
      for (const Dimension& axis : *input.shape) shape.push_back(axis.size.value_or(1));
    } else {
      return std::nullopt;
    }
    inputs[input.name] = stand_in(input.type, shape);
  }
  return inputs;
}

}  // namespace kerf
