#include "transform/sizes/verify_sizes.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/fail.h"
#include "base/text.h"
#include "compare/difference.h"
#include "compare/samples.h"
#include "passes/model_pass.h"
#include "passes/randomness.h"
#include "session/session_state.h"
#include "tensor/types.h"
#include "transform/sizes/batch_items.h"
#include "transform/verify.h"

namespace kerf::sizes {
namespace {

std::string format_shapes(const std::map<std::string, Shape>& shapes) {
  std::vector<std::string> parts;
  for (const auto& [name, shape] : shapes) parts.push_back(quote(name) + " " + format_shape(shape));
  return join(parts, ", ");
}

bool has_batch_name(const ResizedAxis& axis) {
  std::string name = axis.after.name;
  for (char& letter : name)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return name == "n" || name == "b" || name.find("batch") != std::string::npos;
}

/// The axes that may be the batch: one for each input, all alike.
std::vector<ResizedAxis> batch_axes(const SizePlan& plan) {
  auto first = std::ranges::find_if(plan.resized, has_batch_name);
  if (first == plan.resized.end()) first = std::ranges::find(plan.resized, 0, &ResizedAxis::axis);
  if (first == plan.resized.end() || first->before == 0 || first->after.size == 0) return {};
  std::vector<ResizedAxis> axes = {*first};
  for (const ResizedAxis& axis : plan.resized) {
    if (axis.before == first->before && axis.after == first->after &&
        std::ranges::count(axes, axis.input, &ResizedAxis::input) == 0)
      axes.push_back(axis);
  }
  return axes;
}

bool is_random(const ModelDefinition& model) {
  bool draws = false;
  for_each_node(model, [&](const Node& node) { draws = draws || draws_random_numbers(node); });
  return draws;
}

/// Whether a tensor has the declared sizes.
bool fits(const TensorInfo& declared, const Tensor& tensor) {
  const auto has_size = [](const Dimension& dimension, int64_t size) {
    return dimension.size.value_or(size) == size;
  };
  return !declared.shape || !has_elements(tensor.type()) ||
         std::ranges::equal(*declared.shape, tensor.shape(), has_size);
}

class Verifier {
 public:
  Verifier(const ModelPtr& original, const SizePlan& plan, const SizeChange& change,
           const VerifyOptions& options, std::vector<std::string>& checks)
      : original_(original),
        plan_(plan),
        change_(change),
        options_(options),
        checks_(checks),
        result_(pipeline_of(change.model)),
        batch_(batch_axes(plan)),
        others_{.shapes = plan.shapes, .resized = {}} {
    for (const ResizedAxis& axis : plan.resized) {
      const auto is_it = [&](const ResizedAxis& batch) {
        return batch.input == axis.input && batch.axis == axis.axis;
      };
      if (std::ranges::none_of(batch_, is_it)) others_.resized.push_back(axis);
    }
  }

  Verification verify() {
    const auto is_open = [](const ResizedAxis& axis) { return !axis.after.size; };
    Verification verification{.difference = 0.0};
    if (std::ranges::all_of(plan_.resized, is_open)) {
      verification = compare_on_old_sizes();
      if (!verification.difference) return verification;
    }
    if (!batch_.empty()) verification = combined(verification, compare_items());
    if (others_.resized.empty()) return verification;

    const Run run = run_result(samples_with(change_.other_sizes));
    checks_.push_back(
        fmt::format("It runs on {} and gives the declared shapes. There is nothing to compare "
                    "those results with",
                    format_shapes(run.shapes)));
    if (std::ranges::all_of(others_.resized, is_open)) return verification;
    return {.unverified_because =
                "the original does not run on the new sizes; compare the result "
                "with your framework's, as with `kerf compare --expect`",
            .input_shapes = run.shapes};
  }

 private:
  struct Run {
    TensorMap inputs;
    std::map<std::string, Shape> shapes = {};
    std::vector<Tensor> outputs = {};
  };

