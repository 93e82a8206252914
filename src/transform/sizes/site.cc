#include "transform/sizes/site.h"

#include <algorithm>

#include "base/fail.h"
#include "graph/edit.h"
#include "kerf/text.h"
#include "passes/infer.h"

namespace kerf::sizes {
namespace {

Extents paired(const std::optional<Dims>& before, const std::optional<Dims>& after) {
  Extents extents;
  if (!before || !after || before->size() != after->size()) return extents;
  for (size_t i = 0; i < before->size(); ++i) extents.push_back({(*before)[i], (*after)[i]});
  return extents;
}

}  // namespace

void Site::move_to(Graph::Position position, const Node& before) {
  position_ = position;
  before_ = &before;
}

void Site::see(const Value& before, Value& after) {
  const Extents axes = paired(before.facts.dims, after.facts.dims);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const Extent& extent = axes[axis];
    if (!extent.after.is_number()) sources_.try_emplace(extent.after.to_string(), &after, axis);
    if (!extent.changes()) continue;
    findings_.merged.see(extent);
    if (extent.before.is_number())
      findings_.new_sizes[{axes.size(), axis, extent.before.number()}] = extent.after;
  }
}

void Site::finish() { remove_if_unneeded(graph_, std::move(replaced_)); }

Extents Site::axes_of(size_t input) const {
  const Value* value = node().input(input);
  return value ? paired(before().input(input)->facts.dims, value->facts.dims) : Extents();
}

Extents Site::entries_of(size_t input) const {
  const Value* value = node().input(input);
  return value ? paired(before().input(input)->facts.contents, value->facts.contents) : Extents();
}

Value* Site::add(Operation operation, const std::vector<Value*>& inputs) {
  Value* output = graph_.fresh_value(node().label());
  operation.opset = node().opset;
  operation.name.clear();
  infer_node(*graph_.insert(position_, std::move(operation), inputs, {&output, 1}), Hints::Used);
  replaced_.push_back(output);
  return output;
}

Value* Site::constant(Tensor tensor) {
  Value* value = graph_.fresh_value(node().label());
  value->initializer = Weight::of(std::move(tensor));
  value->facts = Facts::of(value->initializer);
  replaced_.push_back(value);
  return value;
}

Value* Site::integers(const Shape& numbers) {
  return constant(Tensor::of({std::ssize(numbers)}, numbers));
}

Value* Site::with_entries(Value* list, const Entries& entries) {
  Dims sizes = list->facts.contents.value();
  for (const auto& [position, factors] : entries) sizes[position] = kerf::product(factors);
  if (const std::optional<Shape> numbers = to_shape(sizes)) return integers(*numbers);

  std::vector<Value*> parts;
  for (size_t position = 0; position < sizes.size(); ++position) {
    if (sizes[position].is_number()) {
      parts.push_back(integers({sizes[position].number()}));
    } else if (!entries.contains(position)) {
      parts.push_back(gather(list, position));
    } else {
      Value* result = nullptr;
      for (const Dim& factor : entries.at(position)) {
        Value* next = size_as_tensor(factor);
        result = result ? add({.op_type = "Mul"}, {result, next}) : next;
      }
      parts.push_back(result);
    }
  }
  return add({.op_type = "Concat", .attributes = {{"axis", int64_t{0}}}}, parts);
}

Value* Site::size_as_tensor(const Dim& size) {
  if (size.is_number()) return integers({size.number()});
  const auto read = [&](Value* source, size_t axis) {
    return gather(add({.op_type = "Shape"}, {source}), axis);
  };
  for (Value* input : node().inputs()) {
    if (!input || !input->facts.dims) continue;
    const Dims& dims = *input->facts.dims;
    const auto found = std::ranges::find(dims, size);
    if (found != dims.end()) return read(input, found - dims.begin());
  }
  if (const auto found = sources_.find(size.to_string()); found != sources_.end()) {
    const auto [source, axis] = found->second;
    if (source->facts.dims.value()[axis] == size) return read(source, axis);
  }
  refuse(fmt::format("it needs the size {}, which no tensor before it has",
                     printable(size.to_string())));
}

Value* Site::gather(Value* list, size_t position) {
  return add({.op_type = "Gather"}, {list, integers({static_cast<int64_t>(position)})});
}

void Site::set_input(size_t input, Value* value) {
  replaced_.push_back(node().input(input));
  position_ = kerf::set_input(graph_, position_, input, value);
}

void Site::rewrite(size_t input, const Entries& entries) {
  if (entries.empty()) return;
  Value* former = node().input(input);
  Value* list = with_entries(former, entries);
  note_rewritten(fmt::format("{} to {} is now to {}", printable(node().op_type),
                             format_dims(former->facts.contents.value()),
                             format_dims(list->facts.contents.value_or(Dims()))));
  set_input(input, list);
}

void Site::note_rewritten(std::string text) {
  findings_.rewritten.push_back({node().label(), std::move(text)});
}

void Site::note_doubtful(std::string text) {
  findings_.doubtful.push_back({node().label(), std::move(text)});
}

void Site::refuse(const std::string& text) const {
  fail(ErrorCode::Unsupported, "{} cannot follow the new sizes: {}; {}", node().describe(), text,
       kRemedy);
}

std::string describe(const Value& value) {
  const Facts& facts = value.facts;
  const bool shows_numbers = facts.constant && facts.contents && facts.has_rank(1);
  return fmt::format("the {} {} ({})", facts.constant ? "constant" : "tensor", quote(value.name()),
                     shows_numbers ? format_dims(*facts.contents) : printable(facts.describe()));
}

std::string describe(const Extent& axis) {
  return printable(fmt::format("from {} to {}", axis.before.to_string(), axis.after.to_string()));
}

}  // namespace kerf::sizes
