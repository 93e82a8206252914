#include "compare/comparison.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "base/text.h"
#include "compare/difference.h"
#include "compare/divergence.h"
#include "compare/same_conditions.h"
#include "compare/samples.h"
#include "passes/cost.h"
#include "tensor/types.h"

namespace kerf {
namespace {

using Names = std::vector<std::string>;
/// From the names on one side to those on the other.
using Pairing = std::map<std::string, std::string>;

bool contains(const Names& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

bool has_tensor(const PipelineDefinition& pipeline, const std::string& name) {
  return std::ranges::any_of(pipeline.stages, [&](const ModelPtr& stage) {
    const Value* value = stage->graph.find(name);
    return value && (value->producer() || value->initializer || value->is_input());
  });
}

/// Pairs equal names, and the others by position if both sides have as many.
Pairing pair_names(Names first, Names second, std::vector<std::string>& warnings) {
  Pairing pairing;
  for (const std::string& name : first) {
    if (contains(second, name)) pairing[name] = name;
  }
  const auto is_paired = [&](const std::string& name) { return pairing.contains(name); };
  std::erase_if(first, is_paired);
  std::erase_if(second, is_paired);
  for (size_t i = 0; first.size() == second.size() && i < first.size(); ++i) {
    pairing[first[i]] = second[i];
    warnings.push_back(
        fmt::format("{} is paired with {} by its position", quote(first[i]), quote(second[i])));
  }
  return pairing;
}

/// A model with narrow weights loses precision inside, whatever the types of its outputs.
std::optional<double> tolerance_for(std::initializer_list<PipelinePtr> pipelines,
                                    const CompareOptions& options) {
  check_tolerance(options.tolerance);
  if (options.tolerance) return options.tolerance;
  if (options.session.precision == Precision::BFloat16 ||
      options.second_session.value_or(options.session).precision == Precision::BFloat16)
    return default_tolerance(ElementType::BFloat16);
  for (const PipelinePtr& pipeline : pipelines) {
    for (const ModelPtr& stage : pipeline->stages) {
      for (const WeightPtr& weight : weights_of(stage->graph)) {
        if (is_narrow_float(weight->type())) return default_tolerance(weight->type());
      }
    }
  }
  return {};
}

/// Inputs for `reference` that suit `other` too, where only that fixes their shapes.
TensorMap shared_samples(const PipelineDefinition& reference, const PipelineDefinition& other,
                         const Pairing& inputs, SampleOptions samples) {
  const std::vector<TensorInfo> infos = other.input_infos();
  for (const TensorInfo& info : reference.input_infos()) {
    if (!inputs.contains(info.name) || Facts::of(info).shape()) continue;
    const auto twin = std::ranges::find(infos, inputs.at(info.name), &TensorInfo::name);
    if (const std::optional<Shape> shape = Facts::of(*twin).shape())
      samples.shapes.emplace(info.name, *shape);
  }
  samples.given = in_precision_of(reference, samples.given);
  return make_samples(reference, samples, kRevealingSizes);
}

void finish(const TensorMap& inputs, CompareReport& report) {
  report.agree = std::ranges::all_of(report.outputs, &TensorComparison::agrees);
  for (const auto& [name, tensor] : inputs) report.input_shapes[name] = tensor.shape();
}

void add_warnings(const SessionState& session, CompareReport& report) {
  for (const std::string& warning : session.warnings()) {
    if (!contains(report.warnings, warning)) report.warnings.push_back(warning);
  }
}

/// Runs `work`, and says in any Error which model it is about.
template <typename Work>
decltype(auto) in_model(const char* ordinal, const Work& work) {
  return with_context([&] { return fmt::format("the {} model", ordinal); }, work);
}

/// An output that the other model lacks has a fault.
std::vector<TensorComparison> compare_outputs(const Contender& reference, const Contender& other,
                                              const Pairing& pairing,
                                              std::optional<double> tolerance) {
  const Names& names = reference.session.pipeline()->outputs;
  Names fetched;
  for (const std::string& name : names) {
    if (pairing.contains(name)) fetched.push_back(pairing.at(name));
  }
  const std::vector<Tensor> expected =
      in_model("first", [&] { return reference.session.run(reference.inputs, names); });
  const std::vector<Tensor> actual =
      in_model("second", [&] { return other.session.run(other.inputs, fetched); });
  std::vector<TensorComparison> outputs;
  auto next = actual.begin();
  for (size_t i = 0; i < names.size(); ++i) {
    outputs.push_back(pairing.contains(names[i])
                          ? compare_tensors(names[i], expected[i], *next++, tolerance)
                          : TensorComparison{.name = names[i],
                                             .type = expected[i].type(),
                                             .shape = expected[i].shape(),
                                             .difference = std::numeric_limits<double>::infinity(),
                                             .fault = "is missing from the second model"});
  }
  return outputs;
}

/// The model's name for a saved tensor. Only outputs may go by their positions.
std::string name_in_model(const PipelineDefinition& pipeline, const std::string& name,
                          size_t saved_count) {
  if (has_tensor(pipeline, name)) return name;
  const Names& outputs = pipeline.outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (name == fmt::format("arr_{}", i)) return outputs[i];
  }
  if (saved_count == 1 && outputs.size() == 1) return outputs[0];
  fail(ErrorCode::InvalidInput,
       "the expected tensor {} is none of the model's, whose outputs are {}; name it as one{}",
       quote(name), quote_list(outputs), suggest(name, outputs));
}

/// The first tensor that differs among those compared.
std::optional<Divergence> earliest(const PipelineDefinition& pipeline,
                                   const std::vector<TensorComparison>& tensors) {
  std::map<std::string, const TensorComparison*> differing;
  for (const TensorComparison& tensor : tensors) {
    if (!tensor.agrees()) differing[tensor.name] = &tensor;
  }
  for (const ModelPtr& stage : pipeline.stages) {
    for (const Node& node : stage->graph.nodes()) {
      for (const std::string& name : names_of(node.outputs())) {
        if (differing.contains(name))
          return Divergence{*differing.at(name), node.label(), node.op_type};
      }
    }
  }
  return {};
}

}  // namespace

CompareReport compare_pipelines(const PipelinePtr& reference, const PipelinePtr& other,
                                const CompareOptions& options) {
  const std::optional<double> tolerance = tolerance_for({reference, other}, options);
  CompareReport report;
  const Pairing input_pairing = pair_names(reference->inputs, other->inputs, report.warnings);
  if (input_pairing.size() < other->inputs.size()) {
    fail(ErrorCode::InvalidInput,
         "the first model takes {} and the second {}; compare models with the same inputs",
         quote_list(reference->inputs), quote_list(other->inputs));
  }
  Pairing output_pairing = pair_names(reference->outputs, other->outputs, report.warnings);
  for (const std::string& name : reference->outputs) {
    if (has_tensor(*other, name)) output_pairing.emplace(name, name);
  }

  const TensorMap inputs = shared_samples(*reference, *other, input_pairing, options.samples);
  TensorMap other_inputs;
  for (const auto& [name, tensor] : inputs) {
    if (input_pairing.contains(name)) other_inputs[input_pairing.at(name)] = tensor;
    if (!contains(reference->inputs, name)) other_inputs[name] = tensor;  // It replaces a default.
  }
  other_inputs = in_precision_of(*other, other_inputs);

  const std::pair<PipelinePtr, PipelinePtr> seeded = with_same_random_numbers(reference, other);
  const SessionState first =
      in_model("first", [&] { return SessionState(seeded.first, options.session); });
  const SessionState second = in_model("second", [&] {
    return SessionState(seeded.second, options.second_session.value_or(options.session));
  });
  add_warnings(first, report);
  add_warnings(second, report);
  report.outputs =
      compare_outputs({first, inputs}, {second, other_inputs}, output_pairing, tolerance);
  finish(inputs, report);

  if (report.agree || !options.searches_inside) return report;
  Names differing;
  for (const TensorComparison& output : report.outputs) {
    if (!output.agrees()) differing.push_back(output.name);
  }
  report.first_divergence =
      find_divergence({first, inputs}, {second, other_inputs}, differing, tolerance);
  if (!report.first_divergence) report.first_divergence = earliest(*reference, report.outputs);
  return report;
}

CompareReport compare_with_saved(const PipelinePtr& pipeline, const TensorMap& saved,
                                 const CompareOptions& options) {
  const std::optional<double> tolerance = tolerance_for({pipeline}, options);
  SampleOptions samples = options.samples;
  TensorMap results;
  for (const auto& [name, tensor] : saved)
    (contains(pipeline->inputs, name) ? samples.given : results).emplace(name, tensor);
  if (results.empty()) {
    fail(ErrorCode::InvalidInput, "no result is expected, so nothing can be compared; save {}",
         quote_list(pipeline->outputs));
  }
  Names names;
  for (const auto& [name, tensor] : results)
    names.push_back(name_in_model(*pipeline, name, results.size()));

  CompareReport report;
  const auto warn_of_missing = [&](Names wanted, const auto& is_there, std::string_view warning) {
    std::erase_if(wanted, is_there);
    if (!wanted.empty()) report.warnings.push_back(std::string(warning) + quote_list(wanted));
  };
  warn_of_missing(
      pipeline->inputs, [&](const std::string& name) { return samples.given.contains(name); },
      "random numbers stand in for the inputs that are not given: ");
  warn_of_missing(
      pipeline->outputs, [&](const std::string& name) { return contains(names, name); },
      "nothing is expected of the outputs ");

  const SessionState session(pipeline, options.session);
  add_warnings(session, report);
  samples.given = in_precision_of(*pipeline, samples.given);
  const TensorMap inputs = make_samples(*pipeline, samples);
  const std::vector<Tensor> actual = session.run(inputs, names);
  for (const auto& [name, tensor] : results) {
    const size_t i = report.outputs.size();
    report.outputs.push_back(compare_tensors(names[i], tensor, actual[i], tolerance));
  }
  finish(inputs, report);
  report.first_divergence = earliest(*pipeline, report.outputs);
  return report;
}

}  // namespace kerf
