#include "compare/samples.h"

#include <algorithm>
#include <array>
#include <random>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "runtime/input_check.h"
#include "tensor/convert.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf {
namespace {

using Shapes = std::map<std::string, Shape>;

/// Strided models want multiples of a power of two, and some want the size they were trained on.
constexpr auto kSizesTried =
    std::to_array<int64_t>({1, 2, 3, 4, 8, 16, 32, 64, 128, 224, 256, 384, 512, 640, 1024});

void check_names(const std::vector<TensorInfo>& inputs, const SampleOptions& options) {
  std::vector<std::string> input_names;
  std::set<std::string> axis_set;
  for (const TensorInfo& input : inputs) {
    input_names.push_back(input.name);
    for (const Dimension& dimension : input.shape.value_or(std::vector<Dimension>())) {
      if (!dimension.name.empty()) axis_set.insert(dimension.name);
    }
  }
  for (const auto& [name, shape] : options.shapes) {
    if (std::ranges::count(input_names, name) > 0) continue;
    fail(ErrorCode::InvalidInput, "a shape is given for {}, but the inputs are {}{}", quote(name),
         quote_list(input_names), suggest(name, input_names));
  }
  const std::vector<std::string> axes(axis_set.begin(), axis_set.end());
  for (const auto& [name, size] : options.dims) {
    if (!axis_set.contains(name)) {
      fail(ErrorCode::InvalidInput, "a size is given for {}, but the named axes are {}{}",
           quote(name), quote_list(axes), suggest(name, axes));
    }
    if (size < 0)
      fail(ErrorCode::InvalidArgument, "the size of {} is {}; give one from 0 up", quote(name),
           size);
  }
}

struct OpenSizes {
  int64_t batch;
  int64_t size;
  /// Every second axis is larger by this.
  int64_t step = 0;
};

/// Chooses the shapes of a pipeline's inputs.
class ShapeChooser {
 public:
  ShapeChooser(const PipelineDefinition& pipeline, const SampleOptions& options)
      : inputs_(pipeline.input_infos()), dims_(options.dims) {
    check_names(inputs_, options);
    for (const TensorInfo& input : inputs_) {
      if (const auto given = options.given.find(input.name); given != options.given.end()) {
        fix(input, given->second.type(), given->second.shape());
      } else if (options.shapes.contains(input.name)) {
        fix(input, input.type, options.shapes.at(input.name));
      }
    }
  }

  Shapes with_sizes(const OpenSizes& sizes) const {
    Shapes shapes = fixed_;
    std::map<std::string, int64_t> dims = dims_;
    for (const TensorInfo& input : inputs_) {
      if (shapes.contains(input.name)) continue;
      if (is_container(input.type)) {
        fail(ErrorCode::InvalidInput, "the input {} is a {}, which cannot be made up; give it",
             quote(input.name), to_string(input.type));
      }
      if (!input.shape) {
        fail(ErrorCode::InvalidInput,
             "the model gives the input {} no shape; name one, as with --shape NAME=1x3x224x224",
             quote(input.name));
      }
      Shape& shape = shapes[input.name];
      for (const Dimension& dimension : *input.shape) {
        const int64_t open =
            shape.empty() ? sizes.batch : sizes.size + sizes.step * (std::ssize(shape) % 2);
        // The user may give a size even for a placeholder.
        const bool is_named =
            shares_size(dimension) || (!dimension.size && dims.contains(dimension.name));
        shape.push_back(is_named ? dims.emplace(dimension.name, open).first->second
                                 : dimension.size.value_or(open));
      }
    }
    return shapes;
  }

 private:
  /// Takes a shape as it is. The other inputs follow it on the axes that have the same names.
  void fix(const TensorInfo& input, ElementType type, const Shape& shape) {
    check_input(input, type, shape);
    fixed_[input.name] = shape;
    if (!input.shape) return;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const Dimension& dimension = (*input.shape)[axis];
      if (shares_size(dimension)) dims_.emplace(dimension.name, shape[axis]);
    }
  }

  std::vector<TensorInfo> inputs_;
  std::map<std::string, int64_t> dims_;
  Shapes fixed_;
};

Tensor random_tensor(ElementType type, const Shape& shape, std::mt19937_64& generator) {
  if (type == ElementType::String)
    return Tensor::of_strings(shape, std::vector<std::string>(element_count(shape), "text"));
  // The standard fixes the generator's numbers, but not those of its distributions.
  Tensor tensor(ElementType::Float32, shape);
  for (float& value : tensor.mutable_values<float>()) {
    value = is_floating(type) ? static_cast<float>(generator() >> 40) * 0x1p-24F
                              : static_cast<float>(generator() % 4 > 0);
  }
  return convert(tensor, type);
}