  /// The user's samples, with these sizes for the opened axes where they leave them open.
  SampleOptions samples_with(const std::map<std::string, int64_t>& sizes) const {
    SampleOptions samples = options_.samples;
    for (const ResizedAxis& axis : plan_.resized) {
      if (axis.after.size) continue;
      const auto given = samples.given.find(axis.input);
      if (given != samples.given.end() && axis.axis < given->second.shape().size())
        samples.dims.emplace(axis.after.name, given->second.shape()[axis.axis]);
    }
    samples.dims.insert(sizes.begin(), sizes.end());
    return samples;
  }

  /// Forces the opened ones among `axes` to their old sizes, without the inputs that have others.
  static void restore(std::span<const ResizedAxis> axes, SampleOptions& samples) {
    for (const ResizedAxis& axis : axes) {
      if (axis.after.size) continue;
      samples.dims[axis.after.name] = axis.before;
      samples.shapes.erase(axis.input);
      const auto given = samples.given.find(axis.input);
      if (given != samples.given.end() && axis.axis < given->second.shape().size() &&
          given->second.shape()[axis.axis] != axis.before)
        samples.given.erase(given);
    }
  }

  Verification compare_on_old_sizes() {
    VerifyOptions options = options_;
    restore(plan_.resized, options.samples);
    Verification verification =
        verify_change(original_, change_.model, options, {.result = "the converted model"});
    if (verification.difference) {
      checks_.push_back("It agrees with the original on " +
                        format_shapes(verification.input_shapes));
    }
    return verification;
  }

  Run run_result(const SampleOptions& samples) const {
    Run run{.inputs = make_samples(*result_, samples, kRevealingSizes)};
    for (const auto& [name, tensor] : run.inputs) run.shapes[name] = tensor.shape();
    try {
      run.outputs = SessionState(result_, session_options()).run(run.inputs, result_->outputs);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::InvalidInput && error.code() != ErrorCode::InvalidModel) throw;
      // Made-up inputs may not suit the original either, which then throws here.
      const PipelinePtr original = pipeline_of(original_);
      SessionState(original, session_options())
          .run(make_samples(*original, {}, kRevealingSizes), original->outputs);
      fail(ErrorCode::Mismatch, "the original runs, but the converted model does not, on {}: {}",
           format_shapes(run.shapes), error.what());
    }
    const std::vector<TensorInfo> declared = result_->output_infos();
    for (size_t i = 0; i < declared.size(); ++i) {
      if (fits(declared[i], run.outputs[i])) continue;
      fail(ErrorCode::Mismatch, "the output {} of the converted model is {}, but is declared as {}",
           quote(declared[i].name), format_shape(run.outputs[i].shape()),
           printable(describe(declared[i])));
    }
    return run;
  }

  /// Runs a new batch, and then its items in the model with the old batch, filled up if need be.
  Verification compare_items() {
    const ResizedAxis& batch = batch_.front();
    if (is_random(*original_))
      return {.unverified_because = "random numbers differ between batches of two sizes"};
    SampleOptions samples = samples_with(change_.other_sizes);
    if (!batch.after.size && samples.dims.at(batch.after.name) == batch.before) {
      samples.dims[batch.after.name] = change_.other_sizes.at(batch.after.name);
      for (const ResizedAxis& axis : batch_) samples.given.erase(axis.input);
    }
    restore(others_.resized, samples);
    const Run run = run_result(samples);
    const bool is_resized = std::ranges::any_of(
        others_.resized, [](const ResizedAxis& axis) { return axis.after.size.has_value(); });
    const SessionState reference(
        pipeline_of(is_resized ? change_sizes(*original_, others_).model : original_),
        session_options());

    const int64_t count = run.shapes.at(batch.input)[batch.axis];
    Verification verification{.difference = 0.0, .input_shapes = run.shapes};
    for (int64_t first = 0; first < count; first += batch.before) {
      Shape items;
      for (int64_t i = 0; i < batch.before; ++i) items.push_back((first + i) % count);
      TensorMap inputs = run.inputs;
      for (const ResizedAxis& axis : batch_)
        inputs[axis.input] = take(run.inputs.at(axis.input), axis.axis, items);
      const std::vector<Tensor> expected = reference.run(inputs, result_->outputs);
      for (size_t i = 0; i < expected.size(); ++i) {
        verification =
            combined(verification, compare_part(i, expected[i], run.outputs[i], count, items));
      }
    }
    if (verification.difference) {
      checks_.push_back(fmt::format("Each item of a batch of {} agrees with {} on batches of {}",
                                    count, is_resized ? "the resized model" : "the original",
                                    batch.before));
    }
    return verification;
  }

