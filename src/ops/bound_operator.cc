#include "ops/bound_operator.h"

#include <algorithm>

#include "base/memory.h"
#include "base/text.h"
#include "ops/registry.h"
#include "ops/schema.h"
#include "ops/selection.h"
#include "ops/widening.h"
#include "tensor/convert.h"
#include "tensor/rank.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf {
namespace {

void check_rank(const Facts& facts) {
  if (facts.dims) require_low_rank(facts.dims->size());
}

/// Drops contents that do not fit the shape or the type, and makes a constant of plain numbers.
void settle_contents(Facts& facts) {
  if (!facts.contents || facts.constant) return;
  const std::optional<Shape> shape = facts.shape();
  const size_t count = facts.contents->size();
  if (!shape || !is_traced(facts.type) || count > kMostTracedElements ||
      element_count(*shape) != count) {
    facts.contents.reset();
  } else if (const std::optional<Shape> numbers = to_shape(*facts.contents)) {
    facts = Facts::of(Weight::of(convert(Tensor::of(*shape, *numbers), facts.type)));
  }
}

}  // namespace

bool BoundOperator::exists_for(const Node& node) {
  return node.lowered || node.function || Registry::global().find(node);
}

BoundOperator::BoundOperator(const Node& node) : node_(&node), operator_(node.lowered) {
  if (operator_) return;
  explained({}, [&] {
    const std::shared_ptr<const Registry::Entry> entry = Registry::global().find(node);
    if (!entry) refuse_if_left_out(node);
    if (!entry || !entry->factory) fail(ErrorCode::Unsupported, "Kerf has no kernel for it");
    schema_ = entry->check(node);
    operator_ = entry->factory(node);
  });
}

std::vector<Facts> BoundOperator::infer_types(Inputs inputs) const {
  std::vector<Facts> outputs(node_->outputs().size());
  explained(inputs, [&] {
    for (const Facts* input : inputs) {
      if (input) check_rank(*input);
    }
    if (schema_) schema_->infer_types(inputs, outputs);
  });
  return outputs;
}

std::vector<Facts> BoundOperator::infer(Inputs inputs, const SubgraphInference& subgraphs) const {
  std::vector<Facts> outputs = infer_types(inputs);
  explained(inputs, [&] {
    try {
      Inference inference(inputs, outputs, subgraphs);
      operator_->infer(inference);
    } catch (const Undecided&) {  // NOLINT(bugprone-empty-catch): the outputs keep what was set.
    }
    for (Facts& output : outputs) {
      check_rank(output);
      if (const std::optional<Shape> shape = output.shape()) byte_count(output.type, *shape);
      settle_contents(output);
    }
  });
  return outputs;
}

std::vector<Result> BoundOperator::results(std::span<const Facts> outputs) const {
  std::vector<Result> results(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!node_->output(i)) continue;
    std::optional<Shape> shape = outputs[i].shape();
    if (!shape || !has_elements(outputs[i].type)) {
      fail(ErrorCode::Unsupported, "{}: Kerf cannot compute a result of {}", node_->describe(),
           outputs[i].describe());
    }
    const size_t row = shape->empty() ? 1 : static_cast<size_t>(shape->back());
    results[i] = {.type = outputs[i].type, .shape = *std::move(shape), .row_stride = row};
  }
  return results;
}

Kernel BoundOperator::prepare(Preparation& preparation) const {
  const auto is_empty = [](const Result& result) {
    return result.type == ElementType::Undefined || element_count(result.shape) == 0;
  };
  if (std::ranges::all_of(preparation.outputs(), is_empty)) return nullptr;
  return explained(preparation.all(), [&] {
    // A shape that is only declared has not been held to the limits, on which kernels rely.
    for (const Facts* input : preparation.all()) {
      if (const std::optional<Shape> shape = input ? input->shape() : std::nullopt)
        element_count(*shape);
    }
    for (const Result& output : preparation.outputs()) element_count(output.shape);
    try {
      const bool widens = operator_->traits().widens && has_narrow_floats(preparation);
      return widens ? prepare_widened(*operator_, preparation) : operator_->prepare(preparation);
    } catch (const Undecided&) {
      fail(ErrorCode::Internal, "its kernel needs a value that its traits do not ask for");
    }
  });
}

std::vector<Tensor> BoundOperator::compute(Inputs inputs) const {
  std::vector<Tensor> values;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const WeightPtr weight = inputs[i] ? inputs[i]->constant : nullptr;
    const bool stays_in_place = operator_->traits().unaligned.contains(i);
    values.push_back(!weight          ? Tensor()
                     : stays_in_place ? weight->unaligned_values()
                                      : weight->values());
  }
  const std::vector<Facts> outputs = infer(inputs);
  if (operator_->traits().data_dependent) {
    return explained(inputs, [&] { return operator_->evaluate(values); });
  }

  const std::vector<Result> shapes = results(outputs);
  WeightStore weights;
  Preparation preparation(inputs, {}, shapes, weights, 1);
  const Kernel kernel = prepare(preparation);
  return explained(inputs, [&] {
    std::vector<Tensor> tensors(shapes.size());
    std::vector<void*> out(shapes.size());
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (!preparation.has_output(i)) continue;
      tensors[i] = Tensor(shapes[i].type, shapes[i].shape);
      out[i] = tensors[i].mutable_data();
    }
    std::vector<const void*> in(values.size());
    std::ranges::transform(values, in.begin(), &Tensor::data);
    Team alone;
    if (kernel) kernel(Buffers(in, out, allocate(preparation.scratch_bytes()).get(), alone));
    for (Tensor& tensor : tensors) {
      if (tensor.type() == ElementType::String)
        tensor = tensor.clone();  // It pointed into the inputs.
    }
    return tensors;
  });
}

std::string BoundOperator::describe(Inputs inputs) const {
  std::vector<std::string> given;
  for (const Facts* input : inputs.first(std::min<size_t>(inputs.size(), 8))) {
    if (input) given.push_back(input->describe());
  }
  return node_->describe() + (given.empty() ? "" : " on " + join(given, ", "));
}

std::vector<const Facts*> input_facts(const Node& node) {
  std::vector<const Facts*> facts;
  for (const Value* input : node.inputs()) facts.push_back(input ? &input->facts : nullptr);
  return facts;
}

}  // namespace kerf
