#include "providers/cpu/shape_arithmetic.h"

#include <algorithm>
#include <iterator>

#include "graph/dim_variables.h"
#include "ops/shape/size_formula.h"
#include "providers/cpu/lowered.h"

namespace kerf::cpu {
namespace {

/// Whether the node computes nothing but sizes, whose expressions are known.
bool is_arithmetic(const Node& node) {
  const Value* value = node.output();
  return node.outputs().size() == 1 && value && value->facts.contents && value->facts.shape();
}

bool is_wanted_outside_arithmetic(const Value& value) {
  return std::ranges::any_of(value.uses(), [](const Use& use) {
    return !is_arithmetic(*use.node) || use.node->output()->facts.type != ElementType::Int64;
  });
}

class Collapser {
 public:
  explicit Collapser(Graph& graph) : graph_(graph) {}

  void run() {
    for (Value* input : graph_.inputs()) note_origins(input);
    for (auto position = graph_.begin(); position != graph_.end(); ++position) {
      Value* result = position->output();
      if (is_arithmetic(*position) && result->facts.type == ElementType::Int64 &&
          is_wanted_outside_arithmetic(*result)) {
        if (Value* formula = formula_for(position)) graph_.redirect_uses(result, formula);
      }
      for (Value* output : position->outputs()) note_origins(output);
    }
    remove_unneeded();
  }

 private:
  /// The first axis that has a variable as its size.
  struct Origin {
    Dim variable;
    Value* tensor;
    size_t axis;
  };

  const Origin* origin_of(const Dim& variable) const {
    const auto found = std::ranges::find(origins_, variable, &Origin::variable);
    return found == origins_.end() ? nullptr : &*found;
  }

  void note_origins(Value* tensor) {
    if (!tensor || !tensor->facts.dims) return;
    const Dims& dims = *tensor->facts.dims;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (is_variable(dims[axis]) && !origin_of(dims[axis]))
        origins_.push_back({dims[axis], tensor, axis});
    }
  }

  /// A value that equals the node's result. Null if a size has no origin.
  Value* formula_for(Graph::Position position) {
    const Facts& facts = position->output()->facts;
    const auto twin = std::ranges::find_if(formulas_, [&](const Value* formula) {
      return formula->facts.dims == facts.dims && formula->facts.contents == facts.contents;
    });
    if (twin != formulas_.end()) return *twin;

    ops::SizeFormula formula{*facts.shape(), *facts.contents, variables_of(*facts.contents)};
    std::vector<Value*> inputs;
    for (const Dim& variable : formula.variables) {
      const Origin* origin = origin_of(variable);
      if (!origin) return nullptr;
      inputs.push_back(origin->tensor);
      formula.axes.push_back(origin->axis);
    }
    Value* value = formulas_.emplace_back(graph_.fresh_value(position->label()));
    value->facts = facts;
    if (facts.constant) {
      value->initializer = facts.constant;
    } else {
      Operation operation = lowered("Sizes", ops::size_operator(std::move(formula)));
      operation.origins = position->original_labels();
      graph_.insert(position, std::move(operation), inputs, {&value, 1});
    }
    return value;
  }

  void remove_unneeded() {
    const auto is_needed = [](const Value* value) { return value && value->is_needed(); };
    for (auto position = graph_.end(); position != graph_.begin();) {
      --position;
      if (std::ranges::none_of(position->outputs(), is_needed)) position = graph_.erase(*position);
    }
  }

  Graph& graph_;
  std::vector<Origin> origins_;
  std::vector<Value*> formulas_;
};

}  // namespace

void collapse_shape_arithmetic(Graph& graph) { Collapser(graph).run(); }

}  // namespace kerf::cpu