OpenSizes choose_sizes(const PipelineDefinition& pipeline, const ShapeChooser& chooser,
                       const SizePreference& preference) {
  std::vector<int64_t> sizes(kSizesTried.begin(), kSizesTried.end());
  // Sizes below the preferred one come last, the largest of them first.
  const auto preferred = std::ranges::lower_bound(sizes, preference.least);
  std::reverse(sizes.begin(), preferred);
  std::ranges::rotate(sizes, preferred);

  std::set<Shapes> tried;
  std::optional<Error> first_fault;
  for (const int64_t batch : {preference.batch, int64_t{1}}) {
    for (const int64_t size : sizes) {
      const Shapes shapes = chooser.with_sizes({batch, size});
      if (!tried.insert(shapes).second) continue;
      try {
        pipeline.infer_stages(shapes);
        return {batch, size};
      } catch (const Error& error) {
        if (!first_fault) first_fault = error;
      }
    }
  }
  if (tried.size() == 1) throw Error(first_fault.value());
  throw Error(ErrorCode::InvalidInput, first_fault.value().what())
      .within("no sizes were found for the open axes, so give them with --shape or --dim");
}

/// Variations of sizes that the model accepts, the most revealing first. Strided models take
/// multiples only, and some take just one batch.
std::vector<OpenSizes> variations(const OpenSizes& base, int64_t batch, int64_t factor) {
  constexpr int64_t kLargestMultiplied = 128;
  const int64_t odd = (factor - 1) * std::min(base.size, kLargestMultiplied / 4) + base.size + 1;
  const int64_t step = base.size <= kLargestMultiplied ? base.size : 0;
  const int64_t multiple = base.size + (factor - 1) * step;
  std::vector<OpenSizes> all;
  for (const int64_t items : {batch, base.batch}) {
    all.insert(all.end(), {{items, odd, 2},
                           {items, multiple, step},
                           {items, odd},
                           {items, multiple},
                           {items, base.size}});
  }
  return all;
}

}  // namespace

bool shares_size(const Dimension& axis) { return !to_dimension(to_dim(axis)).name.empty(); }

bool gives_sizes(const SampleOptions& options) {
  return !options.given.empty() || !options.shapes.empty() || !options.dims.empty();
}

Shapes choose_shapes(const PipelineDefinition& pipeline, const SampleOptions& options,
                     const SizePreference& preference) {
  const ShapeChooser chooser(pipeline, options);
  return chooser.with_sizes(choose_sizes(pipeline, chooser, preference));
}

Shapes cost_shapes(const PipelineDefinition& pipeline, const SampleOptions& options) {
  try {
    return choose_shapes(pipeline, options, {.batch = 1, .least = 128});
  } catch (const Error&) {
    if (gives_sizes(options)) throw;
    return {};
  }
}

std::vector<Shapes> other_shapes(const PipelineDefinition& pipeline, const SampleOptions& options) {
  const auto is_accepted = [&](const Shapes& shapes) {
    try {
      pipeline.infer_stages(shapes);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  std::vector<Shapes> found;
  try {
    const ShapeChooser chooser(pipeline, options);
    if (chooser.with_sizes({1, 1}) == chooser.with_sizes({2, 2})) return {};
    const OpenSizes base = choose_sizes(pipeline, chooser, kRevealingSizes);
    std::set<Shapes> tried = {chooser.with_sizes(base)};
    for (const auto& [batch, factor] : {std::pair(1, 3), std::pair(3, 2)}) {
      for (const OpenSizes& sizes : variations(base, batch, factor)) {
        Shapes shapes = chooser.with_sizes(sizes);
        if (!tried.insert(shapes).second || !is_accepted(shapes)) continue;
        found.push_back(std::move(shapes));
        break;
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): choose_shapes() reports it.
  }
  return found;
}

TensorMap make_samples(const PipelineDefinition& pipeline, const SampleOptions& options,
                       const SizePreference& preference) {
  const Shapes shapes = choose_shapes(pipeline, options, preference);
  std::mt19937_64 generator(options.seed);
  TensorMap samples = options.given;
  for (const TensorInfo& input : pipeline.input_infos()) {
    if (samples.contains(input.name)) continue;
    samples[input.name] =
        with_context([&] { return "cannot make up the input " + quote(input.name); },
                     [&] { return random_tensor(input.type, shapes.at(input.name), generator); });
  }
  return samples;
}

}  // namespace kerf
