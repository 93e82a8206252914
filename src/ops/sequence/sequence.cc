// Sequences and optionals.
#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "kerf/text.h"
#include "ops/registry.h"
#include "ops/tensor_parts.h"
#include "tensor/convert.h"

namespace kerf::ops {
namespace {

using Inputs = std::span<const Tensor>;

Facts sequence_of(ElementType type) {
  return {.type = ElementType::Sequence, .item = std::make_shared<Facts>(Facts{.type = type})};
}

ElementType item_type(const Facts& sequence) {
  return sequence.item ? sequence.item->type : ElementType::Undefined;
}

std::vector<Tensor> items_of(const Tensor& sequence) {
  if (sequence.type() != ElementType::Sequence) {
    fail(ErrorCode::InvalidInput, "it needs a sequence, but is given {}",
         to_string(sequence.type()));
  }
  return {sequence.items().begin(), sequence.items().end()};
}

/// A position that may count from the end, from 0 to `last`.
int64_t resolve_position(const Tensor& given, int64_t size, int64_t last) {
  const int64_t position = only_integer(given, "position");
  if (position < -size || position > last) {
    fail(ErrorCode::InvalidInput, "the position {} is outside a sequence of {}", position, size);
  }
  return position < 0 ? position + size : position;
}

/// An operator with one output, given by two functions of its attributes and inputs.
class Simple final : public Operator {
 public:
  using Rule = Facts (*)(const Attributes&, const Operands&);
  using Function = Tensor (*)(const Attributes&, Inputs);

  Simple(const Node& node, Rule rule, Function function)
      : Operator({.data_dependent = true}),
        attributes_(node.attributes),
        rule_(rule),
        function_(function) {}

  void infer(Inference& inference) const override {
    inference.output() = rule_(attributes_, inference);
  }
  std::vector<Tensor> evaluate(Inputs inputs) const override {
    return {function_(attributes_, inputs)};
  }

