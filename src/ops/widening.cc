#include "ops/widening.h"

#include <algorithm>

#include "tensor/convert.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf {
namespace {

constexpr const char* kTransform = "widen";

/// A narrow tensor, and the place of its float32 twin in the scratch.
struct Twin {
  size_t index;
  ElementType type;
  size_t count;
  size_t offset;
};

void convert_shared(Team& team, ElementType from, const std::byte* in, ElementType to,
                    std::byte* out, size_t count) {
  team.for_ranges(count, 4, [&](size_t begin, size_t end) {
    convert_elements(from, in + begin * element_size(from), to, out + begin * element_size(to),
                     end - begin);
  });
}

}  // namespace

Facts widened(const Facts& narrow) {
  Facts facts = narrow;
  facts.type = ElementType::Float32;
  if (narrow.constant) {
    facts.constant = Weight::derived(ElementType::Float32, narrow.constant->shape(), kTransform,
                                     {narrow.constant}, [](const std::vector<Tensor>& sources) {
                                       return convert(sources[0], ElementType::Float32);
                                     });
  }
  return facts;
}

WeightPtr narrowest(const WeightPtr& weight) {
  constexpr size_t kLeastSize = size_t{1} << 16;
  const Weight::Recipe* recipe = weight ? weight->recipe() : nullptr;
  const bool is_widened = recipe && recipe->transform == kTransform;
  return is_widened && weight->size() >= kLeastSize ? recipe->sources[0] : weight;
}

bool has_narrow_floats(const Preparation& preparation) {
  return std::ranges::any_of(
             preparation.all(),
             [](const Facts* input) { return input && is_narrow_float(input->type); }) ||
         std::ranges::any_of(preparation.outputs(), is_narrow_float, &Result::type);
}

Kernel prepare_widened(const Operator& op, Preparation& preparation) {
  const size_t input_count = preparation.size();
  const size_t output_count = preparation.outputs().size();
  const auto is_narrow = [&](size_t i) {
    return preparation.has(i) && is_narrow_float(preparation.type(i));
  };
  const auto twin = [&](size_t index, ElementType type, const Shape& shape) {
    return Twin{index, type, element_count(shape),
                preparation.reserve_scratch(byte_count(ElementType::Float32, shape))};
  };

  std::vector<Facts> wide_facts(input_count);
  std::vector<const Facts*> inputs(preparation.all().begin(), preparation.all().end());
  for (size_t i = 0; i < input_count; ++i) {
    if (is_narrow(i)) inputs[i] = &(wide_facts[i] = widened(preparation[i]));
  }
  std::vector<Result> outputs(preparation.outputs().begin(), preparation.outputs().end());
  std::vector<Twin> output_twins;
  for (size_t i = 0; i < output_count; ++i) {
    if (!is_narrow_float(outputs[i].type)) continue;
    output_twins.push_back(twin(i, outputs[i].type, outputs[i].shape));
    outputs[i].type = ElementType::Float32;
  }

  Preparation wide = preparation.nested(inputs, outputs);
  const Kernel kernel = op.prepare(wide);
  std::vector<Twin> input_twins;
  for (size_t i = 0; i < input_count; ++i) {
    if (wide.is_taken(i)) {
      preparation.mark_taken(i);
    } else if (is_narrow(i)) {
      input_twins.push_back(twin(i, preparation.type(i), preparation.shape(i)));
    }
  }
  const size_t table = preparation.reserve_scratch((input_count + output_count) * sizeof(void*));
  const size_t scratch = preparation.reserve_scratch(wide.scratch_bytes());

  return [=](const Buffers& buffers) {
    const std::span in(buffers.scratch<const void*>(table), input_count);
    const std::span out(buffers.scratch<void*>(table) + input_count, output_count);
    for (size_t i = 0; i < input_count; ++i) in[i] = buffers.in(i);
    for (size_t i = 0; i < output_count; ++i) out[i] = buffers.out(i);
    for (const Twin& input : input_twins) {
      convert_shared(buffers.team(), input.type, buffers.in(input.index), ElementType::Float32,
                     buffers.scratch(input.offset), input.count);
      in[input.index] = buffers.scratch(input.offset);
    }
    for (const Twin& output : output_twins) out[output.index] = buffers.scratch(output.offset);
    kernel(Buffers(in, out, buffers.scratch(scratch), buffers.team()));
    for (const Twin& output : output_twins) {
      convert_shared(buffers.team(), ElementType::Float32, buffers.scratch(output.offset),
                     output.type, buffers.out(output.index), output.count);
    }
  };
}

}  // namespace kerf