  Verification compare_part(size_t output, const Tensor& expected, const Tensor& all, int64_t count,
                            const Shape& items) const {
    const std::string name = quote(result_->outputs[output]);
    if (!has_elements(expected.type()))
      return {.unverified_because = "the output " + name + " is no tensor, to be taken apart"};
    const std::optional<Tensor> part = part_for(all, count, items, expected.shape());
    const double difference = part ? relative_difference(expected, *part) : INFINITY;
    if (difference <= options_.tolerance.value_or(default_tolerance(expected.type())))
      return {.difference = difference};
    const ResizedAxis& batch = batch_.front();
    if (has_sizes_of_its_own(output))
      return {.unverified_because = "the size of the output " + name + " depends on the data"};
    if (!batch.after.size && !has_batch_name(batch)) {
      return {.unverified_because = fmt::format(
                  "the items along {} affect each other in the output {}, so only the old size has "
                  "a reference",
                  quote(batch.after.name), name)};
    }
    fail(ErrorCode::Mismatch,
         "in a batch of {}, the output {} for item {} is not what the item gives on its own{}, so "
         "the model mixes the items, or relies on a batch of {}; export it again with a dynamic "
         "batch, or use --no-verify if axis {} of {} is no batch",
         count, name, items.front(),
         std::isinf(difference) ? "" : fmt::format(" (it differs by {:.2g})", difference),
         batch.before, batch.axis, quote(batch.input));
  }

  /// Whether an output has a size that does not follow from the inputs', as detections have.
  bool has_sizes_of_its_own(size_t output) const {
    const std::string& batch = batch_.front().after.name;
    const std::vector<TensorInfo> inputs = result_->input_infos();
    const auto is_own = [&](const Dimension& dimension) {
      const auto has_it = [&](const TensorInfo& input) {
        return input.shape && std::ranges::count(*input.shape, dimension) > 0;
      };
      if (dimension.size || (!batch.empty() && dimension.name.find(batch) != std::string::npos))
        return false;
      return dimension.name.empty() || std::ranges::none_of(inputs, has_it);
    };
    const auto shape = result_->output_infos()[output].shape;
    return !shape || std::ranges::any_of(*shape, is_own);
  }

  SessionOptions session_options() const {
    return {.threads = options_.threads, .optimization = Change().optimization};
  }

  const ModelPtr& original_;
  const SizePlan& plan_;
  const SizeChange& change_;
  const VerifyOptions& options_;
  std::vector<std::string>& checks_;
  PipelinePtr result_;
  std::vector<ResizedAxis> batch_;
  /// The plan without the batch.
  SizePlan others_;
};

}  // namespace

Verification verify_sizes(const ModelPtr& original, const SizePlan& plan, const SizeChange& change,
                          const VerifyOptions& options, std::vector<std::string>& checks) {
  if (!options.enabled || plan.resized.empty())
    return verify_change(original, change.model, options, {.result = "the converted model"});
  check_tolerance(options.tolerance);
  try {
    return Verifier(original, plan, change, options, checks).verify();
  } catch (const Error& error) {
    if (!prevents_verifying(error, options.samples)) throw;
    return {.unverified_because = error.what()};
  }
}

Verification combined(const Verification& first, const Verification& second) {
  if (!first.difference) return first;
  Verification both = second;
  if (second.difference) both.difference = std::max(*first.difference, *second.difference);
  if (second.input_shapes.empty()) both.input_shapes = first.input_shapes;
  return both;
}

}  // namespace kerf::sizes
