#pragma once

#include "kerf/sample_options.h"
#include "pipeline/pipeline.h"

namespace kerf {

/// The sizes to try for open axes that the options leave open.
struct SizePreference {
  /// For the first axis of an input.
  int64_t batch = 1;
  /// The others get the smallest size from this one on that the model accepts.
  int64_t least = 1;
};

/// For comparing two models. Sizes of 1 would hide a tensor that is broadcast or transposed by
/// mistake.
inline constexpr SizePreference kRevealingSizes = {.batch = 2, .least = 16};

/// Whether its name ties it to other axes, as a placeholder such as "?" does not.
bool shares_size(const Dimension& axis);

/// Whether the user gives any input, shape or size.
bool gives_sizes(const SampleOptions& options);

/// A shape for every input, with which shape inference finds no fault.
std::map<std::string, Shape> choose_shapes(const PipelineDefinition& pipeline,
                                           const SampleOptions& options,
                                           const SizePreference& preference = {});

/// The shapes with which costs are counted: a batch of 1, and other axes large enough for attention
/// and strided layers to weigh what they do in use. Costs are only estimates, so where nothing is
/// given and no sizes can be guessed, this is empty.
std::map<std::string, Shape> cost_shapes(const PipelineDefinition& pipeline,
                                         const SampleOptions& options);

/// Up to two more sets of shapes that the model accepts, beside that for kRevealingSizes: with
/// other batches, and with odd and unequal sizes where it takes them. Empty if no axis is left
/// open.
std::vector<std::map<std::string, Shape>> other_shapes(const PipelineDefinition& pipeline,
                                                       const SampleOptions& options);

/// The given inputs, and random ones for the rest: floats from 0 to 1, and integers of 0 or 1,
/// which are valid as indices and as masks. A seed gives the same numbers on every machine.
TensorMap make_samples(const PipelineDefinition& pipeline, const SampleOptions& options,
                       const SizePreference& preference = {});

}  // namespace kerf