 private:
  Attributes attributes_;
  Rule rule_;
  Function function_;
};

Tensor insert_item(const Attributes& /*attributes*/, Inputs inputs) {
  std::vector<Tensor> items = items_of(inputs[0]);
  if (!items.empty() && items[0].type() != inputs[1].type()) {
    fail(ErrorCode::InvalidInput, "{} cannot join a sequence of {}", to_string(inputs[1].type()),
         to_string(items[0].type()));
  }
  const int64_t size = std::ssize(items);
  items.insert(
      items.begin() + (is_given(inputs, 2) ? resolve_position(inputs[2], size, size) : size),
      inputs[1]);
  return Tensor::sequence(std::move(items));
}

Tensor erase_item(const Attributes& /*attributes*/, Inputs inputs) {
  std::vector<Tensor> items = items_of(inputs[0]);
  const Tensor position = is_given(inputs, 1) ? inputs[1] : Tensor::of<int64_t>({}, {-1});
  items.erase(items.begin() + resolve_position(position, std::ssize(items), std::ssize(items) - 1));
  return Tensor::sequence(std::move(items));
}

Tensor item_at(const Attributes& /*attributes*/, Inputs inputs) {
  const std::span<const Tensor> items = inputs[0].items();
  return items[resolve_position(inputs[1], std::ssize(items), std::ssize(items) - 1)];
}

Tensor join_items(const Attributes& attributes, Inputs inputs) {
  const std::vector<Tensor> items = items_of(inputs[0]);
  if (items.empty())
    fail(ErrorCode::InvalidInput, "the sequence is empty, so there is nothing to join");
  const auto axis = attributes.required<int64_t>("axis");
  return attributes.flag("new_axis") ? stack(items, axis) : concatenate(items, axis);
}

Tensor split_to_items(const Attributes& attributes, Inputs inputs) {
  const size_t axis = resolve_axis(attributes.integer("axis", 0), inputs[0].shape().size());
  const int64_t size = inputs[0].shape()[axis];
  Shape lengths = is_given(inputs, 1) ? to_vector<int64_t>(inputs[1]) : Shape{1};
  if (!is_given(inputs, 1) || inputs[1].shape().empty()) {
    const int64_t length = lengths[0];
    if (length < 1) fail(ErrorCode::InvalidInput, "it cannot split into parts of {}", length);
    lengths.assign(static_cast<size_t>(size / length), length);
    if (size % length > 0) lengths.push_back(size % length);
  }
  if (std::ranges::any_of(lengths, [&](int64_t length) { return length < 0 || length > size; }) ||
      std::accumulate(lengths.begin(), lengths.end(), int64_t{0}) != size) {
    fail(ErrorCode::InvalidInput, "an axis of {} cannot be split into {}", size,
         format_shape(lengths));
  }
  const bool drops_axis = !is_given(inputs, 1) && !attributes.flag("keepdims", true);
  std::vector<Tensor> items;
  int64_t start = 0;
  for (const int64_t length : lengths) {
    items.push_back(drops_axis ? item_along(inputs[0], axis, start)
                               : slice_along(inputs[0], axis, start, length));
    start += length;
  }
  return Tensor::sequence(std::move(items));
}

void register_optionals(Registry& registry) {
  const auto add = [&](const char* name, Simple::Rule rule, Simple::Function function) {
    registry.add<Simple>(name, rule, function);
  };
  add(
      "Optional", [](const Attributes&, const Operands&) { return Facts(); },
      [](const Attributes&, Inputs inputs) {
        return is_given(inputs, 0) ? inputs[0] : Tensor::none();
      });
  add(
      "OptionalHasElement",
      [](const Attributes&, const Operands&) { return Facts::of(ElementType::Bool, {}); },
      [](const Attributes&, Inputs inputs) {
        return Tensor::of<bool>({}, {is_given(inputs, 0) && inputs[0].type() != ElementType::None});
      });
  add(
      "OptionalGetElement", [](const Attributes&, const Operands& inputs) { return inputs[0]; },
      [](const Attributes&, Inputs inputs) {
        if (inputs[0].type() == ElementType::None)
          fail(ErrorCode::InvalidInput, "the optional has no value");
        return inputs[0];
      });
}

}  // namespace

void register_sequence(Registry& registry) {
  const auto add = [&](const char* name, Simple::Rule rule, Simple::Function function) {
    registry.add<Simple>(name, rule, function);
  };
  const auto of_first = [](const Attributes&, const Operands& inputs) {
    return sequence_of(inputs.type(0));
  };
  const auto one_item = [](const Attributes&, const Operands& inputs) {
    return Facts{.type = item_type(inputs[0])};
  };
  add(
      "SequenceEmpty",
      [](const Attributes& attributes, const Operands&) {
        return sequence_of(static_cast<ElementType>(attributes.integer("dtype", 1)));
      },
      [](const Attributes&, Inputs) { return Tensor::sequence({}); });
  add("SequenceConstruct", of_first, [](const Attributes&, Inputs inputs) {
    return Tensor::sequence({inputs.begin(), inputs.end()});
  });
  add("SplitToSequence", of_first, split_to_items);
  add(
      "SequenceInsert",
      [](const Attributes&, const Operands& inputs) { return sequence_of(inputs.type(1)); },
      insert_item);
  add(
      "SequenceErase",
      [](const Attributes&, const Operands& inputs) { return sequence_of(item_type(inputs[0])); },
      erase_item);
  add("SequenceAt", one_item, item_at);
  add("ConcatFromSequence", one_item, join_items);
  add(
      "SequenceLength",
      [](const Attributes&, const Operands&) { return Facts::of(ElementType::Int64, {}); },
      [](const Attributes&, Inputs inputs) {
        return Tensor::of<int64_t>({}, {std::ssize(inputs[0].items())});
      });
  register_optionals(registry);
}

}  // namespace kerf::ops
